"""Write a wheel again, with its platform tag and its build's label."""

import itertools
import re
import stat
import time
import zipfile
from pathlib import Path

from wheel.wheelfile import WheelFile

from wheelforge.targets.toolchain import EPOCH


class _DatedWheel(WheelFile):
    """Dates and modes are fixed, so that the bytes depend on the contents alone."""

    def writestr(self, name: str, data: bytes | str, executable: bool = False) -> None:  # type: ignore[override]
        member = zipfile.ZipInfo(name, time.gmtime(EPOCH)[:6])
        member.external_attr = (stat.S_IFREG | (0o755 if executable else 0o644)) << 16
        super().writestr(member, data, zipfile.ZIP_DEFLATED)


def retag(wheel: Path, platform: str, local: str | None, folder: Path) -> Path:
    """Write the retagged wheel into `folder`. A project may have put `local` in its version already."""
    name, given, *build, python, abi, _ = wheel.name.split("-")
    version = given
    if local and not given.endswith(local):
        version += f".{local}" if "+" in given else f"+{local}"
    result = folder / f"{'-'.join([name, version, *build, python, abi, platform])}.whl"
    tags = itertools.product(python.split("."), abi.split("."), platform.split("."))
    tag_lines = "".join(f"Tag: {'-'.join(tag)}\n" for tag in tags).encode()
    with WheelFile(wheel) as old, _DatedWheel(result, "w") as new:
        stem = re.escape(old.dist_info_path.removesuffix(".dist-info"))
        for member in sorted(
            old.infolist(), key=lambda each: (".dist-info/" in each.filename, each.filename)
        ):
            if member.is_dir() or member.filename == old.record_path:
                continue
            data = old.read(member)
            if member.filename == f"{old.dist_info_path}/WHEEL":
                data = re.sub(rb"(?m)(^Tag: .*\n)+", tag_lines, data)
            elif member.filename == f"{old.dist_info_path}/METADATA" and version != given:
                data = re.sub(rb"(?m)^Version: .*", f"Version: {version}".encode(), data, count=1)
            path = re.sub(rf"^{stem}(?=\.(dist-info|data)/)", f"{name}-{version}", member.filename)
            new.writestr(path, data, executable=bool(member.external_attr >> 16 & stat.S_IXUSR))
    return result
