"""Time a command and all its children."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Measurement:
    wall: float
    cpu: float
    peak_megabytes: int  # of the largest single process
    output: str


def measure(command: Sequence[str | Path], env: Mapping[str, str] | None = None) -> Measurement:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.monotonic()
        child = subprocess.Popen(command, stdout=output, stderr=errors, env={**os.environ, **(env or {})})
        _, status, usage = os.wait4(child.pid, 0)
        wall = time.monotonic() - started
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{command} failed:\n{errors.read()[-4000:]}")
        return Measurement(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, output.read())
