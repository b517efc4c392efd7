"""Put finished files and their records into the output folder."""

import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from wheelforge._util.files import replacing, sha256_of
from wheelforge.engine.cache import Cache
from wheelforge.errors import WheelforgeError, cannot
from wheelforge.pipeline.planning import Goal, Planned
from wheelforge.pipeline.record import SUFFIX, make_record
from wheelforge.verify.results import Audited

_OTHER = "Give another folder with --out."


@dataclass(frozen=True)
class Artifact:
    path: Path
    record: Path
    sha256: str
    arch: str  # "any" for an sdist
    python: str | None  # None for an archive or an sdist
    platform: str
    proof: Literal["passed", "not run"]
    proof_details: dict[str, Any]  # as in the record
    system_numpy: bool = True  # likewise


def prepare(out: Path) -> None:
    """Find out before the build, not after it, whether files can go there."""
    with cannot(f"write to {out}", _OTHER):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()


def discard_if_damaged(goal: Goal, cache: Cache) -> None:
    """Have the audit and the proof run again unless the cache holds the very bytes that they passed."""
    for step in goal.steps:
        if not cache.has(step.key):
            continue
        with cache.lock(step.key):
            try:
                facts = cache.facts(goal.audit.key, Audited, seen_by=step.key)
                if sha256_of(cache.files(goal.audit.key) / facts.file) == facts.sha256:
                    continue
            except (FileNotFoundError, ValueError, KeyError, TypeError):
                pass
            cache.discard(step.key)


def deliver(planned: Planned, goal: Goal, cache: Cache, out: Path) -> Artifact:
    record = make_record(planned, goal, cache)
    path, record_path = out / record.file, out / (record.file + SUFFIX)
    # Both are written before either is renamed, so that a full disk leaves no record without its file.
    writing = cannot(f"write to {out}", _OTHER, WheelforgeError)
    with writing, replacing(path) as new_file, replacing(record_path) as new_record:
        shutil.copyfile(cache.files(goal.audit.key) / path.name, new_file)
        new_record.write_bytes(record.to_json())
    proof: Literal["passed", "not run"] = "passed" if record.proof.runs else "not run"
    details = record.proof.model_dump(exclude={"status"}, exclude_unset=True)
    platform = record.audit.platform
    return Artifact(
        path,
        record_path,
        record.sha256,
        goal.arch,
        goal.python,
        platform,
        proof,
        details,
        record.system_numpy,
    )
