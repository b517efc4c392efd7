"""Read what the user asks about: wheels, archives, libraries and folders of them."""

import functools
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from email.message import Message
from pathlib import Path, PurePosixPath
from typing import Literal

from packaging import utils
from packaging.markers import Marker
from packaging.requirements import Requirement
from packaging.tags import Tag
from packaging.version import Version

from wheelforge._util.archive_guards import MAX_BYTES
from wheelforge._util.elf import MAGIC, Elf
from wheelforge._util.paths import user_path
from wheelforge._util.wheels import headers
from wheelforge.errors import UsageError, cannot
from wheelforge.runtimes.adapters import Runtime, Runtimes
from wheelforge.runtimes.model_files import first_bytes, leftover, visible_files
from wheelforge.targets.boards import Board
from wheelforge.targets.tags import marker_facts, markers
from wheelforge.verify.audit.contents import DamagedError, Package, is_module, module_parts, read_package
from wheelforge.verify.audit.findings import Finding

_ARCHIVE = re.compile(r".+\.(tar|tgz|tar\.(gz|xz|bz2))", re.IGNORECASE)
LIBRARY = re.compile(r".+\.so(\.[\d.]+)?", re.IGNORECASE)
_TOP_MODULE = re.compile(r"(\w+)(/__init__\.py|\.py|(\.[\w-]+)?\.so)")
_OLD_BOUNDS = re.compile(r"^([\w.-]+ ?(?:\[[^]]*\])?) ?(?:\([<>=!~][^;()]*\)|[<>=!~][^;()]*)")
_NOT_THE_PACKAGE = {"test", "tests", "docs", "examples", "benchmarks", "setup"}
AGAIN = "Download the file itself again, by its raw or download link, and keep its name."
REBUILD = "Build it again with a wheel backend."


@dataclass
class Subject:
    path: Path
    kind: Literal["wheel", "archive", "libraries"]
    contents: Package = field(default_factory=Package)
    faults: list[Finding] = field(default_factory=list)  # that reading it showed
    runtime: Runtime | None = None
    # The rest are from a wheel's name.
    distribution: str = ""
    version: Version | None = None
    tags: frozenset[Tag] = frozenset()

    @functools.cached_property
    def metadata(self) -> Message:
        return headers(self.contents.metadata.get("METADATA", b""))

    @functools.cached_property
    def modules(self) -> list[str]:
        """What it adds to the top of site-packages."""
        found = map(_TOP_MODULE.fullmatch, self.contents.names)
        return sorted({each[1] for each in found if each}) if self.kind == "wheel" else []

    @property
    def in_namespaces(self) -> list[str]:
        """Its outermost packages in folders that are none, such as google.protobuf."""
        found = (re.fullmatch(r"([\w/]+)/__init__\.py", name) for name in self.contents.names)
        packages = {PurePosixPath(each[1]) for each in found if each}
        outermost = (each for each in packages if each.parts[1:] and packages.isdisjoint(each.parents))
        return sorted(".".join(each.parts) for each in outermost)

    @property
    def imports(self) -> list[str]:
        """The names that its users import."""
        names = [*self.modules, *self.in_namespaces]
        return [name for name in names if name.partition(".")[0] not in _NOT_THE_PACKAGE]

    def libraries_for(self, board: Board) -> dict[str, Elf]:
        """Its binaries that a program on the board could load."""
        binaries, machine = self.contents.binaries.items(), board.target.elf_machine
        return {path: elf for path, elf in binaries if elf.machine == machine and not elf.program}

    def extensions_for(self, board: Board) -> list[str]:
        """The names of its compiled modules."""
        native = self.libraries_for(board).items()
        return [".".join(module_parts(path)) for path, elf in native if is_module(path, elf)]

    @property
    def label(self) -> str:
        """The part of its version after the plus."""
        if self.kind == "archive" and (found := re.search(r"\+([a-z0-9.]+)-linux-", self.path.name)):
            return found[1]  # as `build` names it
        return (self.version and self.version.local) or ""

    @property
    def requires(self) -> list[Requirement]:
        """All its requirements that can be read, whatever their markers."""
        return list(filter(None, map(requirement_in, self.metadata.get_all("Requires-Dist", []))))

    def requirements(self, board: Board, extras: Iterable[str] = ()) -> Iterator[Requirement]:
        """Those that it may have on `board`, whatever its kernel's release and its Python's last number."""
        python, machine = marker_facts(board)
        versions = (python, f"{python.rpartition('.')[0]}.99")
        systems = [markers(each, machine) | {"extra": extra} for each in versions for extra in ("", *extras)]
        systems += [each | {"platform_release": "99"} for each in systems]
        for found in self.requires:
            if not found.marker or any(_holds(found.marker, each) for each in systems):
                yield found

    def meets(self, wanted: Requirement) -> bool:
        return self.distribution == wanted.name and wanted.specifier.contains(
            str(self.version), prereleases=True
        )

    def mentions(self, text: str) -> bool:
        """Whether a binary holds a C string that ends so."""
        return any(data.find(text.encode() + b"\0") >= 0 for data in self.contents.data.values())


def requirement_in(line: str) -> Requirement | None:
    """A line of Requires-Dist, less any bounds that only old pips can read. None if no pip can."""
    line = " ".join(line.split())
    for text in (line, _OLD_BOUNDS.sub(r"\1", line)):
        with suppress(ValueError, KeyError):
            found = Requirement(text)
            if found.marker:
                found.marker.evaluate({"platform_release": "6.1", "extra": ""})
            found.name = utils.canonicalize_name(found.name)
            return found
    return None


def _holds(marker: Marker, system: dict[str, str]) -> bool:
    with suppress(ValueError):  # an empty release cannot be compared
        return marker.evaluate(system)
    return False


def read_subjects(given: Sequence[str | Path], runtimes: Runtimes) -> list[Subject]:
    if not given or "" in given:
        raise UsageError("A file's path is empty. Give a wheel, a library or a folder of them.")
    paths = dict.fromkeys(user_path(each) for each in given)
    with cannot("read", "Check the path."):
        subjects = [each for path in paths for each in (_folder(path) if path.is_dir() else [_file(path)])]
    _share_libraries([each for each in subjects if each.kind == "libraries"])
    for subject in subjects:
        subject.runtime = runtimes.of_wheel(subject.distribution, subject.modules)
    return subjects


def _folder(folder: Path) -> list[Subject]:
    packages, libraries = [], Subject(folder, "libraries")
    for file in visible_files(folder):
        name = file.relative_to(folder).as_posix()
        if not file.is_file():
            continue
        if file.suffix.lower() == ".whl" or _ARCHIVE.fullmatch(file.name):
            packages.append(_file(file))
        elif LIBRARY.fullmatch(file.name) and not file.is_symlink():  # a link is another name for one here
            _add_library(libraries, name, file)
    # Source archives lie in the same folders as wheels do.
    found = [
        each
        for each in [*packages, libraries]
        if each.kind == "wheel" or each.contents.binaries or each.faults
    ]
    if not found:
        raise UsageError(f"{folder} holds no wheel and no shared library. Give another folder.")
    return found


def _file(file: Path) -> Subject:
    start, is_wheel = first_bytes(file), file.suffix.lower() == ".whl"
    if is_wheel or _ARCHIVE.fullmatch(file.name):
        subject = Subject(file, "wheel" if is_wheel else "archive")
        if is_wheel:
            _read_name(subject)
        _read_package(subject)
        return subject
    if not start.startswith(MAGIC) and not LIBRARY.fullmatch(file.name):
        raise UsageError(
            f"{file} is not a wheel, a tar archive or a shared library. Give a model with --model."
        )
    subject = Subject(file, "libraries")
    _add_library(subject, file.name, file)
    if not subject.contents.binaries and not subject.faults:
        subject.faults.append(Finding("no", "damaged", "is not a shared library for Linux.", AGAIN))
    return subject


def _read_name(wheel: Subject) -> None:
    try:
        wheel.distribution, wheel.version, _, wheel.tags = utils.parse_wheel_filename(
            f"{wheel.path.stem}.whl"
        )
    except ValueError:
        cause = "is not named NAME-VERSION-PYTHON-ABI-PLATFORM.whl, so pip refuses it."
        wheel.faults.append(Finding("no", "tag", cause, AGAIN))


def _read_package(subject: Subject) -> None:
    try:
        subject.contents = read_package(subject.path)
    except DamagedError as error:
        cause, _ = leftover(subject.path) or (str(error), "")
        subject.faults.append(Finding("no", "damaged", cause, AGAIN))
        return
    subject.faults += map(_damaged, subject.contents.damaged)
    if subject.kind == "wheel" and (missing := {"METADATA", "WHEEL"} - subject.contents.metadata.keys()):
        cause = f"has no .dist-info/{min(missing)}, so pip refuses it."
        subject.faults.append(Finding("no", "damaged", cause, REBUILD))
    names = subject.contents.names
    folders = map(PurePosixPath, set(map(posixpath.dirname, names)))
    if both := {str(each) for folder in folders for each in (folder, *folder.parents)}.intersection(names):
        subject.faults.append(Finding("no", "damaged", "is both a file and a folder.", REBUILD, min(both)))


def _add_library(subject: Subject, name: str, file: Path) -> None:
    size = file.stat().st_size
    if size > MAX_BYTES:
        raise UsageError(
            f"{file} is over the limit of {MAX_BYTES >> 30} GiB. Check that it is the right file."
        )
    with file.open("rb") as stream:
        subject.contents.add(name, stream, size)
    if name in subject.contents.damaged:
        subject.faults.append(_damaged(name))
    elif name not in subject.contents.binaries and (told := leftover(file)):
        subject.faults.append(Finding("no", "damaged", told[0], AGAIN, name))


def _damaged(name: str) -> Finding:
    return Finding("no", "damaged", "is cut short or damaged.", "Copy or download it again.", name)


def _share_libraries(subjects: list[Subject]) -> None:
    """Add to each subject what it needs of the others, as if all were installed together."""
    offered = [
        {
            name: (elf, subject.contents.data[path])
            for path, elf in subject.contents.binaries.items()
            for name in (posixpath.basename(path), elf.soname)
            if name
        }
        for subject in subjects
    ]
    shared = {name: library for each in offered for name, library in each.items()}
    for subject, own in zip(subjects, offered, strict=True):
        queue = list(subject.contents.binaries.values())
        for elf in queue:
            for name in shared.keys() & set(elf.needed) - own.keys():
                own[name] = shared[name]
                subject.contents.binaries[name], subject.contents.data[name] = shared[name]
                queue.append(shared[name][0])
