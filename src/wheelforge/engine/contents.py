"""What a folder holds, so that damage shows and another machine can make the same folder."""

import hashlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge._util.files import sha256_of


@dataclass(frozen=True)
class Contents:
    """A folder's files, folders and links, by their paths in it."""

    folders: list[str]
    files: dict[str, str]  # the sha256 of each
    programs: list[str]  # the files that can be run
    links: dict[str, str]  # the target of each

    @classmethod
    def of(cls, folder: Path) -> Self:
        found = cls([], {}, [], {})
        for name, status in _walk(str(folder)):
            if stat.S_ISDIR(status.st_mode):
                found.folders.append(name)
            elif stat.S_ISLNK(status.st_mode):
                found.links[name] = str((folder / name).readlink())
            elif stat.S_ISREG(status.st_mode):
                found.files[name] = sha256_of(folder / name)
                found.programs.extend([name] if status.st_mode & stat.S_IXUSR else [])
        return found

    def lost_in(self, other: "Contents") -> set[str]:
        """The paths that `other` lacks, or has otherwise."""
        changed = (self.files | self.links).items() - (other.files | other.links).items()
        return {name for name, _ in changed} | (set(self.programs) - set(other.programs))


def stamp(folder: Path) -> str:
    """A quick digest of a folder that any write changes: no program can set a ctime back."""
    facts = [
        (name, status.st_size, status.st_ctime_ns)
        for name, status in _walk(str(folder))
        if not stat.S_ISDIR(status.st_mode)
    ]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()


def _walk(folder: str, prefix: str = "") -> Iterator[tuple[str, os.stat_result]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        yield prefix + entry.name, entry.stat(follow_symlinks=False)
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
