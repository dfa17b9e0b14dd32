"""`keyrig replay --html` and `keyrig replay --panel`."""

import asyncio
import io
import os
import signal
import socket
import sys
from argparse import Namespace
from pathlib import Path

from keyrig import config
from keyrig.panel import address
from keyrig.panel.film import MAX_REEL_BYTES, Cue, Options, Reel, shoot
from keyrig.panel.page import page
from keyrig.panel.shelf import OneFile, Shelf
from keyrig.rules.durations import format_seconds
from keyrig.rules.errors import InputError, printable
from keyrig.rules.program import Program
from keyrig.rules.reading.replay import Replay

MAX_PAGE_STEPS = 20_000


def show(arguments: Namespace, replay: Replay, program: Program) -> int:
    chosen = "--panel" if arguments.panel else "--html"
    others = {
        "--html": arguments.panel and arguments.html is not None,
        "--count": arguments.count,
        "--orders": arguments.orders,
        "--workers": arguments.workers != 1,
        "--format": arguments.format != "text",
    }
    for option, is_given in others.items():
        if is_given:
            raise InputError(f"{chosen} and {option} do not go together", hint="Replay once for each.")
    leds = config.load(arguments.config).leds if arguments.config else {}
    options = Options(arguments.explain, arguments.until, {name: led.time_ns for name, led in leds.items()})
    if arguments.panel:
        return _serve(arguments.port, replay, program, options)
    return _write_page(arguments.html, replay, program, options)


def _write_page(path: str, replay: Replay, program: Program, options: Options) -> int:
    if not path.lower().endswith((".html", ".htm")):
        # A slip in the order of the arguments must not overwrite a recording or a rule.
        raise InputError(f"--html {path}: this is the page to write", hint="End its name in .html.")
    reel = _sound(shoot(replay, program, options, Cue(steps=MAX_PAGE_STEPS)))
    if reel.next is not None:
        raise InputError(
            f"{replay.name}: too long for one page, which holds {MAX_PAGE_STEPS:,} steps "
            f"and {MAX_REEL_BYTES // 1_000_000} MB",
            hint=f"It is full at {format_seconds(reel.last_ns)} s. "
            "End it before that with --until, or step through all of it with --panel.",
        )
    Path(path).write_bytes(page(reel))
    _say(f"Wrote {path}")
    if reel.failed:
        _say("keyrig: a rule went wrong while running; the page says where")
    return int(reel.failed)


def _serve(port: int | None, replay: Replay, program: Program, options: Options) -> int:
    if not os.path.isfile(replay.name):
        raise InputError(
            f"{replay.name}: --panel reads its file again to step back, and this is no file",
            hint="Save the events in a file first.",
        )

    def shoot_reel(cue: Cue) -> Reel:
        with io.FileIO(replay.name) as file:
            again = Replay(file, replay.name, replay.evt)
            return shoot(again, program, options, cue)

    with address.listen(port) as listener:
        title = _sound(shoot(replay, program, options, Cue())).rig["title"]
        asyncio.run(_until_stopped(OneFile(title, shoot_reel), listener))
    return 0


async def _until_stopped(shelf: Shelf, listener: socket.socket) -> None:

    from keyrig.panel.server import Server

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    runner = await Server(shelf).start(listener)
    _say(f"Panel: {address.url_of(listener)}")
    _say("Ctrl-C stops.")
    await stop.wait()
    await runner.cleanup()


def _sound(reel: Reel) -> Reel:
    for note in reel.notes:
        _say(f"keyrig: {note}")
    if reel.error:
        raise InputError(reel.error)
    return reel


def _say(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
