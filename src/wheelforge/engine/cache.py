"""The cache folder: finished steps by key, scratch folders, logs and ccache's files."""

import contextlib
import errno
import functools
import json
import os
import shutil
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import filelock
from pydantic import BaseModel

from wheelforge._util.files import remove, sha256_of
from wheelforge.engine.contents import Contents, stamp
from wheelforge.errors import CommandError, WheelforgeError, causes

# Beside an entry's files and history: what they were when it was made, and when they were last checked.
_SEAL, _STAMP = "seal.json", "stamp"
_FOR_NOW = ".for-now"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
_NEARLY_FULL = 32 << 20  # bytes; a tool that ran out of room may have removed its own output


FactsT = TypeVar("FactsT", bound=BaseModel)


class Past(BaseModel, defer_build=True, extra="allow"):
    """What is kept of a step that has run."""

    step: str  # its kind
    of: str  # its label
    seconds: float
    facts: object = None  # read them with `Cache.facts`
    files: dict[str, str] = {}  # the hashes of those in its fields


@dataclass(frozen=True)
class CacheUsage:
    path: Path
    bytes: int
    kinds: dict[str, int]  # bytes, by kind of entry


class Cache:
    def __init__(self, path: Path) -> None:
        self.path = path
        # All goes in a folder of our own, so that pruning can never take a user's files.
        self.root = path / "wheelforge-v1"
        self.store = self.root / "store"
        self.work = self.root / "work"
        self.partial = self.root / "partial"  # downloads to carry on with
        self.logs = self.root / "logs"
        self.ccache = self.root / "ccache"
        self.bazel = self.root / "bazel"
        self.bytecode = self.root / "bytecode"  # of the pinned Pythons, whose trees stay unchanged
        self._locks = self.root / "locks"

    def has(self, key: str) -> bool:
        try:
            return self._history_file(key).stat().st_size > 0  # a power cut can leave it empty
        except (FileNotFoundError, NotADirectoryError):
            return False

    def files(self, key: str) -> Path:
        return self.store / key / "files"

    def history(self, key: str) -> dict[str, Past]:
        """What the step and all the steps before it reported, by key."""
        return {name: Past(**past) for name, past in json.loads(self._history_file(key).read_bytes()).items()}

    def facts(self, key: str, kind: type[FactsT], *, seen_by: str | None = None) -> FactsT:
        """What a step returned. With `seen_by`, as it stood when that later step ran."""
        return kind.model_validate(self.history(seen_by or key)[key].facts)

    def contents(self, key: str) -> Contents:
        """What the entry held when it was committed."""
        return Contents(**json.loads((self.store / key / _SEAL).read_bytes())["contents"])

    def damage(self, key: str, *, quick: bool = False) -> str | None:
        """What is wrong with an entry. `quick` hashes its files only after a write, and allows new ones."""
        try:
            seal = json.loads((self.store / key / _SEAL).read_bytes())
            if seal["history"] != sha256_of(self._history_file(key)):
                return "its history has changed"
            made, now = Contents(**seal["contents"]), stamp(self.files(key))
            memo = self.store / key / _STAMP
            if quick and memo.exists() and memo.read_bytes() == now.encode():
                return None
            found = Contents.of(self.files(key))
            if wrong := made.lost_in(found) or (not quick and found.lost_in(made)):
                return f"{min(wrong)} has changed"
        except (ValueError, TypeError, KeyError, FileNotFoundError, NotADirectoryError):
            return "it cannot be read"
        if quick:
            with contextlib.suppress(OSError):
                memo.write_bytes(now.encode())
        return None

    def commit(self, key: str, files: Path, history: dict[str, Past]) -> None:
        """Publish `files` with one rename, so that an entry is whole or absent."""
        entry = files.with_name("entry")
        entry.mkdir()
        files.rename(entry / "files")
        (entry / "history.json").write_text(json.dumps(history, default=dict), encoding="utf-8")
        (entry / _STAMP).write_bytes(stamp(entry / "files").encode())
        seal = {
            "history": sha256_of(entry / "history.json"),
            "contents": vars(Contents.of(entry / "files")),
        }
        (entry / _SEAL).write_text(json.dumps(seal), encoding="utf-8")
        self.discard(key)
        entry.rename(self.store / key)

    def touch(self, keys: Iterable[str]) -> None:
        for key in keys:
            with contextlib.suppress(FileNotFoundError, PermissionError):
                os.utime(self.store / key)

    def discard(self, key: str) -> None:
        # The history goes first, so that a half-removed entry counts as absent.
        if self.has(key) and not (self.store / key).is_symlink():
            remove(self._history_file(key))
        remove(self.store / key)

    def lock(self, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._locks / name)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `prune` away. Any number of builds may hold this."""
        with contextlib.ExitStack() as held:
            with self._errors_explained():
                self._locks.mkdir(parents=True, exist_ok=True)
                self.lock("writable").acquire().lock.release()
                held.enter_context(self._as_user(alone=False))
                for folder in (self.store, self.work, self.partial, self.logs):  # now that they will stay
                    folder.mkdir(exist_ok=True)
            yield

    @contextlib.contextmanager
    def for_now(self, keys: Iterable[str]) -> Iterator[None]:
        """Discard these entries at the end, and with them any that a killed build could not."""
        try:
            with contextlib.ExitStack() as held:
                for key in keys:
                    held.enter_context(self.lock(f"{key}{_FOR_NOW}"))
                    (self.work / f"{key}{_FOR_NOW}").touch()
                yield
        finally:
            for mark in self.work.glob(f"*{_FOR_NOW}"):
                with contextlib.suppress(filelock.Timeout, OSError), self.lock(mark.name).acquire(timeout=0):
                    self.discard(mark.stem)
                    mark.unlink()

    def no_room(self, error: BaseException) -> str | None:
        """What to tell the user, if a full disk may be behind `error`."""
        said = any(
            each.disk_full if isinstance(each, CommandError) else getattr(each, "errno", None) in NO_ROOM
            for each in causes(error)
        )
        if not (said or (self.root.is_dir() and shutil.disk_usage(self.root).free < _NEARLY_FULL)):
            return None
        return (
            f"The disk that holds {self.path} is full. "
            "Free some space, run `wheelforge cache prune`, or set WHEELFORGE_CACHE to another disk."
        )

    def usage(self) -> CacheUsage:
        return self._usage([*self.store.glob("*-*"), *self._scratch(), self.ccache, self.bazel])

    def prune(self, days: float) -> CacheUsage:
        """Remove scratch folders, logs and whatever no build has used for `days`. Returns what went."""
        if not self._locks.exists():
            return self._usage([])
        try:
            with self._as_user(alone=True):
                cutoff = time.time() - days * 86400
                left = {mark.stem for mark in self.work.glob(f"*{_FOR_NOW}")}
                entries = list(self.store.glob("*-*"))
                old = [entry for entry in entries if entry.name in left or entry.stat().st_mtime <= cutoff]
                folders = self._scratch()
                if len(old) == len(entries):
                    folders += [self.ccache, self.bazel]
                removed = self._usage(old + folders)
                for entry in old:
                    self.discard(entry.name)
                for folder in folders:
                    remove(folder)
                return removed
        except filelock.Timeout as error:
            raise WheelforgeError("A build is using the cache. Prune it when that build ends.") from error

    @contextlib.contextmanager
    def _errors_explained(self) -> Iterator[None]:
        try:
            yield
        except (OSError, sqlite3.Error) as error:
            raise WheelforgeError(
                self.no_room(error)
                or f"Cannot write to the cache {self.path}: {getattr(error, 'strerror', error)}. "
                "Set WHEELFORGE_CACHE to another folder."
            ) from error

    def _scratch(self) -> list[Path]:
        return [self.work, self.partial, self.logs, self.bytecode]

    @contextlib.contextmanager
    def _as_user(self, *, alone: bool) -> Iterator[None]:
        file = self._locks / "users.db"
        with contextlib.closing(filelock.ReadWriteLock(file, is_singleton=False)) as users:
            acquire = functools.partial(users.acquire_write, timeout=1) if alone else users.acquire_read
            try:
                acquire()
            except sqlite3.OperationalError:
                raise
            except sqlite3.DatabaseError:  # the file is damaged, and an empty one will do
                file.write_bytes(b"")
                acquire()
            yield

    def _history_file(self, key: str) -> Path:
        return self.store / key / "history.json"

    def _usage(self, folders: list[Path]) -> CacheUsage:
        kinds: Counter[str] = Counter()
        for folder in folders:
            for parent, _, names in os.walk(folder):
                for name in names:
                    with contextlib.suppress(FileNotFoundError):  # a running build removes its scratch files
                        kinds[folder.name.partition("-")[0]] += os.lstat(f"{parent}/{name}").st_size
        return CacheUsage(self.path, kinds.total(), dict(kinds.most_common()))
