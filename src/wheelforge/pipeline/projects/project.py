"""Read what a project says of itself, without running any of it."""

import re
import tempfile
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from packaging.utils import canonicalize_name
from pydantic import BaseModel, Field, StrictBool, StrictStr

from wheelforge._util import wheels
from wheelforge._util.documents import Document, field_name, read_toml, validate
from wheelforge._util.files import sha256_of
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.inputs.local import ArchiveCopy
from wheelforge.inputs.unpack import SourceTree
from wheelforge.pipeline.projects import MARKS
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.settings import PackageKeys, Settings, settings_file

PYPROJECT = "pyproject.toml"
_CIBUILDWHEEL = ("cibuildwheel.toml", ".cibuildwheel.toml", PYPROJECT)  # the first that exists
DESCRIPTION = (*MARKS, *_CIBUILDWHEEL, "setup.cfg", "PKG-INFO", "wheelforge.toml")
MESON = "meson-python"
_BACKENDS = {"mesonpy": MESON, "poetry": "poetry-core", "pdm": "pdm-backend"}  # by module, where that differs
_RUST = ("maturin", "setuptools-rust")


class Link(Document):
    """[tool.wheelforge-link]: the recipe whose libraries the project links against."""

    recipe: str
    version: str | None = None
    option: dict[str, StrictStr | StrictBool] = {}


class _Table(BaseModel):
    """A table of a standard that others extend, so unknown keys pass."""


class _BuildSystem(_Table):
    requires: list[str]
    backend: str = Field("setuptools.build_meta", alias="build-backend")
    backend_path: list[str] = Field([], alias="backend-path")


class _Metadata(_Table):
    name: str | None = None
    version: str | None = None
    requires_python: str | None = Field(None, alias="requires-python")


class _Tools(_Table):
    cibuildwheel: dict[str, Any] = {}
    poetry: _Metadata = _Metadata.model_construct()
    link: Link | None = Field(None, alias="wheelforge-link")


class _Pyproject(Document):
    build_system: _BuildSystem = _BuildSystem.model_construct(None, requires=["setuptools >= 40.8.0"])
    project: _Metadata = _Metadata.model_construct()
    tool: _Tools = _Tools.model_construct()
    dependency_groups: dict[str, Any] = {}

    @classmethod
    def read(cls, file: Path) -> Self:
        table = read_toml(file) if file.exists() else {}
        known = {key: table[key] for key in table if key.replace("-", "_") in cls.model_fields}
        return validate(cls, known, file, file.parent)


@dataclass(frozen=True)
class Project:
    name: str  # for labels; the wheel has the last word on this and the next two
    files: ProjectFiles
    version: str | None = None
    requires_python: str = ""
    backend: str = "backend"
    build_requires: Sequence[str] = ()
    groups: Mapping[str, Any] = field(default_factory=dict)
    cibuildwheel: Mapping[str, Any] = field(default_factory=dict)
    keys: PackageKeys = field(default_factory=PackageKeys)
    link: Link | None = None
    folder: Path = Path()  # where its relative paths start
    is_sdist: bool = True


def read_project(path: Path, settings: Settings) -> Project:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a project's folder, its sdist, or pypi:NAME.")
    if path.is_dir() or path.name in MARKS:
        folder = path if path.is_dir() else path.parent
        files = ProjectFiles.in_folder(folder, without=[settings.out, settings.cache])
        return replace(read_description(folder, folder, files), folder=folder, is_sdist=False)
    from wheelforge.inputs.unpack.archives import extract  # slow to import

    copy = ArchiveCopy(path.name, sha256_of(path), str(path.resolve()))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            extract(path, Path(scratch), strip=None, keep=DESCRIPTION)
            project = read_description(Path(scratch), path, ProjectFiles.of(copy))
        except WheelforgeError as error:
            raise UsageError(str(error).replace(scratch, str(path))) from error
    return replace(project, files=unpacked(project.name, project.version, copy), folder=path.parent)


def unpacked(name: str, version: str | None, sdist: Step, *keep: str) -> ProjectFiles:
    return ProjectFiles.of(SourceTree(name, version or "", sdist, None, keep, (), None))


def read_description(folder: Path, given: Path, files: ProjectFiles) -> Project:
    """Read the project whose `DESCRIPTION` is in `folder`. Messages call it `given`."""
    if not any((folder / mark).is_file() for mark in MARKS):
        raise UsageError(f"{given} has no {' or '.join(MARKS)} at its top. Give a Python project's sdist.")
    pyproject = _Pyproject.read(folder / PYPROJECT)
    named = pyproject.project.name or pyproject.tool.poetry.name
    if not (named or any((folder / name).is_file() for name in ("setup.py", "setup.cfg"))):
        raise UsageError(f"{given} names no project. Add [project], with a `name`, to its {PYPROJECT}.")
    options = next((folder / name for name in _CIBUILDWHEEL if (folder / name).exists()), folder / PYPROJECT)
    info = folder / "PKG-INFO"
    headers = wheels.headers(info.read_bytes() if info.is_file() else b"")
    name = _plain(named or headers["Name"] or given.resolve().name)
    origin, settings = settings_file(folder)
    own = {key: value for key, value in settings.items() if field_name(key) in PackageKeys.model_fields}
    return Project(
        name,
        files,
        pyproject.project.version or headers["Version"],
        pyproject.project.requires_python or headers["Requires-Python"] or "",
        _backend(pyproject.build_system, name),
        pyproject.build_system.requires,
        pyproject.dependency_groups,
        _Pyproject.read(options).tool.cibuildwheel,
        validate(PackageKeys, own, origin, folder),
        pyproject.tool.link,
    )


def _backend(table: _BuildSystem, name: str) -> str:
    required = [canonicalize_name(re.split(r"[^\w.-]", each.strip())[0]) for each in table.requires]
    if rust := [each for each in required if each in _RUST]:
        raise UsageError(
            f"{name} is written in Rust, with {rust[0]}, and wheelforge has no Rust compiler. "
            "Build it with maturin and its --zig option, or use a release that has a wheel for the board."
        )
    module = _plain(table.backend.partition(":")[0].partition(".")[0])
    if table.backend_path:  # the project's own, which wraps one that it requires
        return next(
            (each for each in (MESON, "scikit-build-core", "setuptools") if each in required), "in-tree"
        )
    return _BACKENDS.get(module, module)


def _plain(name: str) -> str:
    """A name in plain letters, since it becomes part of a path that every tool must take."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:80] or "project"
