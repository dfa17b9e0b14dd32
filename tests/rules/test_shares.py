"""No rule can take the work or the memory that others need, and the same timeline stops it alike."""

import pytest

from keyrig import Engine
from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE
from keyrig.rules.plan.catalog import Setup
from keyrig.rules.records import Failure, Order, Print
from keyrig.rules.replay_text import replay_text

SMALL = Setup(steps_per_second=50_000, memory_mb=2)
PRESSES = "8,key_a\n8.1,key_b\n8.2,fire\n"
READINGS = "".join(f"{n / 1000},R,k{n},{n}\n" for n in range(1, 7000))
STREAM = Source("r.epl", "STREAM R (k string, n integer)")


def monitor(onload, members="", name="hog"):
    text = f"monitor {name} {{ event E {{ integer n; }} {members} action onload() {{ {onload} }} }}"
    return Source(f"{name}.mon", text)


def loop(turns, body=""):
    return f"integer i; while i < {turns} {{ i := i + 1; {body} }}"


def epl(text):
    return Source("hog.epl", f"STREAM E (n integer)\n{text}")


def run(*rules, lines=READINGS, setup=SMALL, **options):
    records = replay_text(lines + PRESSES, STREAM, *rules, SHIPPED_RULE, setup=setup, **options)
    assert [each.t_ns for each in records if isinstance(each, Order) and each.rule == "two_key"] == [
        8_200_000_000
    ]
    return records


def failures(records):
    return [record for record in records if isinstance(record, Failure)]


BUSY = {
    "a loop on a timer": monitor(f"on all wait(0.01) {{ {loop(2_000)} }}"),
    "a loop for each reading": monitor(f"on all R() {{ {loop(200)} }}"),
    "a long body": monitor(f"on all R() as r {{ float x; {'x := x * 1.5 + r.n.toFloat();' * 200} }}"),
    "a costly method": monitor("on all R() { integer n := (3).pow(9223372036854775807); }"),
    "a date far off": monitor("on all R() { listener l := on at(1, 1, 29, 2, *) {} l.quit(); }"),
    "listeners that never match": monitor(f"{loop(200, 'on all E(n != 1) {}')} on all R() {{ route E(1); }}"),
    "short-lived instances": monitor(
        "on all R() { spawn nothing(); spawn nothing(); }", "action nothing() {}"
    ),
    "patterns that run out of time": monitor(
        'on all R() as a -> R(k = a.k + "?") within(0.05) {} on all R() { ' + loop(60) + " }"
    ),
    "a fast timer": monitor("on all wait(0.00005) {}"),
    "a join": monitor(
        "from a in all R() retain 50 join b in all R() retain 50 on 1 equals 1 select a.n as n {}"
    ),
    "orders": monitor('on all R() { keyrig.order("fire"); }'),
    "a circle of inserts": epl("RULE hog ON R, E WHEN R.n > 0 OR E.n > 0 THEN E.INSERT(1)"),
    "a flow that orders": Source("hog.toml", '[each]\nfrom = "R"\nthen = "order"'),
}


@pytest.mark.parametrize("rule", BUSY.values(), ids=BUSY)
def test_a_rule_that_works_too_hard_is_stopped_at_the_same_moment_when_explained(rule):
    records = run(rule)
    *_, last = failures(records)
    assert (last.rule, last.stopped) == ("hog", True) and "50,000 steps a second" in last.text
    assert not [each for each in records[records.index(last) + 1 :] if getattr(each, "rule", "") == "hog"]
    assert failures(run(rule, explain=True)) == failures(records)


def test_counting_stops_a_rule_where_printing_does():
    def counts(**options):
        engine = Engine(
            STREAM, epl("RULE hog ON R THEN PRINT(1), PRINT(2), PRINT(3)"), setup=SMALL, **options
        )
        engine.send_many([(n / 1000, "R", "k", n) for n in range(7000)])
        return engine.counts()

    assert counts(count=True) == counts() and counts()["failure"] == 1


def test_only_the_rule_that_takes_most_is_stopped():
    modest = monitor(f'on all wait(0.1) {{ {loop(2_000)} }} on wait(9.0) print "still here";', name="modest")
    records = run(modest, BUSY["a loop on a timer"])
    assert [failure.rule for failure in failures(records)] == ["hog"]
    assert Print(9_000_000_000, "still here") in records


def test_a_large_start_is_not_blamed_for_what_comes_after_it():
    starter = monitor(f"{loop(100_000)} on E() {{}}", name="starter")
    assert [failure.rule for failure in failures(run(starter, BUSY["a loop on a timer"], lines=""))] == [
        "hog"
    ]


def test_nobody_pays_for_a_rule_that_has_ended():
    once = monitor(f"on key_b() {{ {loop(99_900)} }}", name="once")
    assert failures(run(once, lines="")) == []


@pytest.mark.parametrize(("turns", "stopped"), [(4_500, False), (7_000, True)])
def test_steady_work_goes_on_while_it_is_within_the_rate(turns, stopped):
    records = run(monitor(f"on all wait(0.1) {{ {loop(turns)} }}"), lines="", until=60)
    assert bool(failures(records)) == stopped


def test_idle_time_saves_up_only_so_much():
    def burst(turns):
        return failures(run(monitor(f"on wait(7.0) {{ {loop(turns)} }} on all fire() {{}}"), lines=""))

    assert not burst(90_000) and burst(110_000)


@pytest.mark.parametrize("verb", ["route", "enqueue"])
@pytest.mark.parametrize("when", ["", "on wait(1.0)"])
def test_the_default_has_room_for_240_000_events_at_once(verb, when):
    count = 'on all E() { n := n + 1; if n = 240000 { print "all"; } }'
    rule = monitor(f"{count} {when} {{ {loop(240_000, f'{verb} E(i);')} }}", "integer n;")
    records = run(rule, lines="", setup=Setup())
    assert [each.text for each in records if isinstance(each, Print | Failure)] == ["all"]


ROOMY = Setup(memory_mb=2)
WINDOWS = "".join(
    f'[w{n}]\nfrom = "R"\nlast = 3\nper = "k"\n[c{n}]\nwhen = "mean(w{n}.n) < 0"\nthen = "print x"\n'
    for n in range(8)
)
HOARDING = {
    "windows that are each small": Source("hog.toml", WINDOWS),
    "a dictionary": monitor(
        'on all R() as r { kept[r.n] := "' + "x" * 500 + '" + r.k; }', "dictionary<integer, string> kept;"
    ),
    "the pairs of a join": monitor(
        "from a in all R(n < 120) retain 200 join b in all R(n < 120) retain 200"
        " on 1 equals 1 select rstream a.n as n {}"
    ),
    "instances": monitor("on all R() { spawn idle(); }", "action idle() { on E() {} }"),
    "waiting events": monitor("on all R() as r -> (E(1) and E(2)) {}"),
    "a local sequence": monitor(
        "on wait(1.0) { sequence<sequence<integer> > all_; "
        + loop(100, "sequence<integer> s; s.setSize(1000); all_.append(s);")
        + " }"
    ),
}


@pytest.mark.parametrize("rule", HOARDING.values(), ids=HOARDING)
def test_all_rules_share_one_total_of_memory_which_can_be_raised(rule):
    first, *_ = failures(run(rule, setup=ROOMY))
    assert first.rule == "hog" and "more than 2 MB in all" in first.text
    assert failures(run(rule, setup=Setup(memory_mb=100))) == []


def test_what_has_been_let_go_does_not_count():
    churn = monitor(
        'on all R() as r { kept[r.n % 100] := "' + "x" * 5000 + '" + r.k; }',
        "dictionary<integer, string> kept;",
    )
    assert failures(run(churn, setup=ROOMY)) == []


def test_a_small_window_stays_whole_beside_a_monitor_that_hoards():
    small = Source(
        "small.toml", '[w]\nfrom = "R"\nwindow = "9s"\n[c]\nwhen = "count(w) = 6999"\nthen = "print whole"'
    )
    records = run(small, HOARDING["a dictionary"], setup=Setup(memory_mb=3))
    assert [failure.rule for failure in failures(records)] == ["hog"]
    assert Print(6_999_000_000, "whole") in records


def test_a_rule_that_only_answers_a_circle_is_not_blamed_for_it():
    circle = epl("RULE hog ON key_a, E THEN E.INSERT(1)\nRULE alarm ON E THEN ORDER, PRINT('hot')")
    assert [failure.rule for failure in failures(run(circle, lines=""))] == ["hog"]


def test_a_long_text_costs_steps_whether_it_is_printed_or_counted():
    def counts(size, **options):
        engine = Engine(STREAM, epl("ON R THEN PRINT(R.k)"), setup=SMALL, **options)
        engine.send_many([(n / 100, "R", "x" * size, n) for n in range(300)])
        return engine.counts()

    assert counts(10) == {"print": 300}
    assert counts(500_000, count=True) == counts(500_000) and counts(500_000)["failure"] == 1


@pytest.mark.parametrize(
    "body",
    [
        's := s + i.toString() + ","; seen.append(i);',
        'if i < 11 { s := s + s + "xx"; } parts.append(s.substring(0, 1));',
    ],
)
def test_text_that_is_only_read_or_soon_replaced_does_not_count_as_held(body):
    variables = "string s; sequence<integer> seen; sequence<string> parts;"
    assert failures(run(monitor(variables + loop(2_000, body)), lines="", setup=ROOMY)) == []


@pytest.mark.parametrize("keep", ["own.append(text + i.toString());", "own[i] := text + i.toString();"])
def test_text_in_a_local_sequence_counts(keep):
    variables = f'string text := "{"x" * 10_000}"; sequence<string> own; own.setSize(400);'
    [failure] = failures(run(monitor(variables + loop(300, keep)), lines="", setup=ROOMY))
    assert "more than 2 MB in all" in failure.text


def test_an_idle_rule_does_not_pay_for_being_measured():
    fill = loop(500, 'kept.append("x" + i.toString()); ')
    table = monitor(
        f"on wait(0.1) {{ {fill} kept.setSize(25000); }} on E() {{}}", "sequence<string> kept;", "table"
    )
    churn = monitor(f'string s := "{"x" * 20_000}"; on all wait(0.002) {{ string own := s + "y"; }}')
    assert failures(run(table, churn, lines="", setup=Setup(steps_per_second=70_000, memory_mb=2))) == []


def test_one_event_can_spawn_all_the_instances_allowed():
    rule = monitor(loop(99_000, "spawn idle();"), "action idle() { on E() {} }")
    assert failures(run(rule, lines="", setup=Setup())) == []


def test_a_rule_pays_for_the_windows_that_its_events_enter():
    def flow(windows):
        copy = '[E]\nfields = { k = "string", n = "integer" }\n[copy]\nfrom = "R"\nthen = "emit E(k, n)"\n'
        return Source("hog.toml", copy + windows.replace('"R"', '"E"'))

    setup = Setup(steps_per_second=80_000)
    assert failures(run(flow(""), setup=setup)) == []
    assert [failure.stopped for failure in failures(run(flow(WINDOWS), setup=setup))] == [True]
