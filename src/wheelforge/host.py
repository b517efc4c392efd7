"""What this machine can do."""

import os
import platform
import re
from pathlib import Path

from wheelforge.errors import UsageError


def require_supported_host() -> None:
    system = (platform.system(), platform.machine(), platform.libc_ver()[0])
    if system != ("Linux", "x86_64", "glibc"):
        raise UsageError(
            f"The pinned tools run on x86-64 Linux with glibc, and this is {' '.join(system).strip()}. "
            "Build on a Debian or Ubuntu PC, virtual machine or CI runner."
        )


def require_plain_path(cache: Path) -> None:
    """CMake, Ninja and search paths give other punctuation a meaning, with no way to escape it."""
    if found := re.search(r"""[\x00-\x1f"$%*,:;<=>?[\\\]^`{|}]""", str(cache)):
        raise UsageError(
            f"Build tools cannot work under {cache}, because of the {found[0]!r} in it. "
            "Set WHEELFORGE_CACHE to another folder."
        )


def job_count(megabytes_per_job: int, cores: int, megabytes: int) -> int:
    return max(1, min(cores, megabytes // megabytes_per_job))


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
