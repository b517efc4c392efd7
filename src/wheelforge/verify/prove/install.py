"""Install a wheel of any platform into a folder."""

from pathlib import Path

import installer
from installer.destinations import SchemeDictionaryDestination
from installer.sources import WheelFile


def install(wheel: Path, site: Path) -> None:
    folders = {scheme: str(site) for scheme in ("purelib", "platlib")}
    folders |= {scheme: str(site / scheme) for scheme in ("headers", "scripts", "data")}
    with WheelFile.open(wheel) as source:
        source.validate_record()
        installer.install(source, SchemeDictionaryDestination(folders, "python3", "posix"), {})
