"""Read what `build` delivered, and refuse what may not be published."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field, ValidationError

from wheelforge._util import wheel_metadata
from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Excerpt
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.pipeline import record
from wheelforge.release import index
from wheelforge.release.index import Entry, Sha256, Stored
from wheelforge.release.transfer import TransferObserver, counted

MAX_FILE_BYTES = 4 << 30  # what `download` takes
_SUFFIXES = (".whl", ".tar.gz")
_MAX_NAMED = 10


class Download(Stored):
    locations: tuple[str, ...] = Field(alias="from", min_length=1)
    sha256: Sha256
    excerpt: Excerpt | None = None


class _Inputs(Stored):
    downloads: tuple[Download, ...] = ()


class _Proof(Stored):
    status: str
    reason: str = ""


class _Audit(Stored):
    platform: str | None = None


class Record(Stored):
    """What publishing reads in a build record, beyond what goes to the index as it is."""

    file: str
    sha256: Sha256
    proof: _Proof = _Proof(status="not run")
    audit: _Audit | None = None
    tools: dict[str, dict[str, str]] = Field(default_factory=dict)
    sources: dict[str, str] = Field(default_factory=dict)
    commits: dict[str, str] = Field(default_factory=dict)
    flags: dict[str, Any] = Field(default_factory=dict)
    inputs: _Inputs = _Inputs()


@dataclass(frozen=True)
class Parcel:
    path: Path
    entry: Entry

    @property
    def record_file(self) -> Path:
        return _record_file(self.path)


def read_folders(folders: Sequence[Path], allow_unproved: bool, observer: TransferObserver) -> list[Parcel]:
    paths = [path for folder in folders for path in _delivered(folder)]
    parcels: dict[str, Parcel] = {}
    unproved = []
    for path in counted("check", paths, observer):
        facts = read_record(path)
        parcel = Parcel(path, _entry(path, facts))
        # Each job of a matrix may deliver the same sdist.
        if (first := parcels.setdefault(path.name, parcel)).entry.sha256 != facts.sha256:
            raise UsageError(f"{first.path} and {path} have one name, but differ. Remove one.")
        if facts.proof.status != "passed":
            unproved.append(f"{path}: {facts.proof.reason or facts.proof.status}")
    if unproved and not allow_unproved:
        raise WheelforgeError(
            f"Nothing was published, because the proof did not run for:{some_of(unproved)}\n"
            "Remove these files, or give --allow-unproved."
        )
    return list(parcels.values())


def some_of(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MAX_NAMED:,} more"] * (len(lines) > _MAX_NAMED)
    return "".join(f"\n  {line}" for line in [*lines[:_MAX_NAMED], *more])


def read_record(path: Path) -> Record:
    """That of the delivered file `path`."""
    file = _record_file(path)
    try:
        with file.open("rb") as stream:
            return Record.model_validate(
                index.load_json(stream.read(index.MAX_BYTES + 1), file, record.FORMAT)
            )
    except FileNotFoundError as error:
        raise UsageError(
            f"{path} has no {file.name} beside it, so nothing says what it is or that it was proved. "
            "Build it with wheelforge, or move it away."
        ) from error
    except ValueError as error:
        raise _bad_record(path, error) from error


def _delivered(folder: Path) -> list[Path]:
    try:
        # Names that start with a dot are half-written files, or what macOS adds to a copy.
        paths = sorted(
            p for p in folder.iterdir() if p.name.endswith(_SUFFIXES) and not p.name.startswith(".")
        )
    except OSError as error:
        raise UsageError(
            f"Cannot read {folder}: {error.strerror}. Give the --out folder of a build."
        ) from error
    if not paths:
        raise UsageError(f"{folder} has no wheel or archive. Give the --out folder of a build.")
    return paths


def _entry(path: Path, facts: Record) -> Entry:
    if facts.file != path.name:
        raise UsageError(f"{path} was built as {facts.file}. Give it and its record their names back.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over the limit of 4 GiB. Move it away.")
    if sha256_of(path) != facts.sha256:
        raise WheelforgeError(
            f"{path} is not the file that its record describes: the hash differs. Build it again."
        )
    known = {"kind": "archive"} | {
        key: value
        for key, value in (facts.model_extra or {}).items()
        if key in Entry.model_fields and value is not None
    }
    known |= {"file": path.name, "sha256": facts.sha256, "size": size, "proof": facts.proof.status}
    known["platform"] = facts.audit and facts.audit.platform
    if path.suffix == ".whl":  # older records have no `kind`
        known |= {"kind": "wheel", "requires_python": wheel_metadata.headers(path)["Requires-Python"]}
    try:
        return Entry.model_validate(known)
    except ValidationError as error:
        raise _bad_record(path, error) from error


def _record_file(path: Path) -> Path:
    return path.with_name(path.name + index.RECORD)


def _bad_record(path: Path, error: ValueError) -> UsageError:
    problem = index.first_problem(error) if isinstance(error, ValidationError) else error
    return UsageError(f"{_record_file(path)} is not a build record: {problem}. Build that file again.")
