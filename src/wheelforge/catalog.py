"""The data in toolchains/: targets, and the pinned trees of tools, sysroots and Pythons."""

import datetime
import functools
import json
import re
from pathlib import Path

from packaging.version import Version

from wheelforge.documents import DATA, Document, read_toml, validate
from wheelforge.errors import UsageError, other_versions, unknown
from wheelforge.pins import Pin

FOLDER = DATA / "toolchains"


class Target(Document):
    name: str
    aliases: tuple[str, ...]
    triple: str
    machine: str  # as in a wheel's tag and CMAKE_SYSTEM_PROCESSOR
    elf_machine: str
    glibc: str  # the newest that an output may need
    page_size: int  # the largest that an output must load with
    flags: tuple[str, ...]
    qemu: str
    cpu: str  # the oldest supported, in QEMU's spelling
    numpy_wheels: bool  # whether pip can get NumPy there without compiling it
    portable: bool = True  # False where it is tuned for one CPU

    def library_folders(self, root: Path) -> list[Path]:
        """Debian's, then Yocto's. Only Debian's install scripts would link BLAS and LAPACK into place."""
        system = f"usr/lib/{self.triple}"
        names = (f"lib/{self.triple}", system, f"{system}/blas", f"{system}/lapack")
        return [root / name for name in (*names, "usr/lib", "lib", "usr/lib64", "lib64")]


class Tree(Document):
    """Packages that unpack into one folder."""

    versions: dict[str, str]  # of the packages that were asked for by name
    pins: tuple[Pin, ...]


@functools.cache
def targets() -> dict[str, Target]:
    file = FOLDER / "targets.toml"
    tables = read_toml(file).items()
    return {name: validate(Target, table | {"name": name}, file, FOLDER) for name, table in tables}


def find_target(spelling: str) -> Target:
    by_name = {name: target for target in targets().values() for name in (target.name, *target.aliases)}
    if spelling.lower() not in by_name:
        raise UsageError(unknown("architecture", spelling, by_name))
    return by_name[spelling.lower()]


def target_of(file: Path, elf_machine: str, *, soft_float: bool) -> Target:
    """The target that a user's binary is for."""
    for target in targets().values():
        if elf_machine == target.elf_machine and not soft_float:
            return target
    kind = elf_machine.removeprefix("EM_") + " with soft float" * soft_float
    raise UsageError(f"{file} is built for {kind}. wheelforge builds for {', '.join(targets())}.")


@functools.cache
def _lock() -> dict[str, object]:
    lock: dict[str, object] = json.loads((FOLDER / "pins.json").read_bytes())
    return lock


def pinned_on() -> datetime.date:
    return datetime.date.fromisoformat(str(_lock()["date"]))


def has_tree(name: str) -> bool:
    return name in _lock()


def tree(name: str) -> Tree:
    if not has_tree(name):
        raise UsageError(f"This build needs {name}, which has no pin. Build on an x86-64 machine instead.")
    return validate(Tree, _lock()[name], FOLDER / "pins.json", FOLDER)


def bazels(host: str) -> list[str]:
    """The Bazel versions that are pinned for `host`."""
    return _versions("bazel", host)


def pythons(target: Target) -> list[str]:
    """The CPython versions for which the target's headers are pinned."""
    return _versions("python-headers", target.name)


def python_version(spelling: str) -> str:
    """Takes 3.11, 3.11.2, 311, cp311 and python3.11."""
    known = max((pythons(target) for target in targets().values()), key=len)
    match = re.fullmatch(r"(?:cp|py|c?python)?(\d)\.?(\d{1,3})(?:\.\d+)?", spelling.lower())
    if (version := f"{match[1]}.{match[2]}" if match else spelling) not in known:
        raise UsageError(f"Unknown Python version {spelling!r}. {other_versions(version, known)}")
    return version


def _versions(kind: str, arch: str) -> list[str]:
    found = (re.fullmatch(rf"{kind}-([\d.]+)-{arch}", name) for name in _lock())
    return sorted((match[1] for match in found if match), key=Version)
