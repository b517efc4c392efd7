"""Read what `build` delivered, and refuse what may not be published."""

from collections.abc import Sequence
from pathlib import Path

from wheelforge._util import wheels
from wheelforge._util.files import sha256_of
from wheelforge._util.printing import indented
from wheelforge.errors import UsageError, WheelforgeError, cannot
from wheelforge.pipeline.record import FORMAT, SUFFIX, Described, Record
from wheelforge.release import index
from wheelforge.release.bundle_record import read_bundle
from wheelforge.release.index import Entry
from wheelforge.release.transfer import TransferObserver, counted

MAX_FILE_BYTES = 4 << 30  # what `download` takes
SUFFIXES = (".whl", ".tar.gz")
MAX_NAMED = 10  # files in one message


def read_folders(
    folders: Sequence[Path], allow_unproved: bool, observer: TransferObserver
) -> dict[Path, Entry]:
    """Each file with its entry for the index. Records are large, so they are read again when needed."""
    paths = [path for folder in folders for path in _delivered(folder)]
    entries: dict[Path, Entry] = {}
    by_name: dict[str, Path] = {}
    unproved = []
    for path in counted("check", paths, observer):
        record = read_record(path)
        entries[path] = entry_of(path, record)
        first = by_name.setdefault(path.name, path)  # each job of a matrix may deliver the same sdist
        if entries[first].sha256 != record.sha256:
            raise UsageError(f"{first} and {path} have one name, but differ. Remove one.")
        if record.proof.status != "passed":
            unproved.append(f"{path}: {record.proof.reason or record.proof.status}")
    if unproved and not allow_unproved:
        raise WheelforgeError(
            f"Nothing was published, because the proof did not run for:{indented(unproved, MAX_NAMED)}\n"
            "Remove these files, or give --allow-unproved."
        )
    return {path: entries[path] for path in by_name.values()}


def read_record(path: Path) -> Record:
    """The record beside the delivered file `path`."""
    file = record_file(path)
    try:
        return index.load(Record, index.chunks_of(file), file, FORMAT)
    except FileNotFoundError as error:
        if record := _from_bundle(path):
            return record
        raise UsageError(
            f"{path} has no {file.name} beside it, so nothing says what it is or that it was proved. "
            "Build it with wheelforge, or move it away."
        ) from error
    except ValueError as error:
        raise _bad_record(path, error) from error


def record_bytes(path: Path) -> bytes:
    file = record_file(path)
    return file.read_bytes() if file.exists() else read_record(path).to_json()


def _from_bundle(path: Path) -> Record | None:
    bundle = read_bundle(path.parent)
    return bundle.record_of(path.name) if bundle else None


def _delivered(folder: Path) -> list[Path]:
    with cannot(f"read {folder}", "Give the --out folder of a build."):
        # Names that start with a dot are half-written files, or what macOS adds to a copy.
        paths = sorted(
            p for p in folder.iterdir() if p.name.endswith(SUFFIXES) and not p.name.startswith(".")
        )
    if not paths:
        raise UsageError(f"{folder} has no wheel or archive. Give the --out folder of a build.")
    return paths


def entry_of(path: Path, record: Record) -> Entry:
    if record.file != path.name:
        raise UsageError(f"{path} was built as {record.file}. Give it and its record their names back.")
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise UsageError(f"{path} is over the limit of 4 GiB. Move it away.")
    if sha256_of(path) != record.sha256:
        raise WheelforgeError(
            f"{path} is not the file that its record describes: the hash differs. Build it again."
        )
    known = record.model_dump(include=set(Described.model_fields))
    known |= {"size": size, "proof": record.proof.status, "platform": record.audit.platform}
    if path.suffix == ".whl":
        known |= {
            "kind": "wheel",
            "requires_python": wheels.Distribution.of(path).requires_python or None,
        }
    try:
        return Entry.model_validate(known)
    except ValueError as error:
        raise _bad_record(path, error) from error


def record_file(path: Path) -> Path:
    return path.with_name(path.name + SUFFIX)


def _bad_record(path: Path, error: ValueError) -> UsageError:
    problem = index.describe(error)
    return UsageError(f"{record_file(path)} is not a build record: {problem}. Build that file again.")
