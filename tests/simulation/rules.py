"""The two-key rule in each language, plain and with a guard: no order unless the oven is known to be cool."""

from keyrig.rules.errors import Source
from keyrig.rules.languages.loading import SHIPPED_RULE

FLOW = SHIPPED_RULE.read_text()
MONITOR = SHIPPED_RULE.with_suffix(".mon").read_text()
# It cannot use up presses, so each press that finds the other two orders.
ON_WHEN_THEN = """
    STREAM key_a WINDOW 1 SECONDS
    STREAM key_b WINDOW 1 SECONDS
    STREAM fire WINDOW 1 SECONDS
    ON key_a, key_b, fire WHEN key_a.COUNT() > 0 AND key_b.COUNT() > 0 AND fire.COUNT() > 0 THEN ORDER, LED
"""

PLAIN = {"toml": FLOW, "epl": ON_WHEN_THEN, "mon": MONITOR}
GUARDED = {
    "toml": FLOW + '[oven]\nfrom = "Oven"\nlast = 1\n[hot]\nblackout = { unless = "oven.celsius <= 40" }\n',
    "epl": ON_WHEN_THEN.replace(" THEN", " AND Oven.celsius <= 40 THEN"),
    "mon": MONITOR.replace(
        "action onload() {",
        "boolean cool; action onload() { on all Oven() as o { cool := o.celsius <= 40.0; }",
    ).replace("action press(string input) {", "action press(string input) { if not cool { return; }"),
}
LANGUAGES = tuple(PLAIN)


def rule_in(language, is_guarded):
    return Source(f"two_key.{language}", (GUARDED if is_guarded else PLAIN)[language])
