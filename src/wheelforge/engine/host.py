"""What this machine can do."""

import os
import platform
import re
from pathlib import Path

from packaging.version import Version

from wheelforge.errors import UsageError

# The oldest glibc that the tools pinned for each architecture run on.
_GLIBC = {"x86_64": "2.28", "aarch64": "2.41"}


def architecture() -> str:
    """The architecture of the tools for this machine or its containers. Unknown ones count as a PC."""
    return "aarch64" if platform.machine().lower() in ("aarch64", "arm64") else "x86_64"


def runs_pinned_tools() -> bool:
    libc, version = platform.libc_ver()
    needed = _GLIBC.get(platform.machine())
    return bool(
        platform.system() == "Linux" and libc == "glibc" and needed and Version(version) >= Version(needed)
    )


def runner_name(setting: str) -> str:
    return setting if setting != "auto" else "local" if runs_pinned_tools() else "docker"


def require_supported_host() -> None:
    if not runs_pinned_tools():
        hosts = " or ".join(f"{machine} with glibc {glibc}" for machine, glibc in _GLIBC.items())
        raise UsageError(f"The pinned tools need Linux on {hosts}, or later. Use --runner docker.")


def require_plain_path(cache: Path, builder: str) -> None:
    """Refuse a cache path with punctuation that CMake, Ninja or a search path cannot escape."""
    refused = r"""[\x00-\x1f"$%*,:;<=>?[\\\]^`{|}]"""
    if builder == "bazel":
        refused += "|[^!-~]"  # spaces, and all that is not ASCII
    if found := re.search(refused, cache.as_posix()):
        raise UsageError(
            f"{builder} cannot work under {cache}, because of the {found[0]!r} in it. "
            "Set WHEELFORGE_CACHE to another folder."
        )
    if os.fsencode(cache) != str(cache).encode(errors="replace"):  # the tools' files are written in UTF-8
        raise UsageError(
            f"{builder} cannot work under {cache}, since that name is not read as UTF-8 here. "
            "Use a UTF-8 locale, or set WHEELFORGE_CACHE to a folder with no accents."
        )


def job_count(megabytes_per_job: int) -> int:
    return max(1, min(cores(), free_megabytes() // megabytes_per_job))


def cores() -> int:
    usable = len(os.sched_getaffinity(0))
    if quota := _cgroup_limit("cpu.max"):
        return min(usable, -(-quota[0] // quota[1]))
    return usable


def free_megabytes() -> int:
    match = re.search(r"MemAvailable:\s+(\d+) kB", Path("/proc/meminfo").read_text())
    assert match
    return min([int(match[1]) << 10, *_cgroup_limit("memory.max")]) >> 20


def _cgroup_limit(name: str) -> list[int]:
    """A container's limit, which /proc does not show. Empty when there is none."""
    file = Path("/sys/fs/cgroup", name)
    words = file.read_text().split() if file.exists() else ["max"]
    return [] if words[0] == "max" else [int(word) for word in words]
