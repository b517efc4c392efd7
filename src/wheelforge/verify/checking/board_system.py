"""A board, as the loader sees it."""

import functools
import re
from typing import Literal

from wheelforge._util.versions import numbers
from wheelforge.runtimes.adapters import opened_libraries
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding, machine_name
from wheelforge.verify.audit.system import Library, System, find_library
from wheelforge.verify.checking.stand_in import StandIn

_GLIBC = re.compile(r"ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|anl)\.so\.\d")
_MUSL = re.compile(r"(libc\.musl|ld-musl)-.*")
_GCC = ("libstdc++.so.6", "libgcc_s.so.1")
_BUNDLED = re.compile(r".+-[0-9a-f]{8}(\..+)?\.so.*")  # as auditwheel names what it adds to a wheel
# The first GLIBCXX of the release of GCC that brought each of these. Older ones are on every system.
_AS_GLIBCXX: dict[str, dict[tuple[int, ...], int]] = {
    "CXXABI_1": {
        (1, 3, 0): 0,
        (1, 3, 12): 26,
        (1, 3, 13): 29,
        (1, 3, 14): 31,
        (1, 3, 15): 33,
        (1, 3, 16): 35,
    },
    "GCC_": {(0,): 0, (9,): 26, (11,): 29, (12,): 30, (13,): 31, (14,): 33, (15,): 34, (16,): 35},
}
PROBE = "`wheelforge probe` makes a profile that knows."


class BoardSystem(System):
    def __init__(self, board: Board, stand_in: StandIn) -> None:
        self._board, self._stand_in = board, stand_in
        self.name, self.target, self.glibc = board.name, board.target, board.glibc
        unsure = (4096, 65536) if board.arch == "aarch64" else (4096,)
        self.page_sizes = (board.page_size,) if board.page_size else unsure
        self.refuses_executable_stack = (
            numbers(board.glibc or "") >= (2, 41) if board.glibc or board.musl else None
        )
        self._library = functools.cache(self._find)

    def library(self, name: str) -> Library | Finding:
        return self._library(name)

    def _find(self, name: str) -> Library | Finding:
        board, delegate = self._board, self._board.delegates.get(name)
        if (board.glibc and _MUSL.fullmatch(name)) or (board.musl and name == "libc.so.6"):
            own, other = ("glibc", "musl") if board.glibc else ("musl", "glibc")
            cause = f"is linked to {other}, and {self.name} has {own}."
            return Finding("no", "libc", cause, f"Get a build for {own}.")
        if delegate and delegate.machine not in (None, self.target.elf_machine):
            cause, remedy = foreign_copy(name, str(delegate.machine), board)
            cause = f"needs {name}, and the board's copy, {delegate.path or name}, {cause}"
            return Finding("no", "machine", cause, remedy)
        if self._stand_in.own_root:
            elf = self._stand_in.library(name)
            return Library.of(elf) if elf else self._missing(name, sure=True)
        if not self._has(name):
            return self._missing(name, sure=board.libraries is not None or bool(_BUNDLED.fullmatch(name)))
        if delegate or not (elf := self._stand_in.library(name)):
            return Library(needed=(delegate and delegate.needs) or ())
        # The stand-in may be newer than the board, or at worst older.
        lacking = {version for version in elf.defined_versions if self._by_number(version)}
        exports = frozenset(each.name for each in elf.symbols if each.defined and each.version not in lacking)
        return Library(exports, elf.needed, complete=self._stand_in_is_as_new(name))

    def _has(self, name: str) -> bool:
        board = self._board
        if name in board.delegates or board.libraries is not None:
            return name in board.delegates or name in (board.libraries or ())
        return bool(
            (board.glibc and _GLIBC.fullmatch(name))
            or (board.musl and _MUSL.fullmatch(name))
            or (board.libstdcxx and name in _GCC)
            or (board.python and name == "libz.so.1")  # pip cannot work without it
        )

    def _stand_in_is_as_new(self, name: str) -> bool:
        if name in _GCC:
            elf = self._stand_in.library(_GCC[0])
            return bool(elf and f"GLIBCXX_{self._board.libstdcxx}" in elf.defined_versions)
        return bool(self.glibc and numbers(self.glibc) <= self._stand_in.libc_version)

    def _missing(self, name: str, *, sure: bool) -> Finding:
        remedy = f"Install the package that has it (on Debian, `apt-file search {name}` says which)."
        if opened := opened_libraries().get(name):
            remedy = f"It comes with {opened.source}."
        elif _BUNDLED.fullmatch(name):
            remedy = "Its name is that of a library that a wheel bundles. Get a whole copy of that wheel."
        if sure:
            return Finding("no", "library", f"needs {name}, which {self.name} lacks.", remedy)
        return Finding(
            "not known", "library", f"needs {name}, which {self.name} may lack.", f"{remedy} {PROBE}"
        )

    def version_fault(self, library: str, version: str) -> Finding | None:
        if not self._stand_in.own_root and (told := self._by_number(version)) is not False:
            return told
        if not (elf := self._stand_in.library(library)):
            cause = f"needs {version} of {library}, whose versions are not at hand."
            return Finding("not known", "symbol version", cause, "Probe a copy of the board's root.")
        if version in elf.defined_versions or not elf.defined_versions:
            return None
        return self._by_number(version) or self._too_old(version, f"an older {library}")

    def _by_number(self, version: str) -> Finding | Literal[False] | None:
        """False if the profile's numbers do not cover this kind of version."""
        wanted = numbers("GLIBC_2.36" if version == "GLIBC_ABI_DT_RELR" else version)
        for start, firsts in _AS_GLIBCXX.items():
            if version.startswith(start):
                wanted = (3, 4, max((first for key, first in firsts.items() if key <= wanted), default=0))
        if re.fullmatch(r"GLIBC_([\d.]+|ABI_DT_RELR)", version):
            name, own = "glibc ", self.glibc
        elif re.fullmatch(r"(GLIBCXX|CXXABI|GCC)_[\d.]+", version):
            name, own = "the C++ library of GLIBCXX_", self._board.libstdcxx
        else:
            return False
        if not own:
            cause = f"needs {version}, and the profile of {self.name} does not give that library's version."
            return Finding("not known", "symbol version", cause, PROBE)
        return self._too_old(version, name + own) if wanted > numbers(own) else None

    def _too_old(self, version: str, has: str) -> Finding:
        remedy = (
            "It was built on a newer system. Get a build for an older one, or put a newer one on the board."
        )
        return Finding("no", "symbol version", f"needs {version}, and {self.name} has {has}.", remedy)

    def interpreter(self) -> Library | None:
        return self._interpreter

    @functools.cached_property
    def _interpreter(self) -> Library | None:
        root = self._stand_in.python_root()
        elf = root and find_library(
            f"python{self._board.python}", [root / "usr/bin"], self.target.elf_machine, root
        )
        return Library.of(elf) if elf else None


def foreign_copy(name: str, machine: str, board: Board) -> tuple[str, str]:
    """The cause and the remedy, for a library of another machine."""
    opened, wanted = opened_libraries().get(name), machine_name(board.target.elf_machine)
    cause = f"is built for {machine_name(machine)}"
    if machine == "EM_X86_64":
        cause += ": it is the PC's library" + (f", from {opened.on_pc}" if opened and opened.on_pc else "")
    cause += ". The loader passes over it, and says 'No such file or directory'."
    return cause, f"The board needs the {wanted} {name}" + (f" from {opened.source}." if opened else ".")
