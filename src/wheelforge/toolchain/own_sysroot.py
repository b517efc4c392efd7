"""The C and C++ runtime of the user's Yocto SDK or copied root, laid out as clang expects it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from wheelforge import catalog
from wheelforge.catalog import Target
from wheelforge.errors import UsageError
from wheelforge.sources.local import PickedFiles

_RUNTIME = re.compile(
    r"[MSgr]?crt[1in]\.o|ld-.*|lib(c|m|dl|rt|util|pthread|mvec|crypt|atomic|gcc_s|stdc\+\+)(_nonshared|-[\d.]+)?\.(a|so.*)"
)
_GCC_FILES = re.compile(r"crt.*\.o|lib(gcc.*|stdc\+\+.*|atomic)\.(a|so)")
_MAX_LINKS = 40  # as in Linux
_COPY_AGAIN = (
    "Install build-essential on the board and copy its /lib and /usr again, or give an SDK's folder."
)


@dataclass(frozen=True, eq=False)
class OwnSysroot(PickedFiles):
    licenses: ClassVar[dict[str, tuple[str, ...]]] = {}  # its libraries stay on the board

    arch: str
    release: str  # of its glibc
    armv6: bool

    @classmethod
    def of(cls, given: str | Path) -> Self:
        root = _find_root(given)
        if not (compilers := sorted(_compiler_folders(root), key=lambda each: _numbers(each.name))):
            raise UsageError(f"{root} has no crtbeginS.o, which comes with GCC. {_COPY_AGAIN}")
        gcc = max(reversed(compilers), key=lambda each: (root / "usr/include/c++" / each.name).is_dir())
        target, armv6 = _target_of(gcc / "crtbeginS.o")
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
            for file in _inside(root, str(folder)).glob("*"):
                if _RUNTIME.fullmatch(file.name):
                    names[str(folder / file.name)] = str(folder / file.name)
        files = {name: file for name, path in names.items() if (file := _inside(root, path)).is_file()}
        return cls("sysroot", *cls.describe_files(files), target.name, f"2.{minor[1]}", armv6)


def _find_root(given: str | Path) -> Path:
    """An SDK holds the target's root beside one for the build machine."""
    folder = Path(os.path.expanduser(given)).resolve()  # noqa: PTH111 (it leaves an unknown ~name alone)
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


def _target_of(file: Path) -> tuple[Target, bool]:
    """Also whether it is built for ARMv6."""
    # Slow to import.
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import ARMAttributesSection

    try:
        with file.open("rb") as stream:
            elf = ELFFile(stream)
            tags = {
                attribute.tag: attribute.value
                for section in elf.iter_sections()
                if isinstance(section, ARMAttributesSection)
                for vendor in section.iter_subsections()
                for group in vendor.iter_subsubsections()
                for attribute in group.iter_attributes()
            }
    except ELFError as error:
        raise UsageError(f"{file} is damaged. {_COPY_AGAIN}") from error
    soft_float = elf["e_machine"] == "EM_ARM" and tags.get("TAG_ABI_VFP_ARGS") != 1
    for target in catalog.targets().values():
        if target.elf_machine == elf["e_machine"] and not soft_float:
            return target, tags.get("TAG_CPU_ARCH", 10) < 10  # 10 is ARMv7
    kind = elf["e_machine"].removeprefix("EM_") + " with soft float" * soft_float
    raise UsageError(f"{file} is built for {kind}. wheelforge builds for {', '.join(catalog.targets())}.")


def _files(root: Path, top: str) -> Iterator[str]:
    for folder, _, names in os.walk(root / top):
        yield from (f"{Path(folder).relative_to(root)}/{name}" for name in names)


def _inside(root: Path, name: str) -> Path:
    """Follows links as the board would: none leads out of `root`."""
    path, parts, links = root, name.split("/"), 0
    while parts and links < _MAX_LINKS:
        part = parts.pop(0)
        if part == "..":
            path = path if path == root else path.parent
        elif (path / part).is_symlink():
            target, links = (path / part).readlink(), links + 1
            path = root if target.is_absolute() else path
            parts[:0] = str(target).split("/")
        elif path == root and part in ("lib", "lib64") and not (root / part).exists():
            path = root / "usr" / part  # a copy of /usr alone lacks these links
        else:
            path /= part
    return path


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
