"""The command that runs each rival, built or fetched on first use."""

import subprocess
import sys
import zipfile
from functools import cache

from benchmarks.data import CACHE
from benchmarks.measure import HERE

RIVALS = HERE / "rivals"


def python_script(name):
    return lambda: [sys.executable, RIVALS / name]


@cache
def c_loop():
    subprocess.run(["cc", "-O2", "-o", CACHE / "limit", RIVALS / "limit.c"], check=True)
    return [CACHE / "limit"]


@cache
def siddhi():
    """Its makers ship the engine's jars inside their Python wheel."""
    folder = CACHE / "siddhi"
    jars = folder / "__PySiddhiProxy" / "target" / "lib"
    if not jars.exists():
        fetch = [
            "download",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            "--dest",
            folder,
            "PySiddhi==5.1.0",
        ]
        subprocess.run([sys.executable, "-m", "pip", "--disable-pip-version-check", *fetch], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            wheel.extractall(folder)
    subprocess.run(
        ["javac", "-proc:none", "-d", folder, "-cp", jars / "*", RIVALS / "SiddhiRival.java"], check=True
    )
    return ["java", "-cp", f"{folder}:{jars}/*", "SiddhiRival"]


COMMANDS = {
    "Python loop": python_script("plain.py"),
    "Tuned loop": python_script("tuned.py"),
    "reactivex": python_script("reactive.py"),
    "Siddhi": siddhi,
    "C loop": c_loop,
}
