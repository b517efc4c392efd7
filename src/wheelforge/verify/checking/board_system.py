"""A board, as the loader sees it."""

import functools
import re
from typing import Literal

from wheelforge._util.versions import numbers
from wheelforge.runtimes.adapters import Opened
from wheelforge.targets.boards import Board
from wheelforge.targets.libc import LIBCS
from wheelforge.verify.audit.findings import Finding, machine_name
from wheelforge.verify.audit.system import Library, System, find_library
from wheelforge.verify.checking.stand_in import StandIn

_GCC = ("libstdc++.so.6", "libgcc_s.so.1")
_OF_EVERY_PYTHON = ("libc.so.6", "libm.so.6", "libpthread.so.0", "libdl.so.2", "libutil.so.1")  # on glibc
_BUNDLED = re.compile(r".+-[0-9a-f]{8}(\..+)?\.so.*")  # as auditwheel names what it adds to a wheel
# The first GLIBCXX of the release of GCC that brought each of these. Older ones are on every system.
_AS_GLIBCXX = {
    "CXXABI_1.3.": {12: 26, 13: 29, 14: 31, 15: 33, 16: 35},
    "GCC_": {9: 26, 11: 29, 12: 30, 13: 31, 14: 33, 15: 34, 16: 35},
}
PROBE = "`wheelforge probe` makes a profile that knows."


class BoardSystem(System):
    def __init__(self, board: Board, stand_in: StandIn, opened: dict[str, Opened]) -> None:
        self.board, self._stand_in, self.opened = board, stand_in, opened
        self.name, self.target, self.glibc = board.name, board.target, board.glibc
        unsure = tuple({4096, self.target.page_size}) if self.target.bits == 64 else (4096,)
        self.page_sizes = (board.page_size,) if board.page_size else unsure
        self.refuses_executable_stack = numbers(board.glibc or "") >= (2, 41) if board.libc else None
        self._library = functools.cache(self._find)

    def library(self, name: str) -> Library | Finding:
        return self._library(name)

    def _find(self, name: str) -> Library | Finding:
        board, delegate = self.board, self.board.delegates.get(name)
        for other in LIBCS.values():
            if board.libc and board.libc != other and re.fullmatch(other.main, name):
                cause = f"is linked to {other.name}, and {self.name} has {board.libc.name}."
                return Finding("no", "libc", cause, f"Get a build for {board.libc.name}.")
        if delegate and delegate.machine not in (None, self.target.elf_machine):
            cause, remedy = self.foreign_copy(name, str(delegate.machine))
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
        board = self.board
        if name in board.delegates or board.libraries is not None:
            return name in board.delegates or name in (board.libraries or ())
        return bool(
            (board.libc and re.fullmatch(board.libc.parts, name))
            or (board.libstdcxx and name in _GCC)
            or (board.python and name == "libz.so.1")  # pip cannot work without it
        )

    def _stand_in_is_as_new(self, name: str) -> bool:
        if name in _GCC:
            elf = self._stand_in.library(_GCC[0])
            return bool(elf and f"GLIBCXX_{self.board.libstdcxx}" in elf.defined_versions)
        return bool(self.glibc and numbers(self.glibc) <= self._stand_in.libc_version)

    def _missing(self, name: str, *, sure: bool) -> Finding:
        remedy = f"Install the package that has it (on Debian, `apt-file search {name}` says which)."
        if name in self.opened:
            remedy = f"It comes with {self.opened[name].source}."
        elif _BUNDLED.fullmatch(name):
            remedy = "Its name is that of a library that a wheel bundles. Get a whole copy of that wheel."
        if sure:
            return Finding("no", "library", f"needs {name}, which {self.name} lacks.", remedy)
        cause = f"needs {name}, which {self.name} may lack."
        return Finding("not known", "library", cause, f"{remedy} {PROBE}")

    def version_fault(self, library: str, version: str) -> Finding | None:
        if not self._stand_in.own_root and (told := self._by_number(version)) is not False:
            return told
        elf = self._stand_in.library(library)
        if not elf:
            cause = f"needs {version} of {library}, whose versions are not at hand."
            return Finding("not known", "symbol version", cause, "Probe a copy of the board's root.")
        if version in elf.defined_versions or not elf.defined_versions:
            return None
        return self._by_number(version) or self._too_old(version, f"an older {library}")

    def _by_number(self, version: str) -> Finding | Literal[False] | None:
        """Judge a symbol version by the profile's numbers. False if they do not cover its kind."""
        wanted = numbers("GLIBC_2.36" if version == "GLIBC_ABI_DT_RELR" else version)
        for start, firsts in _AS_GLIBCXX.items():
            if version.startswith(start):
                release = numbers(version.removeprefix(start))
                wanted = (3, 4, max((first for key, first in firsts.items() if (key,) <= release), default=0))
        if re.fullmatch(r"GLIBC_([\d.]+|ABI_DT_RELR)", version):
            name, own = "glibc ", self.glibc
        elif re.fullmatch(r"(GLIBCXX|CXXABI|GCC)_[\d.]+", version):
            name, own = "the C++ library of GLIBCXX_", self.board.libstdcxx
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

    @functools.cached_property
    def interpreter(self) -> Library | None:
        root = self._stand_in.python_root()
        elf = root and find_library(
            f"python{self.board.python}", [root / "usr/bin"], self.target.elf_machine, root
        )
        return Library.of(elf) if elf else None

    @functools.cached_property
    def loaded_by_python(self) -> tuple[str, ...]:
        return self.interpreter.needed if self.interpreter else _OF_EVERY_PYTHON

    def may_be_in_python(self, symbol: str) -> bool:
        """Debian's Pythons are linked to Expat and zlib, and Yocto's are not."""
        if self.interpreter and self._stand_in.own_root:
            return False
        zlib = self.library("libz.so.1")
        return symbol.startswith("XML_") or (isinstance(zlib, Library) and symbol in zlib.exports)

    def foreign_copy(self, name: str, machine: str) -> tuple[str, str]:
        """The cause and the remedy, for a library of another machine."""
        opened, wanted = self.opened.get(name), machine_name(self.target.elf_machine)
        cause = f"is built for {machine_name(machine)}"
        if machine == "EM_X86_64":
            cause += ": it is the PC's library" + (
                f", from {opened.on_pc}" if opened and opened.on_pc else ""
            )
        cause += ". The loader passes over it, and says 'No such file or directory'."
        return cause, f"The board needs the {wanted} {name}" + (f" from {opened.source}." if opened else ".")
