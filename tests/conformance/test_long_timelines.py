"""The limit of a million rows. Only `replay` plays these: the other drivers would take minutes, or refuse."""

import json

import pytest

from tests.conformance.case import LANGUAGES, monitor
from tests.conformance.drivers import command
from tests.conformance.guarantees.two_key import TWO_KEY

READINGS = 1_000_010
FEW = {
    "flow": """
        [w]
        from = "E"
        window = "1h"
        [few]
        from = "fire"
        where = "count(w) < 10"
        then = "print few"
    """,
    "on_when_then": "STREAM E WINDOW 1 HOURS  ON fire WHEN E.COUNT() < 10 THEN PRINT('few')",
    "monitor": monitor(
        """from e in all E() within 3600.0 having count() <= 10 select count() as now { n := now; }
        on all fire() { if n < 10 { print "few"; } }""",
        "integer n;",
    ),
}
# A query remembers no key, and its million results would take seconds.
BY_KEY = {
    "flow": """
        [w]
        from = "E"
        window = "1s"
        per = "k"
        [silent]
        when = "count(w) = 0"
        then = "print silent"
    """,
    "on_when_then": "STREAM E WINDOW 1 SECONDS  ON E WHEN E[k=*].COUNT() = 1 THEN PRINT('new')",
}


@pytest.fixture(scope="module")
def replay(tmp_path_factory):
    """Runs a rule over a thousand readings a second, each with a new key, and then three presses."""
    folder = tmp_path_factory.mktemp("long")
    readings = "".join(f"{n // 1000}.{n % 1000:03},E,{n}\n" for n in range(READINGS))
    (folder / "events.csv").write_text(f"{readings}1001,key_a\n1001.1,key_b\n1001.2,fire\n5000,fire\n")
    (folder / "e.mon").write_text("event E { integer k; }")

    def run(language, text, *options):
        (rule := folder / f"rule.{LANGUAGES[language]}").write_text(text)
        return command("replay", folder / "events.csv", folder / "e.mon", rule, *options)

    yield run
    (folder / "events.csv").unlink()


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_full_window_is_unknown_until_it_is_whole_and_the_keys_still_order(replay, language):
    status, out, err = replay(language, TWO_KEY[language] + FEW[language])
    assert [line.split()[:2] for line in out.splitlines()] == [["1001.200", "order"], ["5000.000", "print"]]
    assert (status, err.count("failure"), "1000000" in err.replace(",", "")) == (1, 1, True)


@pytest.mark.parametrize("language", BY_KEY)
def test_keys_that_have_gone_silent_do_not_fill_a_short_window(replay, language):
    status, out, err = replay(language, BY_KEY[language], "--count")
    assert (status, json.loads(out)["print"], err) == (0, READINGS, "")
