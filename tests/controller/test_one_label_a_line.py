"""A sketch that prints each reading on a line of its own, under a guard in each language."""

import pytest

from keyrig.rules.errors import InputError, Source
from keyrig.testing.virtual_rig import VirtualRig

FEED = '[feeds.room]\nport = "/p"\nevent = "Room"\n'
BOTH = 'fields = { temperature = "float", humidity = "float" }\nkeep = ["temperature", "humidity"]\n'
FEEDS = {
    "kept by default": 'fields = { temperature = "float", humidity = "float" }',
    "kept": BOTH,
    "kept, by pattern": BOTH + r"pattern = 'Temperature: (?P<temperature>\S+)|Humidity: (?P<humidity>\S+)'",
    "the only field": 'fields = { temperature = "float" }',
}
GUARDS = {
    "toml": """
        [room]
        from = "Room"
        last = 1
        [too_hot]
        blackout = { unless = "room.temperature <= 40" }
        [launch]
        from = "fire"
        then = "order"
        """,
    "mon": """
        monitor Guard {
            boolean cool;
            action onload {
                on all Room() as room { cool := room.temperature <= 40.0; }
                on all fire() { if cool then { keyrig.order("fire"); } }
            }
        }""",
    "epl": "ON fire WHEN Room.temperature <= 40 THEN ORDER",
}


@pytest.fixture
def start(tmp_path):
    def start(feed, language="toml"):
        (tmp_path / "rig.toml").write_text(FEED + feed)
        return VirtualRig(
            tmp_path, Source(f"guard.{language}", GUARDS[language]), config=tmp_path / "rig.toml"
        )

    return start


def fires_after(rig, *lines):
    before = len(rig.orders)
    rig.serial("room", *lines)
    rig.press("fire")
    return len(rig.orders) > before


@pytest.mark.parametrize("language", GUARDS)
@pytest.mark.parametrize("feed", FEEDS)
def test_the_guard_follows_the_temperature_and_ignores_the_other_lines(start, feed, language):
    with start(FEEDS[feed], language) as rig:
        assert not fires_after(rig, "Humidity: 45%")
        for temperature, allowed in ("23", True), ("41", False), ("40", True), ("nan", False):
            assert fires_after(rig, f"Temperature: {temperature}") == allowed
            assert fires_after(rig, "Humidity: 45%") == allowed


@pytest.mark.parametrize("language", GUARDS)
@pytest.mark.parametrize("feed", FEEDS)
@pytest.mark.parametrize("bad", [b"Temperature: 55.0\xb0C", b"\xf8\x80", "Failed to read the probe!"])
def test_no_guard_passes_after_a_bad_line(start, feed, language, bad):
    with start(FEEDS[feed], language) as rig:
        for _ in range(3):  # well within the second in which losses used to be told only once
            assert fires_after(rig, "Temperature: 22.5")
            assert not fires_after(rig, bad)


@pytest.mark.parametrize("language", ["toml", "epl"])
def test_no_guard_on_a_whole_number_passes_after_a_bad_line(start, language):
    with start('fields = { temperature = "integer" }', language) as rig:
        assert fires_after(rig, "22") and not fires_after(rig, b"\xff") and fires_after(rig, "23")


def test_the_log_gives_the_config_line_for_an_ambiguous_field_and_is_not_flooded_by_losses(start):
    with start('fields = { temperature = "float" }') as rig:
        rig.serial("room", *["Temperature: 40,9", b"\xff"] * 50)
        rig.advance(2)
        said = [notice for notice in rig.notices if "is up" not in notice]
        assert 'In [feeds.room], write comma = "decimal"' in said[0]
        assert [notice.split(":")[0] for notice in said[1:]] == [
            *("feed room lost lines (1)", "feed room lost lines (49)")
        ]


@pytest.mark.parametrize(("age_s", "allowed"), [(4.999999999, True), (5, False)])
def test_a_kept_value_lasts_as_long_as_a_feed_may_be_silent(start, age_s, allowed):
    with start(BOTH) as rig:
        rig.serial("room", "Temperature: 23")
        rig.advance(3)
        rig.serial("room", "Humidity: 45%")
        rig.advance_to(age_s)
        assert fires_after(rig, "Humidity: 45%") == allowed


def test_a_kept_value_does_not_outlast_a_lost_line_or_a_replug(start):
    with start(BOTH) as rig:
        assert not fires_after(rig, "Temperature: 23", b"Temperature: 4\xff", "Humidity: 45%")
        assert fires_after(rig, "Temperature: 23")
        rig.boards["room"].unplug()
        rig.await_feed("room", lambda feed: feed.state == "down")
        rig.boards["room"].plug()
        rig.connect("room")
        assert not fires_after(rig, "Humidity: 45%")


@pytest.mark.parametrize(("name", "cause"), [("id", "kept field 'id'"), ("other", "choose from id")])
def test_only_a_field_that_is_no_string_can_be_kept(start, name, cause):
    with pytest.raises(InputError, match=rf"rig.toml:5:.*{cause}"):
        start(f'fields.id = "string"\nkeep = ["{name}"]')
