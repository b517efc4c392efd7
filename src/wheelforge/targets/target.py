"""A target: the systems that one build runs on. Each is a row of toolchains/targets.toml."""

import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import PlainValidator

from wheelforge._util.documents import Document, read_toml, validate
from wheelforge._util.versions import numbers
from wheelforge.errors import UsageError, other_versions, unknown
from wheelforge.inputs import catalog
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.libc import LIBCS, Libc

ARMV7, ARMV8 = 10, 14  # as the Tag_CPU_arch of an ELF file numbers them


class Target(Document):
    name: str
    arch: str  # the row whose ABI it has, and whose keys it inherits; recipes and file names go by this
    aliases: tuple[str, ...]
    title: str  # of its oldest instruction set, for messages
    caveat: str = ""  # told with every plan and build

    triple: str
    debian: str  # its name for the architecture
    machine: str  # as in a wheel's tag and CMAKE_SYSTEM_PROCESSOR
    bits: int
    elf_machine: str
    arm_version: int = 0  # tells apart the targets that are all EM_ARM
    page_size: int  # the largest that an output must load with
    bazel: tuple[str, str]  # the value of --cpu, and the constraint in @platforms

    libc: Annotated[Libc, PlainValidator(LIBCS.__getitem__)]
    libc_version: str  # the newest that an output may need
    oldest_tag: str  # the oldest libc that pip has a portable tag for; empty if it has none
    numpy_wheels: bool  # whether pip can get NumPy there without compiling it

    cpu: str  # the oldest supported, in QEMU's spelling
    cpu_flags: tuple[str, ...]
    flags: tuple[str, ...] = ()  # whatever the CPU
    tuned_flags: tuple[str, ...] = ()  # in the place of `cpu_flags`, for a board with `tuned_features`
    tuned_features: tuple[str, ...] = ()
    portable: bool = True  # False where no portable tag may be promised

    qemu: str
    systems: tuple[str, ...]  # whose C and C++ libraries are pinned, oldest first
    stable_system: str
    library_path: tuple[str, ...]  # in any root
    licenses: dict[str, tuple[str, ...]]  # of what the toolchain links in, by path in the pinned sysroot

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def pinned(self) -> bool:
        """Whether it can be built for with no sysroot from the user."""
        return catalog.has_tree(f"sysroot-{self.name}")

    def library_folders(self, root: Path) -> list[Path]:
        return [root / folder.format(triple=self.triple) for folder in self.library_path]

    def pythons(self) -> list[str]:
        """The CPython versions whose headers are pinned."""
        return catalog.versions("python-headers", self.arch)

    def python_root(self, python: str | None) -> Tree | None:
        """A root with that Python and NumPy, if one is pinned."""
        name = f"python-root-{python}-{self.name}"
        return Tree.named(name) if catalog.has_tree(name) else None

    def system_for(self, libc_version: str) -> str:
        """The newest system whose files load where there is that libc, or else the oldest."""
        releases = zip(self.systems, map(self.libc.release, self.libraries()), strict=True)
        fitting = [name for name, release in releases if numbers(release) <= numbers(libc_version)]
        return fitting[-1] if fitting else self.systems[0]

    def libraries(self, *, since: str | None = None) -> list[Tree]:
        """The pinned C and C++ libraries of each system, oldest first."""
        systems = self.systems[self.systems.index(since) if since else 0 :]
        return [Tree.named(f"libraries-{system}-{self.arch}") for system in systems]


@functools.cache
def targets() -> dict[str, Target]:
    file = catalog.FOLDER / "targets.toml"
    rows = read_toml(file)
    defaults, found = rows.pop("defaults"), {}
    for name, row in rows.items():
        arch = row.get("arch", name)
        table = defaults | rows[arch] | row | {"name": name, "arch": arch}
        found[name] = validate(Target, table, file, file.parent)
    return found


def architectures() -> dict[str, Target]:
    """The targets that --arch and recipes may name."""
    return {name: target for name, target in targets().items() if target.pinned}


def spellings(known: dict[str, Target]) -> dict[str, Target]:
    return {name: target for target in known.values() for name in (target.name, *target.aliases)}


def find_target(spelling: str) -> Target:
    known = spellings(architectures())
    if spelling.lower() not in known:
        raise UsageError(unknown("architecture", spelling, known))
    return known[spelling.lower()]


def target_of(file: Path | str, elf_machine: str, *, soft_float: bool, cpu_arch: int = ARMV7) -> Target:
    """The target that a user's binary is for. `cpu_arch` is its Tag_CPU_arch."""
    fitting = [each for each in targets().values() if each.elf_machine == elf_machine and not soft_float]
    if not fitting:
        kind = elf_machine.removeprefix("EM_") + (" with soft float" if soft_float else "")
        raise UsageError(f"{file} is built for {kind}. wheelforge builds for {', '.join(architectures())}.")
    return (min if cpu_arch < ARMV7 else max)(fitting, key=lambda each: each.arm_version)


def python_version(spelling: str, offered: Sequence[str] = ()) -> str:
    """A pinned CPython version, from any of 3.11, 3.11.2, 311, cp311 and python3.11.

    An error suggests one of `offered`.
    """
    known = max((target.pythons() for target in targets().values()), key=len)
    match = re.fullmatch(r"(?:cp|py|c?python)?(\d)\.?(\d{1,3})(?:\.\d+)?", spelling.lower())
    version = f"{match[1]}.{match[2]}" if match else spelling
    if version not in known:
        raise UsageError(f"Unknown Python version {spelling!r}. {other_versions(version, offered or known)}")
    return version
