"""The rig's wiring and folders, with every default filled in. Cheap to import: replay uses it too."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from keyrig import places
from keyrig.hw.specs import FeedSpec, GpioSpec, Pull
from keyrig.rules.catalog import DEFAULT_DEBOUNCE_NS, FeedSetup, Setup
from keyrig.rules.durations import SECOND_NS
from keyrig.rules.errors import InputError

DEFAULT_LED_NS = 2 * SECOND_NS
DEFAULT_RECORDINGS_MB = 64
MEGABYTE = 1_000_000
MAX_WORKERS = 64


class Input(Struct, frozen=True):
    pin: int
    pull: Pull = "up"
    active_low: bool = True
    debounce_ns: int = DEFAULT_DEBOUNCE_NS


class Led(Struct, frozen=True):
    pin: int
    active_low: bool = False
    time_ns: int = DEFAULT_LED_NS


class Config(Struct, frozen=True):
    path: Path | None
    rules: list[Path]
    gpio: GpioSpec
    inputs: dict[str, Input]
    leds: dict[str, Led]  # the first is the order LED
    feeds: dict[str, FeedSpec]
    orders: Path
    recordings: Path
    status_socket: Path
    recordings_limit: int  # bytes
    stated: frozenset[str] = frozenset()  # which of the three paths were chosen, not left to the default
    workers: int = 1

    @property
    def setup(self) -> Setup:
        return Setup(
            {name: spec.debounce_ns for name, spec in self.inputs.items()},
            tuple(self.leds),
            {
                name: FeedSetup(feed.event, dict(feed.fields), feed.channel, loss_ends_reading=True)
                for name, feed in self.feeds.items()
            },
        )

    def wiring(self) -> tuple[object, ...]:
        return self.gpio, self.inputs, self.leds, self.feeds

    def with_workers(self, workers: int | None) -> "Config":
        """None leaves the number as it is."""
        return self if workers is None else replace(self, workers=check_workers(workers))

    def overridden(self, **paths: str | Path | None) -> "Config":
        """With other `orders`, `recordings` or `status_socket`. None leaves one as it is."""
        given = {name: Path(path) for name, path in paths.items() if path is not None}
        return replace(self, stated=self.stated.union(given), **given)


def check_workers(workers: int) -> int:
    if type(workers) is not int or not 1 <= workers <= MAX_WORKERS:
        raise InputError(
            f"the number of workers must be from 1 to {MAX_WORKERS}, not {workers!r}",
            hint="More than the machine has cores gains nothing.",
        )
    return workers


def find(path: str | Path | None) -> Path | None:
    """The config that a command uses: the one named, or else the current folder's, if it has one."""
    if path is not None:
        return Path(path)
    here = Path(places.CONFIG_NAME)
    return here if here.exists() else None


def load(path: str | Path | None, *, for_service: bool = False) -> Config:
    """Read and check a config file. With None, the default wiring.

    `for_service` holds a file elsewhere to the limits of the service's own.
    """
    path = None if path is None else Path(path)
    defaults = Config(
        path=path,
        rules=[],
        gpio=GpioSpec(),
        inputs={"key_a": Input(17), "key_b": Input(27), "fire": Input(22)},
        leds={"led": Led(24)},
        feeds={},
        orders=places.orders(path),
        recordings=places.recordings(path),
        status_socket=places.status_socket(path),
        recordings_limit=DEFAULT_RECORDINGS_MB * MEGABYTE,
    )
    if path is None:
        return defaults
    from keyrig.config_file import read

    return read(path, defaults, for_service or places.is_service(path))
