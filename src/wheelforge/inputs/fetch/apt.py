"""Ask apt's own data where Debian's archive is."""

import functools
import re
import shutil
import subprocess
from pathlib import Path

_UBUNTU_TEMPLATE = Path("/usr/share/python-apt/templates/Debian.info")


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


def _ask(*command: str) -> str:
    if not shutil.which(command[0]):
        return ""
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout
