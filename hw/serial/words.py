"""What a sketch's words say about its last reading. Words that are in neither list are a remark."""

import re

_FAILURE = re.compile(
    r"""(?<![a-z])(?<!no\ )(?:
        fail | err(?:ors?|no)?(?![a-z]) | fault | exception | traceback | panic | abort | invalid | illegal
        | time(?:d\ |-)?out | disconnect | unplug | unable | unavailable | missing | mismatch | bad\ | lost\b
        | could\ ?n[o']?t | can\ ?n?[o']t\b | did\ ?n[o']?t | out\ of\ range | overflow | check\ (?:\w+\ )?wir
        | not\ (?:found|connected|respond|ready|valid|available|working|present|ok)
        | no\ (?:\S+\ )?(?:response|reply|answer|ack|echo|fix|signal|sensor|device|probe)
        | (?:sensor|device|probe|chip|module)\W+(?:is\ )?not\ detected
        | retry | restart | reboot | resetting | brownout | oserror | runtimeerror
        | checksum(?!\W*(?:ok|good|valid|passed)\b)
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_ESP_ERROR = re.compile(r"(?:\x1b\S*m)?E \([\d:\ud800-\udbff]+\) \S+:")
_PROGRESS = re.compile(
    r"""\b(?:ok|done|success(?:ful(?:ly)?)?|complete)[.!]*$ | (?:\.\.\.|…|:)$
    | ^[-=]{2}.*[-=]{2}$ | ^(?:[^\w?\ud800-\udbff]|_)*$""",
    re.IGNORECASE | re.VERBOSE,
)
_NO_PROGRESS = re.compile(r"\b(?:not?|waiting)\b|n't\b", re.IGNORECASE)
_ALL_CLEAR = re.compile(r"ok|false|no|off", re.IGNORECASE)


def reports_failure(text: str) -> bool:
    return _FAILURE.search(text) is not None or _ESP_ERROR.match(text) is not None


def reports_progress(text: str) -> bool:
    """Such as `Asking the probes...OK`, a heading, or a rule of dashes. But not `Probe not answering...`."""
    return _PROGRESS.search(text.strip()) is not None and not _NO_PROGRESS.search(text)


def gives_all_clear(text: str) -> bool:
    """As the value of a label such as `Fault`."""
    return _ALL_CLEAR.fullmatch(text) is not None


def has_words(text: str, words: str) -> bool:
    """Whether they follow one another in the text. Case, punctuation and numbers do not count."""
    return _words_of(words) in _words_of(text)


def _words_of(text: str) -> str:
    return " ".join(["", *re.findall(r"[^\W\d_]+", text.casefold()), ""])
