"""Copy the user's files into the cache. The original is only ever read."""

import hashlib
import io
import os
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import field
from pathlib import Path
from typing import Self

from wheelforge._util.files import sha256_of
from wheelforge._util.paths import matcher
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError


class OwnFiles(Step):
    """Takes the user's files into the cache."""

    phase = Phase.FETCH
    kind = "copy"
    on_host = True

    digest: str

    def describe(self) -> dict[str, str]:
        """How the build record names these files."""
        return {"source": self.label, "sha256": self.digest}


class ArchiveCopy(OwnFiles):
    path: str = field(compare=False)

    def run(self, job: Job) -> None:
        copy = shutil.copyfile(self.path, job.out / self.label.lower())
        _require_unchanged(self.path, sha256_of(copy), self.digest)


class PickedFiles(OwnFiles):
    """Makes a folder of files from several places. Names for one file become links to its first."""

    paths: dict[str, str] = field(compare=False)  # by name in the output

    @staticmethod
    def describe_files(files: Mapping[str, Path]) -> tuple[str, dict[str, str]]:
        """The `digest` and `paths` fields for these files."""
        paths = {name: os.path.realpath(file) for name, file in sorted(files.items())}
        return _digest(paths), paths

    def run(self, job: Job) -> None:
        copies: dict[str, Path] = {}
        for name, path in self.paths.items():
            (copy := job.out / name).parent.mkdir(parents=True, exist_ok=True)
            if copies.setdefault(path, copy) is copy:
                shutil.copy(path, copy)
            else:
                copy.symlink_to(os.path.relpath(copies[path], copy.parent))
        copied = _digest({name: str(copies[path]) for name, path in self.paths.items()})
        _require_unchanged(self.label, copied, self.digest)


def _digest(paths: Mapping[str, str]) -> str:
    hashes = {path: sha256_of(Path(path)) for path in set(paths.values())}
    return hashlib.sha256(repr([(name, hashes[path]) for name, path in paths.items()]).encode()).hexdigest()


class FolderSnapshot(OwnFiles):
    keep: tuple[str, ...]
    path: str = field(compare=False)

    @classmethod
    def of(cls, folder: Path, keep: tuple[str, ...]) -> Self:
        return cls("folder", _read(str(folder), keep, None), keep, str(folder))

    def run(self, job: Job) -> None:
        with tarfile.open(job.out / "folder.tar", "w") as archive:
            _require_unchanged(self.path, _read(self.path, self.keep, archive), self.digest)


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
