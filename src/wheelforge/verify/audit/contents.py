"""Read the binaries in a wheel or an archive, which may be anyone's. Nothing is written under its names."""

import mmap
import re
import shutil
import tarfile
import tempfile
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO

from wheelforge._util.archive_guards import DAMAGE, Allowance, TooMuch, stays_inside
from wheelforge._util.elf import MAGIC, Data, Elf, ElfError, parse_elf
from wheelforge.errors import UsageError, WheelforgeError

# Once the binaries pass the first size, those over the second are mapped. Each of them holds a descriptor.
_IN_MEMORY, _WORTH_MAPPING = 128 << 20, 8 << 20
_CHUNK = 1 << 20
_METADATA = re.compile(r"[^/]+\.dist-info/(METADATA|WHEEL)")


class DamagedError(WheelforgeError):
    """A package cannot be read. The message is a clause, to follow its name."""


@dataclass
class Package:
    names: list[str] = field(default_factory=list)  # of all the files, as installed
    binaries: dict[str, Elf] = field(default_factory=dict)
    data: dict[str, Data] = field(default_factory=dict)  # of each binary
    damaged: list[str] = field(default_factory=list)  # start as ELF files do, and are not whole
    metadata: dict[str, bytes] = field(default_factory=dict)  # a wheel's METADATA and WHEEL
    _bytes: int = 0

    def add(self, name: str, stream: IO[bytes], size: int) -> None:
        self.names.append(name)
        start = stream.read(_CHUNK)
        if start.startswith(MAGIC):
            self._bytes += size
            large = self._bytes > _IN_MEMORY and size > _WORTH_MAPPING
            rest = iter(lambda: stream.read(_CHUNK), b"")
            data = _mapped(start, stream) if large else b"".join([start, *rest])
            try:
                if (elf := parse_elf(data)).loadable:
                    self.binaries[name], self.data[name] = elf, data
            except ElfError:
                self.damaged.append(name)
        elif found := _METADATA.fullmatch(name):
            self.metadata[found[1]] = start


def binaries_in(file: Path) -> dict[str, Elf]:
    contents = read_package(file)
    if contents.damaged:
        raise DamagedError(f"{contents.damaged[0]} is a damaged ELF file. Check what writes it.")
    return contents.binaries


def read_package(file: Path) -> Package:
    """Read a wheel or an archive. Raises DamagedError, or UsageError past the limits."""
    contents = Package()
    try:
        for name, stream, size in _wheel_files(file) if file.suffix.lower() == ".whl" else _tar_files(file):
            contents.add(name, stream, size)
            while stream.read(_CHUNK):  # a checksum is tested at the end
                pass
    except TooMuch as error:
        raise UsageError(f"{file} {error}. Check that it is the right file.") from error
    except (*DAMAGE, RuntimeError, ValueError) as error:
        raise DamagedError("is cut short or damaged.") from error
    return contents


def installed_name(member: str) -> str:
    """Where an installer puts a wheel's file, from site-packages."""
    return re.sub(r"^[^/]+\.data/(purelib|platlib)/", "", member)


def _wheel_files(file: Path) -> Iterator[tuple[str, IO[bytes], int]]:
    with zipfile.ZipFile(file) as wheel:
        members = [each for each in wheel.infolist() if not each.is_dir()]
        # zipfile gives no more of a file than its stated size.
        Allowance().take(*(each.file_size for each in members))
        for member in members:
            with wheel.open(member) as stream:
                yield _inside(installed_name(member.filename)), stream, member.file_size


def _tar_files(file: Path) -> Iterator[tuple[str, IO[bytes], int]]:
    with tarfile.open(file) as archive:
        allowance = Allowance()
        for member in archive:
            allowance.take(member.size)
            name = _inside(member.name)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield name, stream, member.size


def _inside(name: str) -> str:
    if not stays_inside(name):
        raise DamagedError(f"holds {name!r}, which would be written outside its folder.")
    return str(PurePosixPath(name))


def _mapped(start: bytes, stream: IO[bytes]) -> mmap.mmap:
    """Through a file with no name, so that a large library need not fit in memory."""
    with tempfile.TemporaryFile() as spool:
        spool.write(start)
        shutil.copyfileobj(stream, spool, _CHUNK)
        spool.flush()
        return mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ)


def module_parts(path: str) -> list[str]:
    """The parts of the name that would import this file."""
    *packages, name = path.split("/")
    stem = name.partition(".")[0]
    return packages if stem == "__init__" and packages else [*packages, stem]


def is_module(path: str, elf: Elf) -> bool:
    return f"PyInit_{module_parts(path)[-1]}" in elf.exports
