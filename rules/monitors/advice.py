"""Explains the syntax errors that people really make, and names constructs that are left out."""

import re

from keyrig.rules.errors import InputError, Place
from keyrig.rules.monitors.unsupported import refuse

# These are looked for in the text up to and including the word that the parser stopped at.
_CONSTRUCTS = re.compile(
    r"\b(action|optional)\s*<|<\s*(any)\s*>|\b(import)\s*\"|\b(ifpresent|switch)\b"
    r"|(?:^|[;}])\s*(persistent|aggregate|bounded|unbounded|query)\b"
)
_SLIPS = [
    (r"==$", "'==' is not an operator", "Compare with a single '='."),
    (r"&&?$", "'&&' is not an operator", "Write 'and'."),
    (r"\|\|?$", "'||' is not an operator", "Write 'or'."),
    (r"!$", "'!' is not an operator", "Write 'not'."),
    (r"\w\s*(\+\+?|--?|[-+*/]=);?$", "there is no shorthand for changing a variable", "Write x := x + 1;"),
    (r"'$", "a string needs double quotes", 'Write it as "text".'),
    (r"/\*$", "this comment is never closed", "End it with */."),
    (r"@$", "annotations are not supported", "Remove the annotation."),
    (r"\bfor\s*\($", "there is no counting 'for'", "Write `for x in sequence { ... }`, or use while."),
]


def advise(found: str, expected: set[str], place: Place) -> InputError | None:
    line = place.source.text.split("\n")[place.line - 1]
    end = place.column - 1 + len(found)
    so_far = re.sub(r'"(?:[^"\\]|\\.)*"', '""', line[:end])[-200:]
    if construct := _CONSTRUCTS.search(so_far):
        return refuse(construct[construct.lastindex or 0], place)
    if re.search(r"\b[0-9][0-9.]*d$", so_far):
        return refuse("decimal", place)
    if found in ("+", "-", "*", "/") and line[end : end + 1] in (found, "=", "*"):
        so_far += line[end]
    elif found in ("+", "-"):
        return None
    for pattern, message, hint in _SLIPS:
        if re.search(pattern, so_far):
            return InputError(message, place, hint)
    if not found and {"RBRACE", "SEMICOLON"} <= expected:
        return InputError("did not expect the end of the file here", place, "Is a '}' missing before it?")
    if "SELECT" in expected and (not found or found.isalpha() or found in ("{", ":", ";")):
        hint = "The order is: from, its window, join, where, group by, having, select."
        return InputError("this query needs 'select' or another clause here", place, hint)
    if found == "=" and "_ASSIGN" in expected:
        return InputError("'=' only compares", place, "Assign with ':='.")
    if "THEN" in expected or (expected == {"LBRACE"} and found):
        return InputError("a block must follow here", place, "Put the statements between { and }.")
    return None
