"""What a wheel says of itself."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from packaging.utils import canonicalize_name

from wheelforge._util import wheel_metadata


@dataclass(frozen=True)
class Distribution:
    name: str
    version: str  # empty where any will do
    requires: tuple[str, ...] = ()
    requires_python: str = ""

    @classmethod
    def of(cls, wheel: Path) -> Self:
        headers = wheel_metadata.headers(wheel)
        return cls(
            canonicalize_name(headers.get("Name", "")),
            headers.get("Version", ""),
            tuple(headers.get_all("Requires-Dist", ())),
            headers.get("Requires-Python", ""),
        )
