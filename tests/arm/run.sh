#!/bin/bash
# Usage: run.sh ARCHITECTURE COMPILER QEMU PYTHON SDIST [PYTEST ARGUMENT...]
# Cross-builds the extensions with the project's own setup.py, and runs tests on them under qemu-user.
set -euo pipefail

architecture=$1 compiler=$2 qemu=$3 python=$4 sdist=$5
shift 5

sysroot=$(tests/cached.sh tests/arm/sysroot.sh "$architecture")/root
# Debian's Python adds the host's library folder to the link, so the target's must come before it.
runtime=$(dirname "$($compiler -print-file-name=libgcc_s.so.1)")
# The sysroot's own /usr/include comes last: it is only there for pyconfig.h.
cross=(
    "CC=$compiler"
    "LDSHARED=$compiler -shared -L$runtime"
    "CFLAGS=-O2 -I$sysroot/usr/include/python3.11 -idirafter $sysroot/usr/include"
)
msgspec=$("$python" -c 'import msgspec; print(msgspec.__version__)')
libraries=$(PYTHON=$(realpath -s "$python") tests/cached.sh tests/arm/libraries.sh "$msgspec" "${cross[@]}")

target=build/$architecture
rm -rf "$target"
env "${cross[@]}" "$python" -m pip install --quiet --no-deps --no-cache-dir --target "$target" "$sdist"

export PYTHONPATH=$target:$libraries
read -ra emulated <<<"$qemu"
emulated+=(-L "$sysroot" "$sysroot/usr/bin/python3.11")
# An atomic that needs libatomic links, and fails only here, as an undefined symbol.
"${emulated[@]}" -c 'import keyrig.hw._capture, keyrig.rules._core, keyrig.rules._lines'
"${emulated[@]}" -m pytest -p no:cacheprovider "$@"
