"""The cache folder: finished steps by key, scratch folders, logs and ccache's files."""

import contextlib
import json
import os
import shutil
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock

from wheelforge.errors import WheelforgeError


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
        self.logs = self.root / "logs"
        self.ccache = self.root / "ccache"
        self.bazel = self.root / "bazel"
        self.bytecode = self.root / "bytecode"  # of the pinned Pythons, whose trees stay unchanged
        self._locks = self.root / "locks"

    def has(self, key: str) -> bool:
        return self._history_file(key).exists()

    def files(self, key: str) -> Path:
        return self.store / key / "files"

    def history(self, key: str) -> dict[str, Any]:
        """What the step and all the steps before it reported, by key."""
        history: dict[str, Any] = json.loads(self._history_file(key).read_bytes())
        return history

    def commit(self, key: str, files: Path, history: dict[str, Any]) -> None:
        """Publish `files` with one rename, so that an entry is whole or absent."""
        entry = files.with_name("entry")
        entry.mkdir()
        files.rename(entry / "files")
        (entry / "history.json").write_text(json.dumps(history), encoding="utf-8")
        self.discard(key)
        entry.rename(self.store / key)

    def touch(self, keys: Iterable[str]) -> None:
        for key in keys:
            with contextlib.suppress(FileNotFoundError):
                os.utime(self.store / key)

    def discard(self, key: str) -> None:
        # The history goes first, so that a half-removed entry counts as absent.
        self._history_file(key).unlink(missing_ok=True)
        remove(self.store / key)

    def lock(self, name: str) -> filelock.BaseFileLock:
        return filelock.FileLock(self._locks / name)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Keep `prune` away. Any number of builds may hold this."""
        try:
            for folder in (self.store, self.work, self.logs, self._locks):
                folder.mkdir(parents=True, exist_ok=True)
            self.lock("writable").acquire().lock.release()
        except OSError as error:
            raise WheelforgeError(
                f"Cannot write to the cache {self.path}: {error.strerror}. "
                "Set WHEELFORGE_CACHE to another folder."
            ) from error
        with contextlib.closing(self._users()) as users, users.read_lock():
            yield

    def usage(self) -> CacheUsage:
        return self._usage(
            [*self.store.glob("*"), self.work, self.logs, self.bytecode, self.ccache, self.bazel]
        )

    def prune(self, days: float) -> CacheUsage:
        """Remove scratch folders, logs and whatever no build has used for `days`. Returns what went."""
        if not self._locks.exists():
            return self._usage([])
        try:
            with contextlib.closing(self._users()) as users, users.write_lock(timeout=1):
                cutoff = time.time() - days * 86400
                old = [entry for entry in self.store.glob("*") if entry.stat().st_mtime <= cutoff]
                folders = [self.work, self.logs, self.bytecode]
                if len(old) == len(list(self.store.glob("*"))):
                    folders += [self.ccache, self.bazel]
                removed = self._usage(old + folders)
                for entry in old:
                    self.discard(entry.name)
                for folder in folders:
                    remove(folder)
                return removed
        except filelock.Timeout as error:
            raise WheelforgeError("A build is using the cache. Prune it when that build ends.") from error

    def _users(self) -> filelock.ReadWriteLock:
        return filelock.ReadWriteLock(self._locks / "users.db", is_singleton=False)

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


def remove(folder: Path) -> None:
    if folder.exists():
        shutil.rmtree(folder)
