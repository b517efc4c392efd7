"""Give a wheel its platform tag."""

import re
import stat
import time
import zipfile
from pathlib import Path

from wheel.wheelfile import WheelFile

from wheelforge.toolchain import EPOCH


class _DatedWheel(WheelFile):
    """Dates and modes are fixed, so that the bytes depend on the contents alone."""

    def writestr(self, name: str, data: bytes | str, executable: bool = False) -> None:  # type: ignore[override]
        member = zipfile.ZipInfo(name, time.gmtime(EPOCH)[:6])
        member.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
        super().writestr(member, data, zipfile.ZIP_DEFLATED)


def retag(wheel: Path, platform: str, folder: Path) -> Path:
    start, python, abi, _ = wheel.name.rsplit("-", 3)
    result = folder / f"{start}-{python}-{abi}-{platform}.whl"
    with WheelFile(wheel) as old, _DatedWheel(result, "w") as new:
        for member in sorted(
            old.infolist(), key=lambda each: (".dist-info/" in each.filename, each.filename)
        ):
            if member.is_dir() or member.filename == old.record_path:
                continue
            data = old.read(member)
            if member.filename == f"{old.dist_info_path}/WHEEL":
                data = re.sub(rb"(?m)(^Tag: .*\n)+", f"Tag: {python}-{abi}-{platform}\n".encode(), data)
            new.writestr(member.filename, data, executable=bool(member.external_attr >> 16 & stat.S_IXUSR))
    return result
