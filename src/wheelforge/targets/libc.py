"""What differs between C libraries."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge._util.versions import numbers
from wheelforge.inputs.unpack import Tree

if TYPE_CHECKING:
    from wheelforge._util.elf import Symbol

# The older spellings, by the glibc 2.N that each stands for, with the first pip that knows it.
LEGACY = {17: ("manylinux2014", "19.3"), 12: ("manylinux2010", "19.0"), 5: ("manylinux1", "8.1")}
_GLIBC_PARTS = r"ld-linux.*|lib(c|m|dl|rt|util|pthread|resolv|anl)\.so\.\d"
_MUSL = r"(libc\.musl|ld-musl)-.*"
# Their old versions take other arguments than the headers now declare.
_CHANGED_SIGNATURE = ("totalorder",)


@dataclass(frozen=True)
class Libc:
    name: str
    tag: str  # what its portable wheel tags start with
    first_pip: str  # to know those tags
    package: str  # that holds it in a pinned tree
    main: str  # a pattern for the library that shows a binary to be linked to it
    parts: str  # and one for all the libraries that it comes as
    stamp: str  # finds its version in the first

    def release(self, tree: Tree) -> str:
        """Its version in a pinned tree."""
        return tree.versions[self.package].partition("-")[0]

    def platforms(self, version: str, oldest: str, machine: str) -> Iterator[tuple[str, str]]:
        """The portable tags that fit this version, best first, each with the first pip that knows it."""
        major, minor, *_ = (*numbers(version), 0)
        for each in range(minor, -1, -1):
            yield f"{self.tag}_{major}_{each}_{machine}", self.first_pip

    def limit(self, sysroot: Path, triple: str, version: str) -> None:
        """Keep a sysroot from offering more than `version` has. With no symbol versions, nothing can."""


class Glibc(Libc):
    def platforms(self, version: str, oldest: str, machine: str) -> Iterator[tuple[str, str]]:
        for minor in range(numbers(version)[1], numbers(oldest)[1] - 1, -1) if oldest else ():
            yield f"{self.tag}_2_{minor}_{machine}", self.first_pip
            if minor in LEGACY:
                yield f"{LEGACY[minor][0]}_{machine}", LEGACY[minor][1]

    def limit(self, sysroot: Path, triple: str, version: str) -> None:
        for name in ("libc.so.6", "libm.so.6", "libpthread.so.0"):
            hide_newer_symbols(sysroot / "lib" / triple / name, version)
        # Or libstdc++'s headers would wait on locks with calls that came with glibc 2.30.
        (config,) = sysroot.glob(f"usr/include/{triple}/c++/*/bits/c++config.h")
        config.write_bytes(
            re.sub(rb"#define _GLIBCXX_USE_PTHREAD_\w+_CLOCK(WAIT|LOCK) 1", b"", config.read_bytes())
        )


GLIBC = Glibc(
    "glibc", "manylinux", "20.3", "libc6", r"libc\.so\.6", _GLIBC_PARTS, r"release version (2\.\d+)"
)
MUSL = Libc("musl", "musllinux", "21.2", "musl", _MUSL, _MUSL, r"\x00(1\.\d)\.\d+\x00")
LIBCS = {libc.name: libc for libc in (GLIBC, MUSL)}


def hide_newer_symbols(library: Path, glibc: str) -> None:
    """Make the linker pick, of each symbol, the newest version that `glibc` has.

    `exp`, for one, would otherwise need glibc 2.29. Choosing at link time leaves the object files
    unversioned, so that static libraries still link with any other toolchain.
    """
    from wheelforge._util.elf import HIDDEN_VERSION, parse_elf  # slow to import

    with library.open("r+b") as stream:
        versions: dict[str, dict[tuple[int, ...], Symbol]] = defaultdict(dict)
        for symbol in parse_elf(stream.read()).symbols:
            if symbol.defined and (release := numbers(symbol.version or "")):
                versions[symbol.name][release] = symbol
        for name, symbols in versions.items():
            if not any(symbol.default and release > numbers(glibc) for release, symbol in symbols.items()):
                continue
            usable = [release for release in symbols if release <= numbers(glibc)]
            chosen = None if name.startswith(_CHANGED_SIGNATURE) else max(usable, default=None)
            for release, symbol in symbols.items():
                stream.seek(symbol.version_offset)
                index = int.from_bytes(stream.read(2), "little") & ~HIDDEN_VERSION
                stream.seek(symbol.version_offset)
                stream.write((index if release == chosen else index | HIDDEN_VERSION).to_bytes(2, "little"))
