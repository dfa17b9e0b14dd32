"""What is read from each shape of line."""

import json
import random
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from keyrig.hw.serial.line_fields import line_fields
from keyrig.hw.specs import COMMAS
from tests.hw.feed_support import hear

SHAPES = {
    "512": {"value1": 512},
    " -3.50 ": {"value1": -3.5},
    "12,400,1023": {"value1": 12, "value2": 400, "value3": 1023},
    "12\t400\t\t1023\t": {"value1": 12, "value2": 400, "value3": 1023},
    "12 400 1023": {"value1": 12, "value2": 400, "value3": 1023},
    "12; ;1023;": {"value1": 12, "value2": None, "value3": 1023},
    "+007, .5, 5., 1e3": {"value1": 7, "value2": 0.5, "value3": 5.0, "value4": 1000.0},
    "S001,104.5": {"value1": "S001", "value2": 104.5},
    "temp:21.5 light:300": {"temp": 21.5, "light": 300},
    "temp:21.5\tlight:300": {"temp": 21.5, "light": 300},
    "temp:21.5,light:300": {"temp": 21.5, "light": 300},
    "temp:\t21.5 | light:\t300": {"temp": 21.5, "light": 300},
    "temp 21.5 C light 300": {"temp": 21.5, "light": 300},
    "sensor = 512": {"sensor": 512},
    "sensor = 512\t output = 127": {"sensor": 512, "output": 127},
    "Sensor 1: 512 Sensor 2: 300": {"Sensor 1": 512, "Sensor 2": 300},
    "A0:5 light level:7 2nd: 9 3: 4": {"A0": 5, "light level": 7, "2nd": 9, "3": 4},
    "Accel: X: 1 Y: -2": {"Accel X": 1, "Accel Y": -2},
    "a: 1 V: 2": {"a": 1, "V": 2},
    "x=1 x=2": {"x.1": 1, "x.2": 2},
    "12in, 31cm": {"value1": 12, "value2": 31},
    "45.00%": {"value1": 45.0},
    "23.40°C": {"value1": 23.4},
    "Distance: 12 cm": {"Distance": 12},
    "Humidity: 45.00 %\tTemperature: 23.40 *C": {"Humidity": 45.0, "Temperature": 23.4},
    "Temp: 23.40°C 74.12°F  Heat index: 23.00°C": {"Temp": 23.4, "Temp °F": 74.12, "Heat index": 23.0},
    "Temp: 21 C Pressure: 1013.25 hPa": {"Temp": 21, "Pressure": 1013.25},
    "0x1F, 0XfF": {"value1": 31, "value2": 255},
    "(23456,)": {"value1": 23456},
    "(1.5, 'a, b', None)": {"value1": 1.5, "value2": "a, b", "value3": None},
    "[1, 2]": {"value1": 1, "value2": 2},
    "12:30:45,7": {"value1": "12:30:45", "value2": 7},
    "nan, inf, -inf, ovf, NaN, 1e999": {f"value{place}": None for place in range(1, 7)},
    "Humidity: nan% Temperature: nan°C": {"Humidity": None, "Temperature": None},
    "state: ON mode: night light": {"state": "ON", "mode": "night light"},
    '{"temp": 21.5, "id": "S1", "n": "5", "x": null}': {"temp": 21.5, "id": "S1", "n": "5", "x": None},
    '{"gps":{"lat":1.5},"xs":[4,5],"t":nan}': {"gps.lat": 1.5, "xs.1": 4, "xs.2": 5, "t": None},
    "{'temp': 21.5, 'ok': None}": {"temp": 21.5, "ok": None},
    "ON,OFF": {"value1": "ON", "value2": "OFF"},
}


@pytest.mark.parametrize(("line", "fields"), SHAPES.items())
def test_shape(line, fields):
    assert repr(line_fields(line.encode())) == repr(fields)  # so that order counts, and 5 is not 5.0


@pytest.mark.parametrize(
    "line",
    [
        *(
            "Knock!",
            "Failed to read from sensor!",
            "Sorry, no sensor",
            "Failed to read sensor 2",
            "DHT11 test!",
        ),
        *("1_0", "3FF", "1.2.3", "10z", "1O23", "12%4", "1e", "0x", "0x1Z", "--5", "10\x0123"),
        *("\N{ARABIC-INDIC DIGIT FIVE}", "info", "nano"),
    ],
)
def test_what_is_not_wholly_a_number_is_text(line):
    assert line_fields(line.encode()) == {"text": line}


def test_the_manuals_table_of_shapes():
    page = (Path(__file__).parents[2] / "docs" / "serial.md").read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(.+)`[^`|]* \| `(\{.+\})` \|$", page, re.MULTILINE)
    assert len(rows) > 10
    assert [line_fields(line.encode()) for line, _ in rows] == [json.loads(fields) for _, fields in rows]


def test_the_longest_number():
    assert line_fields(b"1" * 40) == {"value1": float("1" * 40)}
    assert line_fields(b"1" * 41) == {"value1": "1" * 41}
    assert line_fields(b"0x" + b"F" * 16) == {"value1": "0x" + "F" * 16}


@pytest.mark.parametrize(
    "line",
    [
        *(b'{"temp": 21', b'{"temp": 21}}', b'{"a": "\\ud800"}', b'{"a" 1}', b'{"a": "x}', b'{"a": "\\'),
        *(b"\xf8\x80", b"12\x00", b"\xc0\xb1", b"\xed\xa0\x80", b"23\xc2"),
    ],
)
def test_a_broken_line_gives_no_reading(line):
    assert line_fields(line) == {}


def test_the_limits_on_values_and_nesting():
    assert len(line_fields(b"1," * 128)) == 128
    assert line_fields(b"1," * 129) == {}
    assert line_fields(b'{"a":' * 8 + b"1" + b"}" * 8) == {".".join("a" * 8): 1}
    assert line_fields(b'{"a":' * 9 + b"1" + b"}" * 9) == {}


TEXT = st.text(st.characters(codec="utf-8"), max_size=8)
NUMBERS = st.integers(-(2**63), 2**63 - 1) | st.floats(-1e290, 1e290).filter(
    lambda x: not 0 < abs(x) < 1e-290
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(TEXT.filter(bool), NUMBERS | TEXT | st.none(), max_size=6), st.booleans())
def test_any_flat_json_object_reads_as_a_json_library_wrote_it(fields, only_ascii):
    assert line_fields(json.dumps(fields, ensure_ascii=only_ascii).encode()) == fields


@settings(derandomize=True, deadline=None)
@given(
    st.dictionaries(st.from_regex(r"[p-t][a-z]{3}q( [a-z0-9]{1,3})?", fullmatch=True), NUMBERS, max_size=6),
    st.sampled_from([":", ": ", "=", " = ", ":\t"]),
    st.sampled_from(["", "%", " %", "cm", " hPa", "°C"]),
    st.sampled_from([" ", "\t", ",", ", ", "  ", "; "]),
)
def test_labelled_numbers_read_back_in_any_style(fields, equals, unit, between):
    line = between.join(f"{label}{equals}{value}{unit}" for label, value in fields.items())
    assert line_fields(line.encode()) == fields


PIECES = [
    *"  ,,;|\t::==()[]{}<>\"'$/*-+.°%#!?§\\é",
    *(
        "1",
        "23.5",
        "-4",
        "0x1F",
        "1e3",
        "heat",
        "X",
        "Y",
        "C",
        "nan",
        "ON",
        "error",
        "...",
        "\x1b[0m",
        "m/s^2",
    ),
]


@pytest.mark.parametrize("seed", range(20))
def test_any_line_is_read_without_failing_and_as_if_it_were_the_first_of_its_shape(seed):
    rng = random.Random(seed)
    fields = {"heat": rng.choice(["float", "integer"]), "x": "string", "value2": "boolean"}
    options = {"fields": fields, "hex": rng.choice([(), ("heat",)]), "comma": rng.choice([None, *COMMAS])}
    for _ in range(25):
        line = "".join(rng.choices(PIECES, k=rng.randint(1, 8))) + rng.choice(["", " heat: 7", " X: 1"])
        twin = re.sub(r"(?<![\w.])(?:1|23.5|7)(?![\w.])", "88", line)
        line_fields(line.encode())
        alone, after = (hear(lines, **options).outcomes[-1] for lines in ([line], [twin, line]))
        # The twin can teach the feed that a field is ambiguous, or that this line is a worse match.
        if type(alone) is type(after) is tuple:
            assert all(late in (early, None) for early, late in zip(alone, after, strict=True) if early), line
