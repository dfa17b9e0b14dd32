"""The pytest plugin. pytest loads it in every project that has keyrig installed, so it imports no more."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from keyrig.testing.virtual_rig import VirtualRig


@pytest.fixture
def virtual_rig(tmp_path: Path) -> Iterator[Callable[..., "VirtualRig"]]:
    """Call it with rule files, or none for the two-key rule, to get a rig on mock pins and a virtual clock.

    Each rig has its own folder under `tmp_path`, and is stopped when the test ends.
    """
    from keyrig.testing.virtual_rig import VirtualRig

    numbers = count(1)
    with ExitStack() as rigs:

        def start(*rules: Any, **options: Any) -> VirtualRig:
            number = next(numbers)
            folder = tmp_path if number == 1 else tmp_path / f"rig{number}"
            return rigs.enter_context(VirtualRig(folder, *rules, **options))

        yield start
