"""Runs under QEMU, on the target's Python (3.8 or later). Imports what a file lists, and answers in it."""

import importlib
import importlib.util
import json
import os
import sys
from pathlib import Path


def main(file: Path) -> None:
    runs, not_run = [], []
    for name in json.loads(file.read_bytes()):
        try:
            importlib.import_module(name)
            runs.append({"model": f"import {name}"})
        except ModuleNotFoundError as error:
            # A part of the wheel may be for users who have another package, which it does not require.
            if not error.name or importlib.util.find_spec(error.name.partition(".")[0]):
                raise
            reason = f"it needs {error.name}, which the project does not require"
            not_run.append({"model": f"import {name}", "reason": reason})
    glibc = str(os.confstr("CS_GNU_LIBC_VERSION")).split()[-1]
    system = {"python": sys.version.split()[0], "glibc": glibc}
    file.write_text(json.dumps({"system": system, "runs": runs, "not_run": not_run}), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
