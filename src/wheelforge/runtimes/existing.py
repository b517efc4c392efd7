"""Libraries, headers and programs that the user has already, named by a recipe's environment variables."""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.version import Version

from wheelforge._util.files import sha256_of
from wheelforge.engine import host
from wheelforge.engine.step import Job, Step
from wheelforge.errors import UsageError
from wheelforge.inputs.local import OwnFiles, PickedFiles
from wheelforge.inputs.origin import version_in
from wheelforge.runtimes.recipe import ExistingTable
from wheelforge.settings import Settings
from wheelforge.targets.target import target_of

# The folder may be a whole system's. These go with the loader, and come from the proof's own root.
_SYSTEM = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so\.\d+")


class Existing(PickedFiles):
    """Copies the user's libraries and headers into a root, with usr/lib and usr/include."""

    variable: str  # that named the libraries
    version: str
    arch: str
    sonames: tuple[str, ...]  # the main library's is the first

    def fits(self, version: str) -> bool:
        return Version(version).release[:2] == Version(self.version).release[:2]


def find_existing(table: ExistingTable) -> Existing | None:
    """The libraries that the recipe's variables name, or None if those are not set."""
    folders, includes = _folders(table.libraries_from), _folders(table.headers_from)
    if not (folders or includes):
        return None
    if not (folders and includes):
        raise UsageError(
            f"Only one of {table.libraries_from} and {table.headers_from} is set. "
            "Set both to bind libraries that you have, or neither to build them."
        )
    if not (version := version_in(includes, table.version_patterns)):
        raise UsageError(
            f"No folder in {table.headers_from} has a version in {' or '.join(table.version_patterns)}. "
            "Give the folder that holds that path."
        )
    libraries = dict(_matches(folders, table.libraries))
    if not (names := [name for name in sorted(libraries) if name.startswith(table.library)]):
        raise UsageError(f"{table.libraries_from} has no {table.library}. Give the folder that holds it.")
    main = libraries[names[0]]
    arch, soname, _ = _read(main)
    # The file's own name may say more than its SONAME.
    numbers = max((re.findall(r"\.(\d+)", name) for name in (soname, main.resolve().name)), key=len)
    if numbers[:2] != version.split(".")[: len(numbers[:2])]:
        raise UsageError(
            f"The headers in {table.headers_from} are version {version}, but {table.library} in "
            f"{table.libraries_from} is {'.'.join(numbers)}. Give the headers and libraries of one release."
        )
    sonames = {soname: main} | _with_needs(libraries, folders, arch)
    files = {f"usr/lib/{name}": file for name, file in (libraries | sonames).items()}
    files |= {f"usr/include/{name}": file for name, file in _matches(includes, table.headers)}
    linked = tuple(name for name, file in sonames.items() if name == soname or libraries.get(name) == file)
    digest, paths = PickedFiles.describe_files(files)
    return Existing(table.library, digest, paths, table.libraries_from, version, arch, linked)


def _folders(variable: str) -> list[Path]:
    folders = [Path(name) for name in os.environ.get(variable, "").strip().split(os.pathsep) if name]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise UsageError(f"{variable} names {missing[0]}, which is no folder. Correct it, or unset it.")
    return folders


def _matches(folders: Sequence[Path], patterns: Sequence[str]) -> Iterator[tuple[str, Path]]:
    """The files that match, by name in their folder. The first folder's come last, and so win."""
    for folder in reversed(folders):
        for file in sorted(file for pattern in patterns for file in folder.glob(pattern) if file.is_file()):
            yield file.relative_to(folder).as_posix(), file


def _with_needs(libraries: dict[str, Path], folders: Sequence[Path], arch: str) -> dict[str, Path]:
    """The libraries, and all that they need from `folders`, by SONAME."""
    found, queue = dict[str, Path](), list(libraries.values())
    seen: set[Path] = set()
    for file in queue:
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        machine, soname, needed = _read(file)
        if machine != arch:
            raise UsageError(f"{file} is built for {machine}, and its neighbours for {arch}. Remove it.")
        found[soname] = libraries.get(soname, file)
        for name in needed:
            if not _SYSTEM.fullmatch(name):
                queue += [folder / name for folder in folders if (folder / name).is_file()][:1]
    return found


def _read(file: Path) -> tuple[str, str, tuple[str, ...]]:
    """A library's architecture, SONAME and needs."""
    from wheelforge._util.elf import ElfError, parse_elf  # slow to import

    try:
        elf = parse_elf(file.read_bytes())
    except ElfError as error:
        raise UsageError(f"{file} is not a Linux library. Copy it from the board again.") from error
    target = target_of(file, elf.machine, soft_float=elf.soft_float)
    return target.arch, elf.soname or file.name, elf.needed


class OwnTool(OwnFiles):
    """Links to the user's program, which finds its own data from where it lies."""

    path: str

    def run(self, job: Job) -> None:
        (job.out / "usr/bin").mkdir(parents=True)
        (job.out / "usr/bin" / self.label).symlink_to(self.path)


def own_tools(table: ExistingTable, settings: Settings) -> dict[str, Step]:
    tools: dict[str, Step] = {}
    for name, variable in table.tools_from.items():
        if not (given := os.environ.get(variable, "").strip()):
            continue
        if not (found := shutil.which(given)):
            raise UsageError(f"{variable} names {given}, which is no program. Correct it, or unset it.")
        if host.runner_name(settings.runner) != "local":
            raise UsageError(
                f"A container cannot run the program in {variable}. Unset it for the pinned one."
            )
        tools[name] = OwnTool(name, sha256_of(Path(found)), str(Path(found).absolute()))
    return tools
