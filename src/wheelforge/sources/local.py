"""Copy the user's folder or archive into the cache. The original is only ever read."""

import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from wheelforge import keys
from wheelforge.errors import WheelforgeError
from wheelforge.step import Facts, Job, Phase, Step
from wheelforge.unpack import matcher


@dataclass(frozen=True, eq=False)
class ArchiveCopy(Step):
    phase = Phase.FETCH
    kind = "copy"
    on_host = True

    sha256: str
    path: str = field(compare=False)

    def run(self, job: Job) -> Facts:
        copy = shutil.copyfile(self.path, job.out / self.label.lower())
        _require_unchanged(self.path, keys.sha256_of(copy), self.sha256)
        return {"source": self.label, "sha256": self.sha256}


@dataclass(frozen=True, eq=False)
class FolderSnapshot(Step):
    phase = Phase.FETCH
    kind = "copy"
    on_host = True

    sha256: str
    keep: tuple[str, ...]
    path: str = field(compare=False)

    @classmethod
    def of(cls, folder: Path, keep: tuple[str, ...]) -> Self:
        return cls("folder", _read(str(folder), keep, None), keep, str(folder))

    def run(self, job: Job) -> Facts:
        with tarfile.open(job.out / "folder.tar", "w") as archive:
            _require_unchanged(self.path, _read(self.path, self.keep, archive), self.sha256)
        return {"source": "folder", "sha256": self.sha256}


def _read(folder: str, keep: tuple[str, ...], archive: tarfile.TarFile | None) -> str:
    """The hash of the kept files, which also go into `archive` if there is one."""
    digest, wanted = hashlib.sha256(), matcher(keep)
    for name, entry in _walk(folder, ""):
        if not wanted(name):
            continue
        member, data = tarfile.TarInfo(name), b""
        if entry.is_symlink():
            member.type, member.linkname = tarfile.SYMTYPE, str(Path(entry).readlink())
        else:
            data = Path(entry).read_bytes()
            member.size, member.mode = len(data), 0o755 if entry.stat().st_mode & 0o100 else 0o644
        digest.update(repr((name, member.linkname, member.size, member.mode)).encode() + data)
        if archive:
            archive.addfile(member, io.BytesIO(data))
    return digest.hexdigest()


def _walk(folder: str, prefix: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        # bazel-* are the links that Bazel leaves to its outputs.
        if entry.name == ".git" or (entry.is_symlink() and entry.name.startswith("bazel-")):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(entry.path, f"{prefix}{entry.name}/")
        elif entry.is_symlink() or entry.is_file():
            yield prefix + entry.name, entry


def _require_unchanged(path: str, found: str, planned: str) -> None:
    if found != planned:
        raise WheelforgeError(f"{path} changed while the build was starting. Run it again.")
