"""Runs under QEMU, on Python 3.7 or later: `importing.py FILE`. It answers in that list of modules."""

from __future__ import annotations

import json
import os
import platform
import signal
import sys
import traceback
from importlib import import_module
from pathlib import Path

_SECONDS = 900  # for one import


def is_loaded(name: str) -> bool:
    """Whether a compiled module's file is in use. Its package may have loaded it under another name."""
    return f"/site-packages/{name.replace('.', '/')}." in Path("/proc/self/maps").read_text(errors="replace")


def attempt(name: str) -> dict[str, object] | None:
    print(f"import {name}", flush=True)  # so that a crash has a name
    signal.alarm(_SECONDS)
    try:
        import_module(name)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        return {"message": f"{type(error).__name__}: {error}", "missing": missing}
    return None


if __name__ == "__main__":
    file = Path(sys.argv.pop())
    failures = {name: None if is_loaded(name) else attempt(name) for name in json.loads(file.read_bytes())}
    failures = {
        name: failure and attempt(name) for name, failure in failures.items()
    }  # some need others first
    system = dict([("python", platform.python_version()), platform.libc_ver()])
    file.write_text(json.dumps({"system": system, "failures": failures}), encoding="utf-8")
    os._exit(0)  # some runtimes crash or hang as they are torn down
