"""Read what a project says of itself, without running any of it."""

import re
import tempfile
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, StrictBool, StrictStr

from wheelforge._util import wheels
from wheelforge._util.documents import Document, read_toml, validate
from wheelforge._util.files import sha256_of
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.inputs.local import ArchiveCopy
from wheelforge.inputs.unpack import SourceTree
from wheelforge.pipeline.projects import MARKS
from wheelforge.pipeline.projects.folder import ProjectFolder
from wheelforge.settings import Settings

PYPROJECT = "pyproject.toml"
_CIBUILDWHEEL = ("cibuildwheel.toml", ".cibuildwheel.toml", PYPROJECT)  # the first that exists
_BACKENDS = {"setuptools": "setuptools", "scikit_build_core": "scikit-build-core"}  # by module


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
    version: str | None
    requires_python: str
    backend: str
    build_requires: list[str]
    groups: Mapping[str, Any]
    cibuildwheel: Mapping[str, Any]
    link: Link | None
    folder: Path  # where its relative paths start
    source: Step  # its output is the project's files


def read_project(path: Path, settings: Settings) -> Project:
    if not path.exists():
        raise UsageError(f"{path} does not exist. Give a project's folder, or its sdist.")
    if path.is_dir() or path.name in MARKS:
        folder = path if path.is_dir() else path.parent
        return _read(folder, folder, ProjectFolder.of(folder, without=[settings.out, settings.cache]))
    from wheelforge.inputs.unpack.archives import extract  # slow to import

    copy = ArchiveCopy(path.name, sha256_of(path), str(path.resolve()))
    with tempfile.TemporaryDirectory() as scratch:
        try:
            extract(path, Path(scratch), strip=None, keep=(*MARKS, *_CIBUILDWHEEL, "PKG-INFO"))
            return _read(Path(scratch), path, copy)
        except WheelforgeError as error:
            raise UsageError(str(error).replace(scratch, str(path))) from error


def _read(folder: Path, given: Path, files: Step) -> Project:
    if not any((folder / mark).is_file() for mark in MARKS):
        raise UsageError(f"{given} has no {' or '.join(MARKS)} at its top. Give a Python project's sdist.")
    pyproject = _Pyproject.read(folder / PYPROJECT)
    if not (pyproject.project.name or any((folder / name).is_file() for name in ("setup.py", "setup.cfg"))):
        raise UsageError(f"{given} names no project. Add [project], with a `name`, to its {PYPROJECT}.")
    options = next((folder / name for name in _CIBUILDWHEEL if (folder / name).exists()), folder / PYPROJECT)
    info = folder / "PKG-INFO"
    headers = wheels.headers(info.read_bytes() if info.is_file() else b"")
    name = _plain(pyproject.project.name or headers["Name"] or given.resolve().name)
    version = pyproject.project.version or headers["Version"]
    return Project(
        name,
        version,
        pyproject.project.requires_python or headers["Requires-Python"] or "",
        _backend(pyproject.build_system, given),
        pyproject.build_system.requires,
        pyproject.dependency_groups,
        _Pyproject.read(options).tool.cibuildwheel,
        pyproject.tool.link,
        given if given.is_dir() else given.parent,
        SourceTree(name, version or "", files, None, (), (), None) if given.is_file() else files,
    )


def _backend(table: _BuildSystem, given: Path) -> str:
    modules = [table.backend]
    if table.backend_path:  # the project's own, which wraps one that it requires
        modules += [requirement.lower().replace("-", "_") for requirement in table.requires]
    for module in modules:
        if found := _BACKENDS.get(re.split(r"\W", module)[0]):
            return found
    raise UsageError(
        f"{given} is built by {table.backend}, and wheelforge can cross-compile only with "
        f"{' and '.join(_BACKENDS.values())}. Build it with cibuildwheel, or change its `build-backend`."
    )


def _plain(name: str) -> str:
    """A name in plain letters, since it becomes part of a path that every tool must take."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return "-".join(re.findall(r"[a-z0-9]+", letters.lower()))[:80] or "project"
