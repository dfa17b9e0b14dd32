#!/bin/sh
# Usage: prerequisites.sh PYTHON [EXTRA...]
# Names all that a build would lack, before it starts. In shell, since Python may be what is missing.

python=$1
shift
problems='' packages=''

# Usage: lacks WHAT [DEBIAN'S PACKAGE]
lacks() {
    problems="$problems  - $1
"
    packages="$packages${2:+ $2}"
}

has() { command -v "$1" >/dev/null; }
python_runs() { "$python" -c "$1" >/dev/null 2>&1; }

if ! has "$python"; then
    lacks "Python 3.11 or later: there is no \`$python\`" 'python3-dev python3-venv'
elif ! python_runs 'import sys; sys.exit(sys.version_info < (3, 11))'; then
    lacks "Python 3.11 or later: \`$python\` is $("$python" --version 2>&1).
    Raspberry Pi OS has it from Bookworm on. If you have a newer one, name it: make PYTHON=python3.11"
else
    # Debian's python3-dev and python3-venv serve only its default Python.
    name=$(basename "$python")
    case $name in python3.*) ;; *) name=python3 ;; esac
    python_runs 'import ensurepip, venv' || lacks "Python's venv and ensurepip modules" "$name-venv"
    python_runs 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")' ||
        lacks "Python's headers (Python.h)" "$name-dev"
    compiler=${CC:-$("$python" -c 'import sysconfig; print(sysconfig.get_config_var("CC"))')}
fi

compiler=${compiler:-${CC:-cc}}
if ! has "${compiler%% *}"; then
    lacks "a C compiler: there is no \`${compiler%% *}\`" build-essential
elif ! echo '#include <stdlib.h>' | $compiler -E - >/dev/null 2>&1; then
    lacks "the C library's headers (stdlib.h)" build-essential
fi

case " $* " in
*[\ -]lgpio\ *)
    # lgpio has wheels only up to Python 3.12, and only for 64-bit systems.
    python_runs 'import sys; sys.exit(sys.version_info >= (3, 13) or sys.maxsize < 2**32)' ||
        has swig || lacks 'swig, to compile lgpio' swig
    ;;
esac

[ -n "$problems" ] || exit 0
printf 'keyrig cannot be built, since this machine lacks:\n%s' "$problems" >&2
[ -z "$packages" ] || printf 'On Raspberry Pi OS or Debian, run: sudo apt install%s\n' "$packages" >&2
exit 1
