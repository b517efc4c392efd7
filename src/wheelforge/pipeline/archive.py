"""Pack a core's libraries and headers."""

import gzip
import tarfile
from pathlib import Path

from wheelforge._util.files import plain_member
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.targets.toolchain import EPOCH

_PRIVATE = "private"  # what the core installs there is for the binding alone


class Archive(Step):
    phase = Phase.BIND
    kind = "pack"

    core: Step
    stem: str  # of the file, and the one folder in it

    def run(self, job: Job) -> None:
        pack(job.path(self.core), job.out / f"{self.stem}.tar.gz")


def pack(folder: Path, file: Path) -> None:
    """Write a reproducible .tar.gz of `folder`, whose one top folder is named like `file`."""
    with (
        gzip.GzipFile(file, "wb", compresslevel=6, mtime=EPOCH) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        archive.add(folder, file.name.removesuffix(".tar.gz"), filter=_public)


def _public(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    return None if member.name.partition("/")[2] == _PRIVATE else plain_member(member, EPOCH)
