"""The service's own copy of keyrig.

The service may not read home folders, where a clone usually is, and a `git pull` there must not change
it. Copying the running installation needs no network or compiler, and gives the versions the user tried.
"""

import compileall
import os
import re
import shutil
import site
import sys
import sysconfig
import venv
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path

import keyrig
import keyrig.hw
import keyrig.rules
import keyrig.systemd
from keyrig.errors import RigError

# What the unit's ProtectHome and PrivateTmp hide.
_HIDDEN = ("/home", "/root", "/run/user", "/tmp", "/var/tmp")
_DEVELOPMENT_EXTRA = re.compile(r"""extra *== *["'](test|dev|bench|browser)["']""")
_LAUNCHER = """\
#!{python} -I
import sys

from keyrig.cli import main

sys.exit(main())
"""


def check_python() -> None:
    python = Path(sys.base_prefix).resolve()
    if any(python.is_relative_to(folder) for folder in _HIDDEN):
        raise RigError(
            f"the service could not run this Python, since it may not read {python}\n"
            "Set keyrig up with the system's: make clean setup PYTHON=/usr/bin/python3"
        )


def build(folder: Path, final: Path) -> None:
    """Make a virtual environment in `folder`, which will be renamed to `final`."""
    sees_system = sys.base_prefix in site.PREFIXES
    venv.create(folder, system_site_packages=sees_system, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(folder)}))

    # An editable install lists none of its code, and keeps the parts in different places.
    for package in (keyrig, keyrig.hw, keyrig.rules, keyrig.systemd):
        source = Path(package.__path__[0])
        for file in source.rglob("*"):
            _copy(file, packages.joinpath(*package.__name__.split("."), file.relative_to(source)))
    own = metadata.distribution("keyrig")
    record = packages / f"keyrig-{own.version}.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(
        own.read_text("METADATA") or own.read_text("PKG-INFO") or "", encoding="utf-8"
    )

    for library in _libraries(own):
        # A library from apt lists no files, and needs no copy: the system's packages stay in view.
        for name in library.files or ():
            if ".." not in name.parts and not (sees_system and _from_system(library)):
                _copy(Path(str(name.locate())), packages / name)

    # The service cannot write bytecode, and would compile all of this at every start.
    compileall.compile_dir(packages, quiet=2)
    launcher = folder / "bin" / "keyrig"
    launcher.write_text(_LAUNCHER.format(python=final / "bin" / "python"), encoding="utf-8")
    launcher.chmod(0o755)


def remove_roots_bytecode() -> None:
    """Under sudo, Python leaves root's files in the user's clone, and the next `make` there would fail."""
    package = Path(keyrig.__path__[0])
    if package.stat().st_uid != 0:
        for cache in list(package.rglob("__pycache__")):
            if cache.lstat().st_uid == 0:
                shutil.rmtree(cache)
        for file in list(package.rglob("*.pyc")):
            if file.lstat().st_uid == 0:
                file.unlink()


def _libraries(own: metadata.Distribution) -> Iterator[metadata.Distribution]:
    """All that keyrig can use and that is installed."""
    waiting = [need for need in own.requires or () if not _DEVELOPMENT_EXTRA.search(need)]
    seen = {own.name}
    while waiting:
        try:
            library = metadata.distribution(re.split(r"[^\w.-]", waiting.pop())[0])
        except metadata.PackageNotFoundError:
            continue  # for another platform, or an extra that was not asked for
        if library.name not in seen:
            seen.add(library.name)
            waiting += [need for need in library.requires or () if "extra" not in need.partition(";")[2]]
            yield library


def _from_system(library: metadata.Distribution) -> bool:
    return str(library.locate_file("")) in site.getsitepackages([sys.base_prefix])


def _copy(source: Path, target: Path) -> None:
    """Follows links, and keeps the time, so that bytecode stays valid. Owner and mode are not kept."""
    if source.is_file() and not target.exists():
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
        status = source.stat()
        os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
