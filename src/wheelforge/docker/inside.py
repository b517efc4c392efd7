"""What the container runs. It answers on standard output, one JSON value a line."""

import json
import sys
import threading
from pathlib import Path

from wheelforge import host
from wheelforge.docker import parcel
from wheelforge.execute import Executor, Outcome
from wheelforge.fetch import apt
from wheelforge.settings import Settings

_LOCK = threading.Lock()


def _send(value: object) -> None:
    with _LOCK:
        print(json.dumps(value), flush=True)


def _run(folder: Path) -> None:
    goals, values, megabytes_per_job = parcel.unpack(folder)
    settings, outcome = Settings(**values), Outcome()
    outcome.jobs = settings.jobs or host.default_jobs(megabytes_per_job)
    Executor(settings, outcome.jobs, lambda event: _send(vars(event)), outcome).run(goals)
    _send(outcome.as_json())


if __name__ == "__main__":
    if sys.argv[1] == "mirrors":
        _send(apt.all_mirrors())
    else:
        _run(Path(sys.argv[2]))
