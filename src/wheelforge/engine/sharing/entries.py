"""Cache entries in one zip file: an export, or a blob on the server. docs/caches.md describes the format."""

import contextlib
import json
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Annotated, Any, Self

from pydantic import BaseModel, StringConstraints, model_validator

from wheelforge._util.archive_guards import DAMAGE, Allowance, TooMuch, link_stays_inside, stays_inside
from wheelforge._util.files import remove
from wheelforge.engine.cache import Cache, Past
from wheelforge.engine.contents import Contents
from wheelforge.errors import WheelforgeError

FORMAT = 1
_INDEX = "wheelforge-cache.json"
_MAX_INDEX_BYTES = 64 << 20
_COMPRESSED = (".bz2", ".conda", ".deb", ".gz", ".tgz", ".whl", ".xz", ".zst")  # an excerpt's .zip is not
_Key = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]{0,40}-[0-9a-f]{24}$")]


class BadEntries(WheelforgeError):
    """A file of entries cannot be used. The message is a clause, to follow its name."""


class _Entry(BaseModel):
    history: dict[_Key, Past]
    contents: Contents

    @model_validator(mode="after")
    def _check_paths(self) -> Self:
        contents = self.contents
        if not all(map(stays_inside, [*contents.folders, *contents.files, *contents.links])) or not all(
            link_stays_inside(*link) for link in contents.links.items()
        ):
            raise BadEntries("it has a path that leads out of its entry")
        return self


class _EntryList(BaseModel):
    entries: dict[_Key, _Entry]


def write(stream: IO[bytes], cache: Cache, keys: Iterable[str]) -> None:
    contents = {key: cache.contents(key) for key in keys}
    entries = {key: {"history": cache.history(key), "contents": vars(each)} for key, each in contents.items()}
    files = {
        sha256: cache.files(key) / name
        for key, each in contents.items()
        for name, sha256 in each.files.items()
    }
    with zipfile.ZipFile(
        stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        archive.writestr(_INDEX, json.dumps({"format": FORMAT, "entries": entries}, default=dict))
        for sha256, file in files.items():
            archive.write(
                file, f"sha256/{sha256}", zipfile.ZIP_STORED if file.suffix in _COMPRESSED else None
            )


def starts_as_ours(start: bytes) -> bool:
    """Whether a file, even one that is cut short, is from `write`: a zip's first name is at byte 30."""
    return start.startswith(b"PK") and start.startswith(_INDEX.encode(), 30)


class EntryFile:
    """Reads a file of entries, and checks all that it says."""

    def __init__(self, stream: IO[bytes]) -> None:
        with _damage_explained():
            self._zip = zipfile.ZipFile(stream)
            if self._zip.getinfo(_INDEX).file_size > _MAX_INDEX_BYTES:
                raise BadEntries("its index is over the limit of 64 MiB")
            with self._zip.open(_INDEX) as member:
                index: Any = json.loads(member.read(_MAX_INDEX_BYTES))
            if index["format"] > FORMAT:
                raise BadEntries("a newer wheelforge made it")
            self._entries = _EntryList.model_validate(index).entries
        self.keys = list(self._entries)

    def add_to(self, cache: Cache, key: str) -> None:
        """Add one entry to the cache, whole or not at all. The caller holds its lock."""
        work = cache.work / f"receive-{key}"
        try:
            remove(work)
            with _damage_explained():
                entry = self._entries[key]
                self._lay_out(entry.contents, work / "out")
                if key not in entry.history or Contents.of(work / "out").files != entry.contents.files:
                    raise ValueError(key)
            cache.commit(key, work / "out", entry.history)
        finally:
            remove(work)

    def _lay_out(self, contents: Contents, root: Path) -> None:
        members = {name: self._zip.getinfo(f"sha256/{sha256}") for name, sha256 in contents.files.items()}
        empty, programs = [0 for _ in (*contents.folders, *contents.links)], set(contents.programs)
        Allowance().take(*empty, *(member.file_size for member in members.values()))
        # Every folder first and the links last, so that nothing is ever written through a link.
        parents = ((root / name).parent for name in [*members, *contents.links])
        for folder in {root, *parents, *(root / name for name in contents.folders)}:
            folder.mkdir(parents=True, exist_ok=True)
        for name, member in members.items():
            with self._zip.open(member) as source, (root / name).open("xb") as copy:
                shutil.copyfileobj(source, copy)
            (root / name).chmod(0o755 if name in programs else 0o644)
        for name, target in contents.links.items():
            (root / name).symlink_to(target)


@contextlib.contextmanager
def _damage_explained() -> Iterator[None]:
    try:
        yield
    except TooMuch as error:
        raise BadEntries(f"it {error}") from error
    except (*DAMAGE, RuntimeError, KeyError, TypeError, ValueError, FileExistsError) as error:
        raise BadEntries("it is damaged, cut short, or not from wheelforge") from error
