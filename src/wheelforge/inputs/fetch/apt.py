"""Ask apt's own data where Debian's archive is."""

import datetime
import functools
import re
import shutil
import subprocess
from pathlib import Path

from wheelforge.inputs import catalog

_UBUNTU_TEMPLATE = Path("/usr/share/python-apt/templates/Debian.info")


def all_mirrors() -> list[str]:
    return mirrors() + snapshots(catalog.pinned_on())


def mirrors_in(index_targets: str) -> list[str]:
    """Debian's mirrors among the URIs of apt's `main` components, one a line."""
    uris = []
    for uri in index_targets.split():
        if uri.startswith("mirror+file:"):  # Debian's cloud images keep a list in a file
            uris += Path(uri.removeprefix("mirror+file:")).read_text(encoding="utf-8").split()
        else:
            uris.append(uri)
    return list(dict.fromkeys(uri for uri in uris if re.fullmatch(r"https?://.*/debian/?", uri)))


@functools.cache
def mirrors() -> list[str]:
    found = mirrors_in(
        _ask("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)", "Component: main")
    )
    if _UBUNTU_TEMPLATE.exists():
        template = _UBUNTU_TEMPLATE.read_text(encoding="utf-8")
        found += mirrors_in(" ".join(re.findall(r"^BaseURI: (\S+)", template, re.MULTILINE)))
    return list(dict.fromkeys(found))


@functools.cache
def snapshots(date: datetime.date) -> list[str]:
    """The archive as it was at the end of `date`. Only newer versions of apt know the address."""
    template = _ask("apt-config", "dump", "--format", "%v%n", "Acquire::Snapshots::URI::Origin::Debian")
    return template.replace("@SNAPSHOTID@", f"{date:%Y%m%d}T235959Z").split()


def _ask(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
