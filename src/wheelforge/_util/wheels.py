"""Read a wheel's METADATA file, or install the wheel."""

import email.parser
import re
import warnings
import zipfile
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import IO, Self

from packaging.utils import canonicalize_name

from wheelforge._util.archive_guards import DAMAGE
from wheelforge.errors import UsageError

_MAX_BYTES = 16 << 20
_ADVICE = "Build it again, or use another version."


def metadata(wheel: Path | IO[bytes]) -> bytes:
    try:
        with zipfile.ZipFile(wheel) as archive:
            names = [name for name in archive.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name)]
            if len(names) == 1 and archive.getinfo(names[0]).file_size <= _MAX_BYTES:
                return archive.read(names[0])
    except DAMAGE as error:
        raise UsageError(f"{wheel} is not a wheel: {error}. {_ADVICE}") from error
    raise UsageError(f"{wheel} must have one METADATA file, of at most 16 MiB. {_ADVICE}")


def headers(data: bytes) -> Message:
    return email.parser.HeaderParser().parsestr(data.decode("utf-8-sig", errors="replace"))


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str  # empty where any will do
    requires: tuple[str, ...] = ()
    requires_python: str = ""

    @classmethod
    def of(cls, wheel: Path) -> Self:
        return cls.parse(metadata(wheel))

    @classmethod
    def parse(cls, data: bytes) -> Self:
        found = headers(data)
        return cls(
            canonicalize_name(found.get("Name", "")),
            found.get("Version", ""),
            tuple(found.get_all("Requires-Dist", ())),
            found.get("Requires-Python", ""),
        )


def install(wheel: Path, site: Path) -> None:
    """Install a wheel of any platform into a folder."""
    import installer.destinations  # slow to import
    import installer.sources

    folders = {scheme: str(site) for scheme in ("purelib", "platlib")}
    folders |= {scheme: str(site / scheme) for scheme in ("headers", "scripts", "data")}
    destination = installer.destinations.SchemeDictionaryDestination(folders, "python3", "posix")
    # It warns of the bytecode that some wheels have by mistake, and leaves it out.
    with installer.sources.WheelFile.open(wheel) as source, warnings.catch_warnings(action="ignore"):
        source.validate_record()
        installer.install(source, destination, {})
