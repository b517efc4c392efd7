"""Sysroots: the pinned one, held to the oldest system, or the user's own, laid out as clang expects it."""

import os
import re
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path
from typing import ClassVar, Self

from wheelforge._util.paths import resolve_inside, user_path
from wheelforge._util.versions import numbers
from wheelforge.engine.step import Job
from wheelforge.errors import UsageError
from wheelforge.inputs.local import PickedFiles
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.libc import Libc
from wheelforge.targets.target import ARMV7, Target, target_of

_RUNTIME = re.compile(
    r"[MSgr]?crt[1in]\.o|ld-.*|lib(c|m|dl|rt|util|pthread|mvec|crypt|atomic|gcc_s|stdc\+\+)(_nonshared|-[\d.]+)?\.(a|so.*)"
)
# Not libstdc++.a, which the linker would take before a shared one in another folder.
_GCC_FILES = re.compile(r"crt.*\.o|lib(gcc.*|stdc\+\+\w+|atomic)\.(a|so)|libstdc\+\+\.so")
_COPY_AGAIN = (
    "Install build-essential on the board and copy its /lib and /usr again, or give an SDK's folder."
)


class Sysroot(Tree):
    triple: str
    libc: Libc = field(compare=False)  # the triple names it
    oldest: str  # the version of `libc` that it is held to
    licenses: dict[str, tuple[str, ...]] = field(compare=False)

    @classmethod
    def of(cls, target: Target) -> Self:
        tree = Tree.named(f"sysroot-{target.name}")
        rules = target.triple, target.libc, target.libc_version, target.licenses
        return cls(tree.label, tree.packages, tree.versions, tree.keep, *rules)

    @property
    def release(self) -> str:
        """The version of its own libc."""
        return self.libc.release(self)

    def run(self, job: Job) -> None:
        super().run(job)
        self.libc.limit(job.out, self.triple, self.oldest)


class OwnSysroot(PickedFiles):
    licenses: ClassVar[dict[str, tuple[str, ...]]] = {}  # its libraries stay on the board

    target: Target  # the oldest that its own code runs on
    release: str  # of its glibc

    @classmethod
    def of(cls, given: str | Path) -> Self:
        root = _find_root(given)
        if not (compilers := sorted(_compiler_folders(root), key=lambda each: numbers(each.name))):
            raise UsageError(f"{root} has no crtbeginS.o, which comes with GCC. {_COPY_AGAIN}")
        gcc = max(reversed(compilers), key=lambda each: (root / "usr/include/c++" / each.name).is_dir())
        target = _target_of(gcc / "crtbeginS.o")
        features = (root / "usr/include/features.h").read_text("latin-1")
        if not (minor := re.search(r"#\s*define\s+__GLIBC_MINOR__\s+(\d+)", features)):
            raise UsageError(f"{root} does not have glibc, the only C library that wheelforge builds for.")
        if not (root / "usr/include/c++" / gcc.name).is_dir():
            raise UsageError(f"{root} has no C++ headers for its GCC {gcc.name}. {_COPY_AGAIN}")

        # Clang looks under its own name for the target, where Yocto has its vendor's.
        own = f"usr/include/c++/{gcc.name}/"
        names = {
            name.replace(f"{own}{gcc.parent.name}/", f"{own}{target.triple}/"): name
            for name in _files(root, "usr/include")
        }
        place = f"usr/lib/gcc/{target.triple}/{gcc.name}"
        for file in filter(lambda file: _GCC_FILES.fullmatch(file.name), gcc.iterdir()):
            names[f"{place}/{file.name}"] = str(file.relative_to(root))
        for folder in target.library_folders(Path()):
            for file in real.glob("*") if (real := resolve_inside(root, folder)) else ():
                if _RUNTIME.fullmatch(file.name):
                    names[str(folder / file.name)] = str(folder / file.name)
        found = {name: resolve_inside(root, path) for name, path in names.items()}
        files = {name: file for name, file in found.items() if file and file.is_file()}
        return cls("sysroot", *cls.describe_files(files), target, f"2.{minor[1]}")


def _find_root(given: str | Path) -> Path:
    """The target's root, which an SDK holds beside one for the build machine."""
    folder = user_path(given).resolve()
    if not (given and folder.is_dir()):
        raise UsageError(f"--sysroot {str(given)!r} is no folder. Give an SDK's folder or a copied root.")
    inner = [
        each for each in sorted(folder.glob("sysroots/*")) if "sdk" not in each.name.rpartition("-linux")[0]
    ]
    roots = [each for each in (folder, *inner) if (each / "usr/include/features.h").is_file()]
    if len(roots) > 1:
        raise UsageError(f"{folder} has several roots. Give one, such as {roots[-1]}.")
    if not roots:
        raise UsageError(f"{folder} has no usr/include/features.h, so it is no sysroot. {_COPY_AGAIN}")
    return roots[0]


def _compiler_folders(root: Path) -> Iterator[Path]:
    for pattern in ("usr/lib*/gcc/*/[0-9]*/crtbeginS.o", "usr/lib*/*/[0-9]*/crtbeginS.o"):
        yield from (file.parent for file in root.glob(pattern))


def _target_of(file: Path) -> Target:
    from wheelforge._util.elf import ElfError, parse_elf  # slow to import

    try:
        elf = parse_elf(file.read_bytes())
    except ElfError as error:
        raise UsageError(f"{file} is damaged. {_COPY_AGAIN}") from error
    tags = elf.arm_attributes  # an object file's header does not say how it passes floats
    soft_float = elf.machine == "EM_ARM" and tags.get("TAG_ABI_VFP_ARGS") != 1
    return target_of(file, elf.machine, soft_float=soft_float, cpu_arch=tags.get("TAG_CPU_ARCH", ARMV7))


def _files(root: Path, top: str) -> Iterator[str]:
    for folder, _, names in os.walk(root / top):
        yield from (f"{Path(folder).relative_to(root)}/{name}" for name in names)
