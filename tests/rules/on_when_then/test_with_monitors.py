from keyrig import Engine
from keyrig.rules.errors import Source
from keyrig.rules.records import Print


def printed(monitors, rules):
    engine = Engine(Source("m.mon", monitors), Source("r.epl", rules))
    engine.press("fire")
    return [record.text for record in engine.records if isinstance(record, Print)]


def test_a_rule_reads_a_monitors_event_on_any_channel():
    monitors = """
        package com.example;
        event Spot { integer x; }
        event Alert { Spot spot; sequence<integer> counts; dictionary<integer, float> levels; }
        monitor M { action onload() { on all fire() { send Alert(Spot(7), [1, 2], {1: 0.5}) to "yard"; } } }
    """
    rules = """
        STREAM com.example.Alert WINDOW ALL
        WHEN com.example.Alert.spot.x = 7
        THEN PRINT(Alert.counts, Alert.levels[1], Alert.levels[2], Alert.COUNT())
    """
    assert printed(monitors, rules) == ["[1,2] 0.5 null 1"]


def test_a_monitor_hears_a_stream_that_has_a_namespace():
    monitors = "monitor M { action onload() { on all League.Player(Hits > 2) as p { print p.Name; } } }"
    rules = """
        STREAM League:Player (Name string, Hits integer)
        ON fire THEN League:Player.INSERT('Ada', 3), League:Player.INSERT('Bo', 2)
    """
    assert printed(monitors, rules) == ["Ada"]


def test_a_monitor_cannot_change_the_event_that_a_rule_sees():
    monitors = """
        event Row { sequence<integer> items; }
        monitor M { action onload() {
            on all fire() { route Row([1]); }
            on all Row() as row { row.items.append(2); }
        } }
    """
    assert printed(monitors, "ON Row THEN PRINT(Row.items)") == ["[1]"]


def test_a_cycle_through_both_languages_ends_and_other_rules_go_on():
    monitors = "monitor M { action onload() { on all Ping() { route Pong(); } } }"
    rules = "STREAM Ping () STREAM Pong () ON fire, Pong THEN Ping.INSERT() ON key_a THEN PRINT('still here')"
    engine = Engine(Source("m.mon", monitors), Source("r.epl", rules))
    engine.press("fire")
    engine.press("key_a")
    failure, after = engine.records
    assert "a cycle" in failure.text
    assert after.text == "still here"
