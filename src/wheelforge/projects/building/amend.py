"""Add to a built wheel what its project cannot know: the kind of build, and a recipe's licences."""

import re
from pathlib import Path

from packaging.version import Version
from wheel.wheelfile import WheelError, WheelFile

from wheelforge import keys
from wheelforge.errors import WheelforgeError
from wheelforge.projects.requirements.metadata import METADATA


def amend(wheel: Path, folder: Path, local: str, licenses: Path | None) -> None:
    """Write it to `folder`, with `local` in its version."""
    name, spelled, tags = wheel.name.split("-", 2)
    version = Version(spelled)
    if local:
        version = Version(f"{version.public}+{'.'.join(filter(None, [version.local, local]))}")
    try:
        with WheelFile(wheel) as old, WheelFile(folder / f"{name}-{version}-{tags}", "w") as new:
            for member in old.infolist():
                if member.is_dir() or member.filename == old.record_path:
                    continue
                data = old.read(member)
                if METADATA.fullmatch(member.filename):
                    data = re.sub(rb"(?m)^Version: .*", f"Version: {version}".encode(), data, count=1)
                member.filename = re.sub(
                    r"^[^/]+(?=\.(dist-info|data)/)", f"{name}-{version}", member.filename
                )
                new.writestr(member, data)
            for path, file in (keys.files_under(licenses) if licenses else {}).items():
                inner = path.partition("/")[2]
                new.writestr(f"{new.dist_info_path}/licenses/third-party/{inner}", file.read_bytes())
    except WheelError as error:
        raise WheelforgeError(f"the backend made a broken wheel: {error}. Check the project.") from error
