import random

import pytest

from tests.rules.on_when_then.fuzzing import fuzz, try_text


def test_a_short_fuzz():
    assert fuzz(rounds=400, first_seed=0) > 20


@pytest.mark.parametrize(
    "text",
    [
        "STREAM Order (order then, b string,",
        "ON fire THEN PRINT(" + "(" * 5000 + "1" + ")" * 4999 + ")" * 3,
        "ON fire WHEN " + "TRUE AND " * 5000 + "TRUE THEN LED",
        "STREAM S (a string) WINDOW ALL WHEN S[" + "a=*," * 5000 + "a=*].COUNT() > 1 THEN LED",
        "STREAM S (a string) ON S THEN PRINT(S" + ".a" * 5000 + ")",
        "STREAM S (a map) ON S THEN PRINT(S.a" + "['a']" * 5000 + ")",
        "ON fire THEN LED(" + "-(" * 5000 + "1" + ")" * 5001,
        "ON fire THEN PRINT(" + "9" * 5000 + ")",
        "STREAM S FROM 'a\0b'",
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_is_refused_in_words(text):
    assert not try_text(text, random.Random(0))
