from typing import Annotated, Literal

import pytest
from msgspec import Meta

from keyrig.rules.errors import InputError, Source
from keyrig.rules.languages.parsing.toml_file import MAX_KEY_PARTS, Duration, Table, TomlFile


class Pin(Table):
    pin: Annotated[int, Meta(ge=0)]
    pull: Literal["up", "down"] = "up"
    debounce: Duration | None = None
    names: str | list[str] = ""


class Wiring(Table):
    inputs: dict[str, Pin]


def read(text):
    return TomlFile(Source("x.toml", text)).convert(Wiring)


def test_a_duration_is_read_exactly():
    assert read('[inputs.a]\npin = 1\ndebounce = "0.1s"').inputs["a"].debounce == 100_000_000


@pytest.mark.parametrize(
    ("lines", "place", "words"),
    [
        ("pin = 1\npul = 'up'", "5:1", "Did you mean 'pull'?"),
        ("pull = 'up'", "3:9", "'pin' is missing"),
        ("pin = '1'", "4:7", "needs a whole number, but this is text in quotes"),
        ("pin =\u00a01", "4:6", "no-break space"),
        ("\u00a0pin = 1", "4:1", "Type an ordinary space"),
        ("pin = 1\u200b", "4:8", "Delete it"),
        ("pin = -1", "4:7", "'pin' must be >= 0"),
        ("pin = 1\npull = 'dwn'", "5:8", "Did you mean 'down'?"),
        ("pin = 1\ndebounce = 10", "5:12", "write a number and a unit"),
        ("pin = 1\ndebounce = 10ms", "5:14", "durations in quotes"),
        ("pin = 1\nnames = ['a',\n  2]", "6:3", "needs text in quotes"),
        ("pin = 1\npin = 2\n", "5:8", "set twice"),
        ("names = ['a'", "4:13", "end the list with ]"),
    ],
)
def test_an_error_has_its_place_and_remedy(lines, place, words):
    with pytest.raises(InputError) as caught:
        read(f"[inputs.a]\npin = 1\n[inputs.b]\n{lines}")
    assert str(caught.value).startswith(f"x.toml:{place}: ")
    assert words in str(caught.value)


def test_keys_are_found_however_they_are_written():
    text = 'a = """\n[b]\n"""  # [b]\n[[b]]\n[[b]]\n'
    text += '"c.d" . e = { f = [1.5, { g = 2030-01-01 10:00:00 }], h = 1 }\n'
    file = TomlFile(Source("x.toml", text))
    assert str(file.place("b", 1)) == "x.toml:5:1"
    assert str(file.place("b", 1, "c.d", "e", "f", 1, "g")) == "x.toml:6:27"
    assert str(file.place("b", 1, "c.d", "e", "h", value=True)) == "x.toml:6:59"
    assert file.place("b", 1, "absent") == file.place("b", 1)


def test_endless_nesting_is_refused():
    with pytest.raises(InputError, match="nested too deeply"):
        read("a = " + "[" * 5000)


def test_the_limit_on_the_parts_of_a_key():
    TomlFile(Source("x.toml", "a" + ".a" * (MAX_KEY_PARTS - 1) + " = 1.5"))
    with pytest.raises(InputError, match="at most 64 parts"):
        TomlFile(Source("x.toml", "a" + ".a" * MAX_KEY_PARTS + " = 1"))
