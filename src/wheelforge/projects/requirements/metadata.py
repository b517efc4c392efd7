"""What a wheel says of itself."""

import email.parser
import re
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from wheelforge.errors import WheelforgeError

METADATA = re.compile(r"[^/]+\.dist-info/METADATA")


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str  # empty where any will do
    requires: tuple[str, ...] = ()
    requires_python: str = ""

    @classmethod
    def of(cls, wheel: Path) -> Self:
        try:
            with zipfile.ZipFile(wheel) as archive:
                (name,) = filter(METADATA.fullmatch, archive.namelist())
                headers = email.parser.HeaderParser().parsestr(archive.read(name).decode(errors="replace"))
        except (zipfile.BadZipFile, zlib.error, ValueError) as error:
            raise WheelforgeError(f"{wheel.name} is not a whole wheel. Use another version.") from error
        return cls(
            canonicalize_name(headers.get("Name", "")),
            headers.get("Version", ""),
            tuple(headers.get_all("Requires-Dist", ())),
            headers.get("Requires-Python", ""),
        )
