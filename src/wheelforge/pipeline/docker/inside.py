"""What the container runs, and how it is handed its steps. It answers with one JSON value a line."""

import json
import pickle
import sys
import threading
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from wheelforge._util.files import copy_files
from wheelforge.engine import host
from wheelforge.engine.context import Context, Outcome
from wheelforge.engine.execute import execute
from wheelforge.inputs.fetch import apt
from wheelforge.settings import Settings

_LOCK = threading.Lock()


@dataclass
class Ending(Outcome):
    """The container's last message."""

    failures: list[tuple[str, str, str | None]] = field(default_factory=list)  # step, cause, log's name


def pack(value: object, folder: Path) -> None:
    names: dict[Path, str] = {}

    class Packer(pickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return names.setdefault(value, f"{len(names)}/{value.name}") if isinstance(value, Path) else None

    folder.mkdir()
    with (folder / "steps.pickle").open("wb") as stream:
        Packer(stream, protocol=5).dump(value)
    for number, path in enumerate(names):
        copy_files(path, folder / str(number))


def unpack(folder: Path) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> Path:
            return folder / name

    with (folder / "steps.pickle").open("rb") as stream:
        return Unpacker(stream).load()


def _send(value: object) -> None:
    with _LOCK:
        print(json.dumps(value), flush=True)


def _run(folder: Path) -> None:
    goals, values, megabytes_per_job = unpack(folder)
    context = Context.of(Settings(**values), lambda event: _send(vars(event)))
    jobs = context.outcome.jobs = context.settings.jobs or host.job_count(megabytes_per_job)
    failures = execute(goals, context, jobs)
    told = [(each.step, each.cause, each.log.name if each.log else None) for each in failures]
    _send(vars(Ending(**vars(context.outcome), failures=told)))


def main() -> None:
    if sys.argv[1] == "mirrors":
        _send(apt.mirrors())
    else:
        _run(Path(sys.argv[2]))
