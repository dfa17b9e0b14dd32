"""Which number of a line a field takes. It is never another quantity's."""

import random

import pytest

from keyrig.hw.serial.choosing import LINES_TO_FORGET
from tests.hw.feed_support import LOST, SKIPPED, hear

DUST = "Dust 1.0: 4\tDust 2.5: 11\tDust 10: 58"
PUSH, SPIN = "Push X: 0.40, Y: -0.20, Z: 9.80 m/s^2", "Spin X: -0.05, Y: 0.03, Z: 0.06 rad/s"
CELSIUS, FAHRENHEIT = "Room = 21.00*C\tTarget = 30.00*C", "Room = 69.80*F\tTarget = 86.00*F"
FIX = "$GPGGA,101010,1000.000,N,02000.000,E,1,07,1.0,300.0,M,40.0,M,,*00"
SATELLITES = "$GPGSA,A,3,02,06,08,11,17,21,30,,,,,,2.0,1.0,1.7*00"
AIR = "Air: 71.6 F / 22.0 C    Damp: 48.0%"


@pytest.mark.parametrize(
    ("label", "lines", "outcomes"),
    [
        ("Dust 10", [DUST], [58]),
        ("dust10", [DUST], [58]),
        ("dust_1_0", [DUST], [4]),
        ("dust25", [DUST], [11]),
        ("dust10", DUST.split("\t"), [SKIPPED, SKIPPED, 58]),
        ("Dust 2.5", DUST.split("\t") * 2, [SKIPPED, 11, SKIPPED] * 2),
        ("B", ["T:21.0 /0.0 B:56.0 /60.0 @:0 B@:12"], [56]),
        ("B", ["ok T:21.0 /0.0 B@:12 B:56.0 /60.0 @:0"], [56]),
        ("B.2", ["T:21.0 /0.0 B:56.0 /60.0 @:0 B@:12"], [60]),
        ("@", ["T:21.0 /0.0 B:56.0 /60.0 @:7 B@:12"], [7]),
        ("t", ["T: 1 t: 2"], [2]),
        ("Z", [PUSH, PUSH], [9.8, 9.8]),
        ("Push Z", [SPIN, PUSH, SPIN], [SKIPPED, 9.8, SKIPPED]),
        ("spin_x", [PUSH, SPIN], [SKIPPED, -0.05]),
        ("Spin Y", ["Push X: 1 Y: 2 Spin X: 3 Y: 4"], [4]),
        ("Out damp", ["In heat: 1 damp: 2 Out heat: 3 damp: 4"], [4]),
        ("heat", ["Max heat: 40"], [SKIPPED]),
        ("heat", ["max heat: 30 min heat: 10"], [SKIPPED]),
        ("min_heat", ["max heat: 30 min heat: 10"], [10]),
        ("step_count", ["Light: 30 Step count: 10"], [10]),
        ("ph_value", ["heat: 30 pH value: 7"], [7]),
        ("heat", ["Up: 5 min, heat: 7", "Up: 5 min heat: 8", "Up: 5 steps heat: 9"], [7, 8, 9]),
        ("sensor1", ["Sensor 1 512"], [SKIPPED]),
        ("Soil heat", ["Soil damp: 300, heat: 21, Soil heat: 12"], [12]),
        ("heat", ["Error count: 0 heat: 22"], [22]),
        ("Target C", [FAHRENHEIT, CELSIUS, "Target = nan", "Target: error"], [SKIPPED, 30, None, None]),
        ("target_f", [CELSIUS, FAHRENHEIT], [SKIPPED, 86]),
        (
            "heat",
            ["heat: 1 C", "heat: 2°C", "heat: 3", "heat: 4 degrees Celsius", "heat: 5 *C"],
            [1, 2, 3, 4, 5],
        ),
        ("value2", ["2027-03-14T18:30:05,43.5,18.0", "2027-03-14 18:30:05,43.6,18.0"], [43.5, 43.6]),
        ("value2", ["2027-03-14T18:30:05.250+01:00,43.5,18.0", "18:30,43.6,18.0"], [43.5, 43.6]),
        ("value2", ["14/3/2027 6:30:05 PM\t43.5\t18.0", "Mar 14 18:30:05,43.6,18.0"], [43.5, 43.6]),
        ("GPGGA value10", [SATELLITES, FIX, SATELLITES], [SKIPPED, 300, SKIPPED]),
        ("value1", ["512", "2 more taps to go", "513"], [512, LOST, 513]),
        ("value1", ["2 more taps to go", "512"], [SKIPPED, 512]),
        ("heat", ["heat: 22.5", "7", "heat: 23"], [22.5, LOST, 23]),
        ("Probe C", ["7"], [LOST]),
        ("heat", ["heat: 22.5", "WARNING: heat: 55"], [22.5, LOST]),
        ("Damp", [AIR], [48]),
        ("Air", [AIR], [71.6]),
        ("Air C", [AIR, "Air: 71.6F/22.5C"], [22, 22.5]),
        ("heat", ["\x1b[0;32mI (2050) probe: heat: 22.5\x1b[0m"], [22.5]),
        ("Air heat", ["I (2050) probe: Air heat: 22.5", "I (3050) probe: Air heat 23.5"], [22.5, 23.5]),
        ("heat", ["12:30:45.123 -> heat: 1", "[2050] heat: 2", "[INFO] heat: 3"], [1, 2, LOST]),
        ("heat", ['I (7) net: {"heat": 1}'], [1]),
        ("Push.2", ["Push (m/s^2): (0.400,-0.200,9.800)"], [-0.2]),
        ("Push (m/s^2).3", ["Push (m/s^2): (0.400, -0.200, 9.800)"], [9.8]),
        ("heat", [">heat:1700000000000:22.5", ">heat:23.5§°C", ">heat:1:2;3:24.5|np"], [22.5, 23.5, 24.5]),
        ("gas", ["gas[35] smell[9] ticks[7000]"], [35]),
        ("ch[1]", ["ch[0]=5 ch[1]=7"], [7]),
        ("heat", ["heat: 2x.5", "heat: <5", "heat: 1.2.3", "heat: --"], [None] * 4),
    ],
)
def test_a_field_takes_its_own_number(label, lines, outcomes):
    heard = hear(lines, label)
    assert (heard.outcomes, heard.notes) == (outcomes, [])


def test_values_by_place():
    lines = ["22.5, -, 25.0", "$22.5 23.0 25;", "/*1,2,3*/", "1,ERR,3", "1,,3", "a,b,c", "1,2"]
    assert hear(lines, "x", "y", "z").outcomes == [
        *((22.5, None, 25), (22.5, 23, 25), (1, 2, 3), (1, None, 3), (1, None, 3), LOST, LOST)
    ]


def test_an_id_that_a_field_takes_does_not_make_its_lines_another_thing():
    lines, fields = ["hall,19", "loft,24.5", "hall,20"], {"room": "string", "heat": "float"}
    taken = [("hall", 19), ("loft", 24.5), ("hall", 20)]
    assert hear(lines, fields=fields).outcomes == taken
    assert hear(lines, fields=fields, labels={"room": "value1", "heat": "value2"}).outcomes == taken


@pytest.mark.parametrize(
    ("label", "lines", "settled"),
    [
        ("Z", [PUSH, SPIN] * 2, [[9.8, SKIPPED] * 2, [SKIPPED, 0.06] * 2]),
        ("Y", [PUSH, SPIN] * 2, [[-0.2, SKIPPED] * 2, [SKIPPED, 0.03] * 2]),
        ("Target", [CELSIUS, FAHRENHEIT] * 2, [[30, SKIPPED] * 2, [SKIPPED, 86] * 2]),
        ("value10", [FIX, SATELLITES] * 2, [[300, SKIPPED] * 2, [SKIPPED, 30] * 2]),
        ("damp", ["In heat: 1 damp: 2", "Out heat: 3 damp: 4"], [[2, SKIPPED], [SKIPPED, 4]]),
        ("heat", ["Run 1: heat: 5", "Run 2: heat: 6"], [[5, SKIPPED], [SKIPPED, 6], [5, 6]]),
        ("heat", ["21 C", "70 F"], [[21, LOST], [LOST, 70]]),
        ("value2", ["IDLE,3", "RUN,4"], [[3, SKIPPED], [SKIPPED, 4], [3, 4]]),
        ("value2", ["1,2,3", "4,5"], [[2, LOST], [LOST, 5], [2, 5]]),
    ],
)
def test_a_label_that_lines_use_for_two_things_is_unknown_until_the_config_picks_one(label, lines, settled):
    heard = hear(lines, label)
    assert heard.outcomes[1:] == [None] * (len(lines) - 1)
    (note,) = heard.notes
    assert heard.status.reason in note and f"{label} is unknown" in heard.status.reason
    assert [again.outcomes for again in heard.with_advice(note)] == settled


@pytest.mark.parametrize(
    ("label", "line", "settled"),
    [
        ("heat", "heat: 40,9 °C", [40.9, 40]),
        ("heat", "heat: 1,250.5 °C", [1250.5, 1]),
        ("heat", "heat: 1,250", [1.25, 1250, 1, 250]),
        ("heat", "heat: 1 250.5", [1, 250.5]),
        ("heat", "heat 40,9", [40.9, 40, 9]),
        ("value2", "21,5;40,2", [40.2, 5]),
        ("value1", "40,9 °C", [40.9, 40]),
        ("Push (m/s^2)", "Push (m/s^2): (0.400,-0.200,9.800)", [0.4, -0.2, 9.8]),
        ("x", "x=1 x=2", [1, 2]),
        ("temp", "Temp: 1 TEMP: 2", [1, 2]),
        ("Y", "Push X: 1 Y: 2 Spin X: 3 Y: 4", [2, 4]),
    ],
)
def test_an_ambiguous_line_is_unknown_and_each_offered_config_line_settles_it(label, line, settled):
    heard = hear([line], label)
    assert heard.outcomes == [None]
    assert [again.outcomes for again in heard.with_advice(heard.notes[0])] == [[value] for value in settled]


def test_a_lone_number_with_a_comma_is_lost_with_the_setting_that_reads_it():
    heard = hear(["40,9"], "heat")
    assert heard.outcomes == [LOST]
    assert [again.outcomes for again in heard.with_advice(heard.status.reason)] == [[40.9]]


def test_with_decimal_commas_a_point_is_no_part_of_a_number():
    assert hear(["heat: -0,5", "heat: 1.250", "heat: 7, x: 1"], "heat", comma="decimal").outcomes == [
        -0.5,
        None,
        7,
    ]


def test_a_rival_that_came_once_is_forgotten_and_one_that_came_twice_is_not():
    clean = ["heat: 21 C"] * (LINES_TO_FORGET + 1)
    once = hear(["heat: 21 C", "heat: 21 K", *clean], "heat")
    assert (once.outcomes[2], once.outcomes[-1], once.status.reason) == (None, 21, "")
    assert hear(["heat: 21 C", "heat: 21 K", "heat: 21 K", *clean], "heat").outcomes[-1] is None


def test_a_quantity_that_came_twice_is_not_forgotten_when_another_takes_over():
    heard = hear(["heat: 21 C"] * 2 + ["heat: 70 F"] * 2 * LINES_TO_FORGET, "heat")
    assert heard.outcomes == [21] * 2 + [None] * 2 * LINES_TO_FORGET


def test_a_wrong_label_is_explained_with_the_right_one():
    heard = hear(["Probe C: 22.50"], "heat")
    assert [again.outcomes for again in heard.with_advice(heard.hint)] == [[22.5]]


def test_the_shapes_that_are_remembered_are_bounded(mocker):
    mocker.patch("keyrig.hw.serial.meanings.MAX_SHAPES", 8)
    lines = [f"heat: {n} state: {'abcdefgh'[n % 8]}{'abcde'[n % 5]}" for n in range(100)]
    heard = hear(lines, "heat")
    assert heard.outcomes == list(range(100)) and heard.shapes <= 8


def test_lines_past_the_allowance_for_new_shapes_are_lost(mocker):
    mocker.patch("keyrig.hw.serial.allowance.Allowance.start", side_effect=[0.0, 0.0, None])
    heard = hear(["heat: 1", "heat: 2", "heat = 3", "heat: 4"], "heat")
    assert heard.outcomes == [1, 2, LOST, 4] and "new shapes" in heard.status.reason


@pytest.mark.parametrize("seed", range(150))
def test_any_style_of_labelled_lines_gives_each_field_its_own_numbers(seed):
    rng = random.Random(seed)
    pool = [
        "A0",
        "A1",
        "PM 1.0",
        "PM 10",
        "PM 2.5",
        "CO2",
        "Heat index",
        "Heat",
        "B",
        "B@",
        "ch[1]",
        "ch[10]",
    ]
    labels = rng.sample(pool, rng.randint(1, 6))
    equals, between = (
        rng.choice([":", ": ", "=", " = ", ":\t"]),
        rng.choice([" ", "\t", ",", ", ", " | ", "; "]),
    )
    units = {label: rng.choice(["", "%", " cm", " hPa", "°C", " m/s^2"]) for label in labels}
    rounds = [
        {label: rng.choice([rng.randrange(-99, 9999), rng.randrange(9999) / 8]) for label in labels}
        for _ in "123"
    ]
    lines = [between.join(f"{k}{equals}{v}{units[k]}" for k, v in values.items()) for values in rounds]
    wanted = rng.choice(labels)
    assert hear(lines, wanted).outcomes == [values[wanted] for values in rounds], lines


def test_a_word_that_stands_apart_from_the_label_can_be_read_as_an_id():
    lines, fields = ["Inside, heat: 21", "Outside, heat: 2"], {"place": "string", "heat": "float"}
    assert hear(lines, fields=fields, labels={"place": "value1"}).outcomes == [("Inside", 21), ("Outside", 2)]
