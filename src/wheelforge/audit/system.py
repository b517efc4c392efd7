"""What binaries are loaded on: one board, or all the systems that a target stands for."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Self

from wheelforge.audit.findings import Finding
from wheelforge.catalog import Target
from wheelforge.elf import Elf, ElfError, machine_of, parse_elf

_MAX_LINKS = 40  # as in Linux


@dataclass(frozen=True)
class Library:
    """One that the system has."""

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

    def interpreter(self) -> Library | None:
        """What Python offers its modules. None if it is taken to have all of Python's API."""
        return None


def find_library(name: str, folders: Sequence[Path], machine: str, root: Path | None = None) -> Elf | None:
    """As the loader does, it passes over the files of other machines."""
    for folder in folders:
        top = root or _root_of(folder := folder.absolute())
        file = resolve_inside(top, folder.relative_to(top) / name)
        if file and file.is_file() and machine_of(data := file.read_bytes()) == machine:
            try:
                return parse_elf(data)
            except ElfError:
                return None
    return None


def resolve_inside(root: Path, path: str | PurePosixPath | Path) -> Path | None:
    """Follow links as if `root` were `/`, so that none leads to this machine's files. None for a loop."""
    done: list[str] = []
    left, links = list(PurePosixPath(path).parts), 0
    while left:
        part = left.pop(0)
        if part.startswith("/") or part == "..":
            done = done[:-1] if part == ".." else []
        elif os.path.islink(here := root.joinpath(*done, part)):  # noqa: PTH114 (Path's own can raise)
            if (links := links + 1) > _MAX_LINKS:
                return None
            left = [*PurePosixPath(here.readlink()).parts, *left]
        else:
            done.append(part)
    return root.joinpath(*done)


def _root_of(folder: Path) -> Path:
    """The sysroot that a library folder seems to be part of, or else this machine's own root."""
    for parent in folder.parents:
        if parent.name != "usr" and (parent / "usr/lib").is_dir():
            return parent
    return Path(folder.anchor)
