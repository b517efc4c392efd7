"""What the container runs. It answers on standard output, one JSON value a line."""

import json
import sys
import threading
from pathlib import Path

from wheelforge.engine.context import Context
from wheelforge.inputs.fetch import apt
from wheelforge.pipeline.docker import pickling
from wheelforge.pipeline.runners import LocalRunner
from wheelforge.settings import Settings

_LOCK = threading.Lock()


def _send(value: object) -> None:
    with _LOCK:
        print(json.dumps(value), flush=True)


def _run(folder: Path) -> None:
    goals, values, megabytes_per_job = pickling.unpack(folder)
    context = Context.of(Settings(**values), lambda event: _send(vars(event)))
    failures = LocalRunner(context).run(goals, megabytes_per_job)
    told = [(each.step, each.cause, each.log.name if each.log else None) for each in failures]
    _send(vars(pickling.Ending(**vars(context.outcome), failures=told)))


if __name__ == "__main__":
    if sys.argv[1] == "mirrors":
        _send(apt.all_mirrors())
    else:
        _run(Path(sys.argv[2]))
