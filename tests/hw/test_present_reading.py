"""What a line does to the reading before it: whether that stands, is repeated, or is in doubt."""

import pytest

from tests.hw.feed_support import LOST, SKIPPED, hear


@pytest.mark.parametrize(
    "line",
    [
        *(b"heat: 55.0\xb0C", b"\xf8\x80", "Failed to read the probe!", "Sensor disconnected", "Error: 5"),
        *(
            "Reading the probe... timeout",
            "E (2050) probe: heat: 0",
            "status: not found",
            "Fühler antwortet nicht",
        ),
        *('{"heat": 5', "1,2,3", "Retrying...", "ERROR: heat: -127", "Traceback (most recent call last):"),
        *("Probe not answering...", "Waiting for the probe...", "Read not successful", "Reading is wrong"),
        *("*** OVERHEAT ***", "???", "probe: not detected", "Fault: true", "Checksum wrong"),
        *("E (2050) i2c: code: 263", "\x1b[0;31mE (2050) probe: crc 5\x1b[0m"),
    ],
)
def test_a_bad_line_ends_the_reading_at_once(line):
    timeline = hear(["heat: 22.5", line], "heat").timeline
    assert [row[:3] for row in timeline] == [["T", "22.5"], ["keyrig.FeedLoss", "oven", "1"], ["T", ""]]


@pytest.mark.parametrize(
    "line",
    [
        "Asking the probes...OK",
        "Checksum OK",
        "motion: not detected",
        "-------",
        "Reading...",
        "damp: 40",
        "fan: off",
        "== Status ==",
        "  ",
    ],
)
def test_a_harmless_line_loses_nothing(line):
    heard = hear([line, "Probe C: 22.50"] * 3 + [line], "Probe C")
    assert heard.timeline == [["T", "22.50"]] * 3 and heard.status.lost == 0


@pytest.mark.parametrize("line", ["High heat: 55", "heat too high: 55", "state: too hot heat: 55"])
def test_a_longer_label_in_place_of_the_fields_own_ends_the_reading(line):
    assert hear([line, "heat: 21", line], "heat").outcomes == [SKIPPED, 21, LOST]


def test_a_longer_label_in_every_round_becomes_routine_and_another_number_is_another_label():
    assert hear(["heat: 21", "Heat index: 25"] * 4, "heat").outcomes[-2:] == [21, SKIPPED]
    assert hear(["A0: 21", "A1: 25"], "A0").outcomes == [21, SKIPPED]


def test_a_reading_under_a_new_heading_is_not_advised_to_be_ignored():
    heard = hear(["heat: 21", "ALERT! heat: 55"], "heat")
    assert heard.outcomes == [21, LOST]
    assert [again.outcomes for again in heard.with_advice(heard.status.reason)] == [[21, 55]]


def test_words_are_no_reading_for_a_field_that_is_picked_by_its_place():
    lines = ["512,3", "Reading...", "513,3", "Button pressed"]
    assert hear(lines, "value1").outcomes == [512, SKIPPED, 513, LOST]


def test_a_banner_loses_nothing():
    assert hear(["Probe demo, by a maker", "heat: 1"], "heat").outcomes == [SKIPPED, 1]


def test_remarks_are_routine_once_every_round_has_had_them_and_one_more_is_not():
    rounds = ["heat: 1", "Fan is off"] * 3 + ["heat: 1", "Fan is on", "heat: 1", "Fan is on", "Fühler weg"]
    assert hear(rounds, "heat").outcomes == [1, LOST] * 3 + [1, SKIPPED, 1, SKIPPED, LOST]


def test_a_failure_never_becomes_routine():
    assert hear(["heat: 1", "Read failed"] * 6, "heat").outcomes == [1, LOST] * 6


@pytest.mark.parametrize(
    "line",
    ["Errors: none", "Fault: false", "Flame not detected", "Packets lost: 0, state: idle", '{"error": null}'],
)
def test_good_news_in_the_words_of_bad_news_becomes_routine(line):
    assert hear(["heat: 1", line] * 4, "heat").outcomes[-2:] == [1, SKIPPED]


def test_ignoring_goes_by_whole_words_and_hides_no_failure_that_it_does_not_name():
    lines = ["Motion!", "Motion sensor failed", "Probe broken"]
    outcomes = [hear(["heat: 1", line], "heat", ignore=("motion", "ok")).outcomes[1] for line in lines]
    assert outcomes == [SKIPPED, LOST, LOST]


def test_the_offered_ignore_line_lets_a_reading_through_that_only_sounds_like_a_failure():
    heard = hear(["Error X: 5 Y: 3", "Error X: 6 Y: 4"], "Error Y")
    assert heard.outcomes == [LOST, LOST]
    assert [again.outcomes for again in heard.with_advice(heard.status.reason)] == [[3, 4]]


@pytest.mark.parametrize(
    "line",
    ["Motion in zone 3!", "Self-test: 0 faults found", "Connection statistics: 0 errors", "E (9) rf: busy"],
)
def test_the_offered_ignore_line_makes_a_remark_harmless(line):
    heard = hear(["heat: 1", line], "heat")
    assert heard.outcomes == [1, LOST]
    assert [again.outcomes for again in heard.with_advice(heard.status.reason)] == [[1, SKIPPED]]


def test_a_pattern_skips_other_lines_but_not_a_failure():
    lines = ["T1", "Motion", "Read failed", "T2", "Tnan"]
    assert hear(lines, "t", pattern=r"T(?P<t>\d)").outcomes == [1, SKIPPED, LOST, 2, LOST]


def test_losses_are_told_before_the_next_reading_and_never_after_it():
    timeline = hear(["n: 1", b"\xff", b"\xff", b"\xff", "n: 2"], fields={"n": "integer"}).timeline
    assert [row[:3] for row in timeline] == [
        *(["T", "1"], ["keyrig.FeedLoss", "oven", "1"], ["keyrig.FeedLoss", "oven", "2"], ["T", "2"])
    ]


@pytest.mark.parametrize(
    ("options", "line"),
    [
        ({"fields": {}}, "Knock!"),
        ({"fields": {"knock": "integer"}}, "knock: 512"),
        ({"fields": {"knock": "float"}, "keep": ()}, "knock: 512"),
        ({"fields": {"id": "string", "heat": "float"}}, "S1,20"),
    ],
)
def test_a_lost_line_makes_no_event_of_a_happening_or_an_unknown_sensor(options, line):
    spec = {"fields": options.pop("fields"), **options}
    assert [row[0] for row in hear([line, b"\xff"], **spec).timeline] == ["T", "keyrig.FeedLoss"]


def test_a_field_that_takes_the_line_shows_a_failure_with_the_measurements_unknown():
    heard = hear(["heat: 1", "Knock!", "Knock!", "Read failed"], fields={"heat": "float", "text": "string"})
    assert heard.outcomes == [(1, "heat: 1"), (1, "Knock!"), (1, "Knock!"), (None, "Read failed")]


def test_measurements_on_lines_of_their_own_are_kept():
    heard = hear(
        ["Humidity: 45%", "Temperature: 23", "Humidity: 46%", "Temperature: 24"], "humidity", "temperature"
    )
    assert (heard.outcomes, heard.notes) == ([(45, None), (45, 23), (46, 23), (46, 24)], [])


@pytest.mark.parametrize("kind", ["integer", "boolean", "string"])
def test_a_happening_counts_once(kind):
    heard = hear(["knock: 1", "heat: 20"] * 3, fields={"heat": "float", "knock": kind})
    assert [knock is not None for _, knock in heard.outcomes] == [True, False] * 3
    assert [heat for heat, _ in heard.outcomes[1:]] == [20] * 5


def test_a_float_that_comes_now_and_then_is_a_happening():
    heard = hear(["heat: 20"] * 2 + ["knock: 1.5", "heat: 20"] * 3, "heat", "knock")
    assert heard.outcomes == [(20, None)] * 2 + [(20, 1.5), (20, None)] * 3


def test_a_measurement_that_missed_its_turn_is_kept_again_once_it_is_regular():
    assert hear(["heat: 20"] * 2 + ["damp: 40", "heat: 20"] * 9, "heat", "damp").outcomes[-1] == (20, 40)


def test_the_offered_keep_line_keeps_whole_numbers():
    heard = hear(["x: 1", "y: 2.5", "x: 3", "y: 4.5"], fields={"x": "integer", "y": "float"})
    assert heard.outcomes == [(1, None), (None, 2.5), (3, 2.5), (None, 4.5)]
    (again,) = heard.with_advice(*heard.notes)
    assert (again.outcomes, again.notes) == ([(1, None), (1, 2.5), (3, 2.5), (3, 4.5)], [])


def test_one_keep_line_is_offered_for_all_the_fields():
    heard = hear(["x: 1", "y: 2", "z: 3"] * 2, fields=dict.fromkeys("xyz", "integer"))
    (note,) = heard.notes
    assert [again.outcomes[-1] for again in heard.with_advice(note)] == [(1, 2, 3)]


def test_an_ambiguous_line_does_not_hide_why_a_later_one_was_lost():
    reason = hear(["heat: 1 2", "heat: 1", b"\xff"], "heat").status.reason
    assert "heat is unknown" in reason and "baud rate" in reason


def test_a_value_is_not_kept_for_a_line_that_may_be_another_sensors():
    heard = hear(
        ["node: 1 heat: 20", "node: 2 damp: 40"], fields={"node": "integer", "heat": "float", "damp": "float"}
    )
    assert heard.outcomes == [(1, 20, None), (2, None, 40)]
