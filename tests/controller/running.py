"""Talking to a `keyrig run` process."""

from keyrig.rules.languages.loading import SHIPPED_RULE

# With a long window, a busy machine cannot make these presses late.
PATIENT_RULE = SHIPPED_RULE.read_text().replace('"1s"', '"1h"')


def hear(systemd, start):
    while not (message := systemd.recv(4096).decode()).startswith(start):
        pass
    return message


def type_in(rig, words):
    rig.stdin.write(words)
    rig.stdin.flush()
