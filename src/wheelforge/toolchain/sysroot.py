"""A sysroot whose glibc offers only the symbols that the oldest supported system has."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

from wheelforge.catalog import Target
from wheelforge.step import Facts, Job
from wheelforge.unpack import Tree

if TYPE_CHECKING:
    from wheelforge.elf import Symbol

# Their old versions take other arguments than the headers now declare.
_CHANGED_SIGNATURE = ("totalorder",)


@dataclass(frozen=True, eq=False)
class Sysroot(Tree):
    uses = ("elf.py",)
    # Those of what the toolchain itself links in, by their paths in the sysroot.
    licenses: ClassVar[dict[str, tuple[str, ...]]] = {
        "gcc-runtime": ("usr/share/doc/gcc-10-base/copyright", "usr/share/common-licenses/GPL-3"),
        "glibc-startup": ("usr/share/doc/libc6/copyright", "usr/share/common-licenses/LGPL-2.1"),
    }

    triple: str
    glibc: str

    @classmethod
    def of(cls, target: Target) -> Self:
        tree = Tree.named(f"sysroot-{target.name}")
        return cls(tree.label, tree.packages, tree.versions, tree.keep, target.triple, target.glibc)

    @property
    def release(self) -> str:
        """Of its own glibc, before any symbol is hidden."""
        return self.versions["libc6"].partition("-")[0]

    def run(self, job: Job) -> Facts:
        facts = super().run(job)
        for name in ("libc.so.6", "libm.so.6", "libpthread.so.0"):
            hide_newer_symbols(job.out / "lib" / self.triple / name, self.glibc)
        # Or libstdc++'s headers would wait on locks with calls that came with glibc 2.30.
        (config,) = job.out.glob(f"usr/include/{self.triple}/c++/*/bits/c++config.h")
        config.write_bytes(
            re.sub(rb"#define _GLIBCXX_USE_PTHREAD_\w+_CLOCK(WAIT|LOCK) 1", b"", config.read_bytes())
        )
        return facts


def hide_newer_symbols(library: Path, glibc: str) -> None:
    """Make the linker pick, of each symbol, the newest version that `glibc` has.

    `exp`, for one, would otherwise need glibc 2.29. Choosing at link time leaves the object files
    unversioned, so that static libraries still link with any other toolchain.
    """
    from wheelforge.elf import HIDDEN_VERSION, read_elf  # slow to import

    with library.open("r+b") as stream:
        versions: dict[str, dict[tuple[int, ...], Symbol]] = defaultdict(dict)
        for symbol in read_elf(stream).symbols:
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


def numbers(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version))
