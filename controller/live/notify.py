"""Tells systemd how the service is, by the sd_notify protocol. Outside systemd it does nothing."""

import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress

from keyrig.rules.errors import printable
from keyrig.rules.plan.durations import SECOND_NS


class Notifier:
    def __init__(self, environment: Mapping[str, str]) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        watched = environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
        limit_us = int(environment.get("WATCHDOG_USEC", 0)) if watched else 0
        self._feed_every_ns = min(limit_us * 1000 // 4, SECOND_NS)
        self._fed_ns: int | None = None
        self._status = ""

    def ready(self) -> None:
        self._send("READY=1")

    def reloading(self) -> None:
        self._send(f"RELOADING=1\nMONOTONIC_USEC={time.monotonic_ns() // 1000}")

    def stopping(self) -> None:
        self._send("STOPPING=1")

    def status(self, text: str) -> None:
        if text != self._status:
            self._status = text
            self._send(f"STATUS={printable(text)}")

    def progress(self, judged_ns: int) -> None:
        """Feed the watchdog, but only as the time up to which all events have been judged moves on."""
        if self._feed_every_ns and (self._fed_ns is None or judged_ns >= self._fed_ns + self._feed_every_ns):
            self._fed_ns = judged_ns
            self._send("WATCHDOG=1")

    def next_due_ns(self) -> int | None:
        return None if self._fed_ns is None else self._fed_ns + self._feed_every_ns

    def _send(self, message: str) -> None:
        if self._address:
            # If systemd is not listening there is nobody to tell, and the rig is better off running.
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.settimeout(0.1)
                sender.sendto(message.encode(), self._address)
