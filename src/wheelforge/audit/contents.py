"""Find the binaries in a wheel or an archive."""

import io
import tarfile
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from wheelforge.elf import MAGIC, Elf, read_elf


def binaries_in(file: Path) -> dict[str, Elf]:
    return {
        name: read_elf(io.BytesIO(MAGIC + stream.read()))
        for name, stream in _members(file)
        if stream.read(len(MAGIC)) == MAGIC
    }


def _members(file: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if file.suffix == ".whl":
        with zipfile.ZipFile(file) as wheel:
            for name in wheel.namelist():
                yield name, wheel.open(name)
    else:
        with tarfile.open(file) as archive:
            for member in archive:
                if member.isfile() and (stream := archive.extractfile(member)):
                    yield member.name, stream
