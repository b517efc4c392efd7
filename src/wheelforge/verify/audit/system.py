"""What binaries are loaded on: one board, or all the systems that a target stands for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wheelforge._util.elf import Elf, ElfError, machine_of, parse_elf
from wheelforge._util.paths import resolve_inside
from wheelforge.targets.target import Target
from wheelforge.verify.audit.findings import Finding


@dataclass(frozen=True)
class Library:
    """A shared library that the system has."""

    exports: frozenset[str] = frozenset()
    needed: tuple[str, ...] = ()
    complete: bool = False  # whether `exports` is all that it has

    @classmethod
    def of(cls, elf: Elf) -> Self:
        return cls(elf.exports, elf.needed, complete=True)


class System(ABC):
    name: str
    target: Target
    glibc: str | None
    page_sizes: tuple[int, ...]  # those that it may have
    refuses_executable_stack: bool | None

    @abstractmethod
    def library(self, name: str) -> Library | Finding:
        """The library that the loader finds by this name, or why there may be none."""

    @abstractmethod
    def version_fault(self, library: str, version: str) -> Finding | None:
        """Why one of its libraries may lack a symbol version."""

    @property
    def interpreter(self) -> Library | None:
        """What Python offers its modules. None if it is taken to have all of Python's API."""
        return None

    @property
    def loaded_by_python(self) -> tuple[str, ...]:
        """The libraries whose symbols a module gets without linking to them."""
        return ()

    def may_be_in_python(self, symbol: str) -> bool:
        """Whether it is from a library that Python may have loaded."""
        return False


def find_library(name: str, folders: Sequence[Path], machine: str, root: Path) -> Elf | None:
    """Find a library in `folders` of `root`. Like the loader, pass over the files of other machines."""
    for folder in folders:
        file = resolve_inside(root, folder.relative_to(root) / name)
        data = file.read_bytes() if file and file.is_file() else b""
        if machine_of(data) == machine:
            try:
                return parse_elf(data)
            except ElfError:
                return None
    return None
