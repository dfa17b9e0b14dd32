"""Runs in the guest, as root: takes shell commands from the second serial port, and answers each."""

import json
import os
import subprocess
import tty

port = os.open("/dev/ttyS1", os.O_RDWR | os.O_NOCTTY)
tty.setraw(port)
with open(port, "rb") as requests, open(os.dup(port), "wb") as replies:
    replies.write(b'"ready"\n')
    replies.flush()
    for request in requests:
        done = subprocess.run(
            ["bash", "-euc", json.loads(request)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8"},
            encoding="utf-8",
            errors="replace",
        )
        replies.write(json.dumps([done.returncode, done.stdout]).encode() + b"\n")
        replies.flush()
