"""A reading is the present one until a newer one, a lost line, a failure line, silence or a closed port.

Silence happens in typed timelines too. These feeds fall silent after 10 s.
"""

from tests.conformance.case import Case, monitor
from tests.conformance.guarantees.unknown import guard

COOL = guard("Oven", "{} <= 40")
LAST_OF_A_WINDOW = {
    "flow": COOL["flow"].replace("last = 1", "last = 3"),
    "on_when_then": "STREAM Oven WINDOW LAST 3  ON fire WHEN Oven.c <= 40 THEN ORDER",
    "monitor": monitor(
        """from r in all Oven() retain 3 select last(r.c) as c { cool := c <= 40; }
        on all fire() { if cool { keyrig.order("fire"); } }""",
        "boolean cool;",
    ),
}
ENDINGS = {
    "a newer reading": "3,Oven,90; 4,fire",
    "a lost line": "3,keyrig.FeedLoss,oven,1,garbage; 4,fire",
    "a failure line": "3,keyrig.FeedLoss,oven,1,failure; 4,fire",
    "a closed port": "3,keyrig.FeedDown,oven,unplugged; 4,fire; 5,keyrig.FeedUp,oven; 6,fire",
    "silence": "11.1,fire",
}
NEWS = {
    "flow": """
        [quiet]
        from = "FeedSilent"
        then = "print {feed} is quiet"
    """,
    "on_when_then": "ON FeedSilent THEN PRINT(FeedSilent.feed, 'is quiet')",
    "monitor": monitor('on all keyrig.FeedSilent() as news { print news.feed + " is quiet"; }'),
}

CASES = [
    *(
        Case(
            f"{ending} ends {what}",
            f"1,Oven,20; 2,fire; {lines}; 12,Oven,20; 13,fire",
            "2 order; 13 order",
            **rules,
        )
        for ending, lines in ENDINGS.items()
        for what, rules in (("a reading", COOL), ("the newest of a window", LAST_OF_A_WINDOW))
    ),
    Case("a reading lasts until the silence", "1,Oven,20; 10.9,fire", "10.9 order", **COOL),
    Case(
        "trouble on another feed ends nothing",
        "1,Oven,20; 1.5,Room,20; 2,keyrig.FeedDown,room,unplugged; 3,fire",
        "3 order",
        **COOL,
    ),
    Case("silence is told once", "1,Oven,31", "11 print oven is quiet", **NEWS, until="30"),
    Case(
        "silence is told again after a reading",
        "1,Oven,31; 15,Oven,31",
        "11 print oven is quiet; 25 print oven is quiet",
        **NEWS,
        until="30",
    ),
    Case("a feed that never speaks falls silent", "1,fire; 12,Oven,1", "10 print oven is quiet", **NEWS),
    Case(
        "a closed port is not silent", "1,Oven,31; 2,keyrig.FeedDown,oven,unplugged", "", **NEWS, until="30"
    ),
]
