"""What a sketch's words say about its last reading. Words that are in neither list are a remark."""

import re

_FAILURE = re.compile(
    r"""(?<![a-z])(?<!no\ )(?:
        fail | err(?:ors?|no)?(?![a-z]) | fault | exception | traceback | panic | abort | invalid | illegal
        | time(?:d\ |-)?out | disconnect | unplug | unable | unavailable | missing | mismatch | bad\ | lost\b
        | could\ ?n[o']?t | can\ ?n?[o']t\b | did\ ?n[o']?t | out\ of\ range | overflow | check\ (?:\w+\ )?wir
        | not\ (?:found|detected|connected|respond|ready|valid|available|working|present|ok)
        | no\ (?:\S+\ )?(?:response|reply|answer|ack|echo|fix|signal|sensor|device|probe)
        | retry | restart | reboot | resetting | brownout | oserror | runtimeerror | checksum
    )""",
    re.IGNORECASE | re.VERBOSE,
)
_PROGRESS = re.compile(
    r"""\b(?:ok|done|success(?:ful(?:ly)?)?|complete)[.!]*$ | (?:\.\.\.|…|:)$
    | ^(?:reading|requesting|asking|measuring|sampling|sending|polling|sleeping)\b
    | ^(?:[-=*\#_]{2}).*[-=*\#_]{2}$ | ^(?:[^\w\ud800-\udbff]|_)*$""",
    re.IGNORECASE | re.VERBOSE,
)


def reports_failure(text: str) -> bool:
    return _FAILURE.search(text) is not None


def reports_progress(text: str) -> bool:
    """Such as `Asking the probes...OK`, a heading, or a rule of dashes."""
    return _PROGRESS.search(text.strip()) is not None
