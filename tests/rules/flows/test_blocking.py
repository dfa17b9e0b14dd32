import pytest

from keyrig.rules.plan.catalog import FeedSetup, Setup
from tests.rules.flows.scripts import OVEN, TWO_KEY, full_set, misses, order_times, results

NIGHT = TWO_KEY + '[night]\nblackout = { from = "22:00", to = "06:00" }\n'
SERVICE = TWO_KEY + '[service]\nblackout = { while = "abort" }\n'
CLASH = TWO_KEY + '[clash]\nconflict = ["fire", "abort"]\nwithin = "500ms"\n'
TOO_HOT = f"""{TWO_KEY}{OVEN}
[oven]
from = "Oven"
last = 1
window = "10s"
clear = "FeedDown"
[too_hot]
blackout = {{ unless = "oven.temperature <= 40" }}
"""


def clock(at, hours, minutes=0, seconds=0, offset_s=0):
    return f"{at},keyrig.Clock,{(86_400 + hours * 3600 + minutes * 60 + seconds) * 10**9},{offset_s} "


def test_hours_are_half_open_and_pass_midnight():
    events = clock(0, 21, 59, 58) + full_set(1) + full_set(1.8) + full_set(7300) + full_set(28802)
    assert order_times(NIGHT, events) == [1.2, 28802.2]
    assert order_times(NIGHT, clock(0, 12) + full_set(86_400 + 36_000) + full_set(2 * 86_400)) == [172800.2]


def test_hours_follow_the_offset_and_steps_of_the_clock():
    events = clock(0, 21, offset_s=3600) + full_set(1) + clock(3, 12) + full_set(4) + clock(6, 5, 59, 58)
    assert order_times(NIGHT, events + full_set(6.5) + full_set(9)) == [4.2, 9.2]


def test_a_press_made_in_a_blackout_does_not_count_later():
    assert order_times(NIGHT, clock(0, 5, 59, 59) + full_set(0.9)) == []
    events = "1,abort,on 2,key_a 2.1,abort,off 2.2,key_b 2.3,fire "
    assert order_times(SERVICE, events) == []
    assert order_times(SERVICE, events + "2.4,key_a") == [2.4]


@pytest.mark.parametrize("consume", ["true", "false"])
def test_a_vetoed_set_does_not_fire_when_the_veto_lifts(consume):
    flow = SERVICE.replace("consume = true", f'consume = {consume}\nheld = "key_a"\nended = "order"')
    events = full_set(1) + "1.3,abort,on 1.4,key_a,on 1.5,abort,off"
    assert order_times(flow, events) == []
    assert misses(flow, events) == [
        "Key A, Key B and Fire were stopped by the blackout 'service' (abort is true)"
    ]


def test_a_pause_after_an_order():
    flow = TWO_KEY + '[pause]\nblackout = { after = "authorised", for = "5s" }'
    assert order_times(flow, full_set(1) + full_set(3) + full_set(6.1) + full_set(9)) == [1.2, 9.2]
    assert order_times(flow, full_set(1) + full_set(6.2)) == [1.2, 6.4]


def test_the_press_that_starts_a_pause_is_not_in_it():
    flow = TWO_KEY + '[pause]\nblackout = { after = "fire", for = "5s" }'
    assert order_times(flow, full_set(1) + full_set(3)) == [1.2]


@pytest.mark.parametrize(
    "ban",
    [
        '[pause]\nblackout = { after = "abort", for = "5s" }',
        '[aborts]\nfrom = "abort"\nwindow = "5s"\n[pause]\nblackout = { while = "count(aborts) > 0" }',
        '[clash]\nconflict = ["abort", "fire"]\nwithin = "5s"\nveto = true',
    ],
)
def test_a_loss_does_not_lift_a_ban(ban):
    assert order_times(TWO_KEY + ban, "1,abort 2,keyrig.Loss,1 " + full_set(3) + full_set(9)) == [9.2]


def test_a_blackout_does_not_hide_a_press_that_forbids():
    flow = (
        TWO_KEY.replace('>= 1"', '>= 1 and count(aborts) = 0"') + '[aborts]\nfrom = "abort"\nwindow = "9s"\n'
    )
    flow += '[early]\nblackout = { from = "00:00", to = "00:00:02" }'
    assert order_times(flow, "1,abort " + full_set(3) + full_set(12)) == [12.2]


@pytest.mark.parametrize(
    ("readings", "fires"),
    [
        ("15,Oven,a,40", True),
        ("15,Oven,a,40.1", False),
        ("", False),
        ("14,Oven,a,20 15,Oven,a,", False),
        ("15,Oven,a,nan", False),
        ("5,Oven,a,20", False),
        ("15,Oven,a,20 16,keyrig.FeedDown,oven,unplugged", False),
        ("15,Oven,a,90 16,keyrig.FeedDown,oven,unplugged 17,Oven,a,20", True),
    ],
)
def test_no_order_while_the_temperature_is_above_40_or_unknown(readings, fires):
    assert order_times(TOO_HOT, f"{readings} {full_set(20)}") == [20.2] * fires


def test_a_blackout_gives_its_values_and_has_outputs():
    assert misses(TOO_HOT, full_set(1)) == [
        "Key A, Key B and Fire were pressed during the blackout 'too_hot' (oven.temperature is unknown)"
    ]
    flow = TOO_HOT + 'then = "led green off"\nended = "led green on"'
    assert results(flow, "1,Oven,a,20 2,Oven,a,50 3,Oven,a,60") == [
        "0 green off",
        "1 green on",
        "2 green off",
    ]


def test_a_conflict_alerts_and_vetoes_only_if_asked():
    events = "1,abort " + full_set(1.1)
    assert "1.3 conflict 'clash': fire and abort came within 500ms" in results(CLASH, events)
    assert order_times(CLASH, events) == [1.3]
    assert order_times(CLASH + "veto = true", events) == []
    assert order_times(CLASH + "veto = true", "0.8,abort " + full_set(1.1)) == [1.3]
    assert misses(CLASH + "veto = true", events) == [
        "Key A, Key B and Fire were stopped by the conflict 'clash'"
    ]


@pytest.mark.parametrize("events", ["1,abort 1.4,fire", "1,fire 1.1,abort", "1,abort 1.1,fire 1.45,fire"])
def test_a_press_in_a_vetoing_conflict_does_not_count_once_it_is_over(events):
    assert order_times(CLASH + 'veto = "authorised"', events + " 1.8,key_a 1.9,key_b") == []


def test_only_the_events_that_pass_a_filter_are_reported_as_blocked():
    flow = f"""{OVEN}
    [hot]
    from = "Oven"
    where = "temperature * 2 > 80"
    then = "print {{id}}"
    [quiet]
    blackout = {{ while = "abort" }}
    blocks = "hot"
    """
    events = "1,Oven,a,50 2,abort,on 3,Oven,b,50 4,Oven,c,10 5,abort,off 6,Oven,d,10"
    assert results(flow, events, explain=True) == [
        "1 a",
        """3 Oven("b",50) came during the blackout 'quiet' (abort is true)""",
        "4 temperature * 2 > 80 was false: temperature is 10",
        "6 temperature * 2 > 80 was false: temperature is 10",
    ]


@pytest.mark.parametrize("also", ["count(oven) > 0", "oven.temperature > 0"])
def test_a_blackout_never_keeps_out_the_readings_that_conditions_rest_on(also):
    flow = TOO_HOT.replace('>= 1"', f'>= 1 and {also}"') + '[service]\nblackout = { while = "abort" }'
    events = "1,Oven,a,20 2,abort,on 3,Oven,a,90 4,abort,off " + full_set(5) + "7,Oven,a,20 " + full_set(8)
    assert order_times(flow, events) == [8.2]


def test_an_event_that_is_only_counted_is_kept_out_like_a_press():
    flow = SERVICE.replace('["fire"]', '["Oven"]') + OVEN
    events = "1,abort,on 2,Oven,a,1 2.1,abort,off 2.2,key_a 2.3,key_b"
    assert order_times(flow, events) == []
    assert order_times(flow, events + " 2.4,Oven,a,1") == [2.4]


def test_a_conflict_gives_no_miss_for_a_check_that_was_not_about_to_fire():
    flow = OVEN + '[oven]\nfrom = "Oven"\nlast = 1\n[hot]\nwhen = "oven.temperature > 40"\nthen = "order"\n'
    flow += '[clash]\nconflict = ["fire", "abort"]\nwithin = "1s"\nveto = true'
    assert misses(flow, "1,fire 1.1,abort") == []
    assert misses(flow, "1,fire 1.1,abort 1.2,Oven,a,50") == ["'hot' was stopped by the conflict 'clash'"]


KEYS = '[keys]\nfrom = ["key_a", "key_b"]\nwindow = "1s"\n'
AS_A_FILTER = KEYS + '[go]\nfrom = "fire"\nwhere = "distinct(keys) = 2"\nthen = "order"\n'
AS_A_BLACKOUT = KEYS + '[go]\nfrom = "fire"\nthen = "order"\n[safe]\nblackout.unless = "distinct(keys) = 2"\n'
IN_TWO_STAGES = f"""{KEYS}
[armed]
when = "distinct(keys) = 2"
then = "emit Armed"
[ready]
from = "armed"
window = "1s"
[button]
from = "fire"
window = "1s"
[go]
when = "count(ready) > 0 and count(button) > 0"
then = "order"
"""


@pytest.mark.parametrize(
    "flow", [AS_A_FILTER, AS_A_BLACKOUT, IN_TWO_STAGES, IN_TWO_STAGES.replace('"armed"', '"Armed"')]
)
def test_no_order_spans_a_loss_however_the_rule_is_written(flow):
    assert order_times(flow, "1,key_a 1.1,key_b 1.15,keyrig.Loss,1 1.2,fire " + full_set(5)) == [5.2]


def test_a_loss_does_not_lift_a_ban_that_another_step_also_counts():
    flow = TWO_KEY.replace('>= 1"', '>= 1 and count(aborts) = 0"')
    flow += '[aborts]\nfrom = "abort"\nwindow = "5s"\n[tell]\nwhen = "count(aborts) > 0"\nthen = "print"'
    assert order_times(flow, "1,abort 2,keyrig.Loss,1 " + full_set(3) + full_set(9)) == [9.2]


@pytest.mark.parametrize(
    "ban",
    [
        '[pause]\nblackout = { after = "abort", for = "150ms" }',
        '[clash]\nconflict = ["abort", "key_a"]\nwithin = "150ms"\nveto = true',
    ],
)
def test_a_blocked_press_does_not_count_later_in_a_filter(ban):
    assert order_times(AS_A_FILTER + ban, "0.9,abort " + full_set(1) + full_set(5)) == [5.2]


def test_hours_begin_before_a_window_that_expires_at_the_same_instant():
    flow = '[button]\nfrom = "fire"\nwindow = "10s"\n[idle]\nwhen = "count(button) = 0"\nthen = "order"\n'
    flow += '[break]\nblackout = { from = "00:01", to = "00:02" }'
    assert order_times(flow, "50,fire 110,fire 130,key_a") == [120]
    assert order_times(flow, "49.999999999,fire 109.999999999,fire 130,key_a") == [59.999999999]


@pytest.mark.parametrize(
    ("events", "told"),
    [
        (clock(0, 12), []),
        (clock(0, 23) + clock(1, 12), ["0 dark", "1 light"]),
        (clock(0, 21, 59, 59), ["1 dark"]),
        (f"0,keyrig.Clock,{22 * 3600 * 10**9 - 1},0", ["1e-09 dark"]),
        ("1,fire", ["1e-09 dark"]),
    ],
)
def test_hours_are_announced_only_once_the_time_of_day_is_known(events, told):
    assert results(NIGHT + 'then = "print dark"\nended = "print light"', events) == told


def test_a_blackout_ends_when_a_level_is_read_again():
    flow = SERVICE + 'then = "led green on"\nended = "led green off"'
    assert results(flow, "1,keyrig.Loss,1 2,abort,is_off 3,abort,on 4,abort,off") == [
        "1 green on",
        "2 green off",
        "3 green on",
        "4 green off",
    ]


@pytest.mark.parametrize(
    "period", ['while = "oven.temperature > 40"', 'unless = "not 40 < oven.temperature and true"']
)
@pytest.mark.parametrize(("reading", "fires"), [("40", True), ("41", False), ("nan", False), ("", False)])
def test_a_nan_lifts_no_blackout(period, reading, fires):
    flow = TOO_HOT.replace('unless = "oven.temperature <= 40"', period)
    assert order_times(flow, f"0.5,Oven,a,{reading} " + full_set(1)) == [1.2] * fires


@pytest.mark.parametrize(
    ("ending", "fires"),
    [("FeedDown,oven,gone", False), ("FeedSilent,oven", False), ("FeedSilent,door", True)],
)
def test_the_present_reading_goes_with_its_feed(ending, fires):
    flow = TOO_HOT.replace('window = "10s"\nclear = "FeedDown"\n', "")
    setup = Setup(feeds={"oven": FeedSetup("Oven", {"id": "string", "temperature": "float"})})
    told = results(flow, f"1,Oven,a,20 2,keyrig.{ending} " + full_set(3), setup=setup)
    assert ("3.2 order" in told) == fires


GO = '[go]\nfrom = "fire"\nthen = "order"\n'


def test_a_step_that_was_stopped_does_not_prolong_its_pause():
    pause = '[pause]\nblackout = {{ after = "{}", for = "2s" }}'.format
    assert order_times(GO + pause("go"), "1,fire 2,fire 3,fire 4.9,fire 5,fire") == [1, 3, 5]
    assert order_times(GO + pause("fire"), "1,fire 2,fire 3,fire 4.9,fire 7,fire") == [1, 7]


def test_what_follows_a_stopped_step_is_stopped():
    flow = GO + '[lamp]\nfrom = "go"\nthen = "led"\n[any]\nfrom = ["go", "key_a"]\nthen = "print"\n'
    flow += '[service]\nblackout = { while = "abort" }'
    told = results(flow, "0,abort,is_on 1,fire 2,key_a 3,abort,off 4,fire")
    assert [line for line in told if "fire" not in line] == ["2 key_a", "4 order", "4 led pulse"]
