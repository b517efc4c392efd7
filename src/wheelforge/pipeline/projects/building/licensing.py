"""Add to a wheel the licences of a recipe's libraries, which its project cannot list."""

from pathlib import Path

from wheel.wheelfile import WheelFile


def copy_with_licenses(wheel: Path, licenses: Path, folder: Path) -> None:
    with WheelFile(wheel) as old, WheelFile(folder / wheel.name, "w") as new:
        for member in old.infolist():
            if member.filename != old.record_path:
                new.writestr(member, old.read(member))
        for file in sorted(filter(Path.is_file, licenses.rglob("*"))):
            name = f"{new.dist_info_path}/licenses/third-party/{file.relative_to(licenses)}"
            new.writestr(name, file.read_bytes())
