"""Fails unless the extensions that get imported are the sanitized ones, or a pass would mean nothing."""

import sys
from pathlib import Path

from keyrig.hw import _capture
from keyrig.rules import _core, _lines

for extension in (_core, _lines, _capture):
    code = Path(extension.__file__).read_bytes()
    if b"__asan_report" not in code or b"__ubsan_handle" not in code:
        sys.exit(f"{extension.__file__} was built without the sanitizers")
