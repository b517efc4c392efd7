"""What every archive is held to, whether it is unpacked or only read."""

import gzip
import itertools
import lzma
import tarfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import PurePath, PurePosixPath, PureWindowsPath

MAX_BYTES = 8 << 30
MAX_FILES = 500_000
# What the standard library raises for a file that is damaged or cut short.
DAMAGE = (tarfile.TarError, zipfile.BadZipFile, gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError)


class TooMuch(Exception):
    """An archive is past a limit. The message is a clause, to follow its name."""


@dataclass
class Allowance:
    """Counts members by the sizes that they declare, so that one too large is refused unread."""

    bytes: int = 0
    files: int = 0

    def take(self, *sizes: int) -> None:
        self.bytes += sum(max(size, 0) for size in sizes)
        self.files += len(sizes)
        if self.bytes > MAX_BYTES:
            raise TooMuch(f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB")
        if self.files > MAX_FILES:
            raise TooMuch(f"holds more than the limit of {MAX_FILES:,} files")


def stays_inside(path: str) -> bool:
    return not (PurePath(path).anchor or ".." in PureWindowsPath(path).parts or "\0" in path)


def link_stays_inside(name: str, target: str) -> bool:
    """Whether a link stays in the archive. `..` may only come first: after a link it could lead anywhere."""
    parts = target.split("/")
    ups = len(list(itertools.takewhile("..".__eq__, parts)))
    return ups < len(PurePosixPath(name).parts) and stays_inside("/".join(parts[ups:]))
