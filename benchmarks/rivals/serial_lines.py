"""A pyserial `readline` loop, with a parser written for each shape of line."""

import json
import re

ECHO = re.compile(rb"^\$A(?P<angle>\d+)D(?P<level>[\d.]+)$")

PARSERS = {
    "one number": float,
    "three numbers": lambda line: float(line.split(b",")[2]),
    "labels": lambda line: float(dict(pair.split(b":") for pair in line.split())[b"level"]),
    "labels and units": lambda line: float(line.split()[3].removesuffix("°C".encode())),
    "JSON": lambda line: json.loads(line)["level"],
    "own pattern": lambda line: float(ECHO.search(line)["level"]),
}


def count_high(port, shape, lines):
    parse = PARSERS[shape]
    return sum(parse(port.readline().strip()) > 1013 for _ in range(lines))
