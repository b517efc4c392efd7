"""The recipe format. docs/recipes.md describes each key."""

import functools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from packaging.version import Version
from pydantic import (
    AfterValidator,
    DirectoryPath,
    Field,
    FilePath,
    NonNegativeInt,
    PlainValidator,
    PositiveInt,
    StrictBool,
    StrictInt,
    StrictStr,
    StringConstraints,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
    field_validator,
    model_validator,
)

from wheelforge._util.documents import DATA, Document, field_name, read_toml, validate
from wheelforge._util.pins import Pin
from wheelforge.errors import UsageError, unknown
from wheelforge.runtimes import variants
from wheelforge.targets.target import Target, find_target

FORMAT = 1
MEGABYTES_PER_JOB = 1000
FOLDER = DATA / "recipes"
_SHARED = FOLDER / "sources.toml"
Builder = Literal["cmake", "bazel"]


def _beside_recipe(value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    assert isinstance(info.context, Path)
    return check(os.path.normpath(info.context / value) if isinstance(value, str) else value)


def _architecture(spelling: str) -> str:
    try:
        return find_target(spelling).name
    except UsageError as error:
        raise ValueError(str(error)) from error


def _inside(path: str) -> str:
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise ValueError(f"{path!r} leaves its folder. Give a relative path without '..'.")
    return path


RecipeFile = Annotated[FilePath, WrapValidator(_beside_recipe)]
RecipeFolder = Annotated[DirectoryPath, WrapValidator(_beside_recipe)]
Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+-]*$")]
InnerPath = Annotated[str, AfterValidator(_inside)]
_Commit = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
_VersionPatterns = Annotated[dict[InnerPath, re.Pattern[str]], Field(min_length=1)]
_Architecture = Annotated[str, AfterValidator(_architecture)]
_Architectures = tuple[_Architecture, ...]


class _Selection(Document):
    """What is taken from a source, wherever it comes from."""

    version: str
    licenses: Annotated[tuple[InnerPath, ...], Field(min_length=1)]
    strip: NonNegativeInt = 1
    folder: Annotated[InnerPath, AfterValidator(lambda path: "/".join(Path(path).parts))] = ""
    keep: tuple[str, ...] = ()
    patches: tuple[RecipeFile, ...] = ()
    architectures: _Architectures = ()


class Source(_Selection, Pin):
    commit: _Commit | None = None  # upstream's, for the record


class GitSource(_Selection):
    """A source taken from git, for a commit whose archive has no known hash."""

    git: Annotated[str, StringConstraints(pattern=r"^(https?|file)://\S+$")]
    commit: _Commit


def _source(table: Any, info: ValidationInfo) -> _Selection:
    if isinstance(table, _Selection):
        return table
    kind = GitSource if isinstance(table, dict) and "git" in map(field_name, table) else Source
    return kind.model_validate(table, context=info.context)


class CoreTable(Document):
    project: RecipeFolder
    architectures: _Architectures = ()  # of a part; none means all
    sources: tuple[str, ...] = ()
    include: tuple[RecipeFolder, ...] = ()
    tools: tuple[Name, ...] = ()
    host_programs: bool = False
    defines: dict[Name, StrictStr | StrictBool | StrictInt] = {}


class BindTable(Document):
    project: RecipeFolder
    sources: tuple[str, ...] = ()
    include: tuple[RecipeFolder, ...] = ()
    sdist: Name | None = None  # the part that generates the rest of a setuptools project


class MainSource(Document):
    name: str
    version_patterns: _VersionPatterns


class ExistingTable(Document):
    """How to bind libraries that the user has already. The first two name environment variables."""

    libraries_from: Name
    headers_from: Name
    library: Name  # the one that says the version and the architecture
    libraries: tuple[InnerPath, ...]
    headers: tuple[InnerPath, ...]
    version_patterns: _VersionPatterns
    source_version_patterns: dict[InnerPath, re.Pattern[str]] = {}
    tools_from: dict[Name, Name] = {}


class ProofModel(Document):
    file: RecipeFile
    reference: RecipeFile
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    ways: tuple[str, ...] | dict[_Architecture, tuple[str, ...]] = ()


_Suffix = Annotated[str, StringConstraints(pattern=r"^\.[a-z0-9]+$")]


class ModelsTable(Document):
    suffix: _Suffix
    other_suffixes: tuple[_Suffix, ...] = ()  # of further formats that the reader takes
    reader: RecipeFile
    checker: RecipeFolder


class ProofTable(Document):
    script: RecipeFile
    programs: RecipeFolder
    models: Annotated[tuple[ProofModel, ...], Field(min_length=1)]


class Recipe(Document):
    format: int
    name: Name
    version: Annotated[str, AfterValidator(lambda text: str(Version(text)))]
    label: Annotated[str, StringConstraints(pattern=r"^([a-z0-9]+(\.[a-z0-9]+)*)?$")] = ""
    built: bool = True
    caveat: str = ""  # told with every plan and build
    description: str
    architectures: Annotated[_Architectures, Field(min_length=1)]
    pythons: tuple[str, ...] = ()  # those that the source supports; none means all
    megabytes_per_job: PositiveInt = MEGABYTES_PER_JOB
    libstdcxx: Literal["static", "shared"] = "static"
    needed_on_board: dict[_Architecture, tuple[str, ...]] = {}
    all_or_nothing: bool = False
    builder: Builder = "cmake"
    parts: dict[Name, CoreTable] = {}
    core: CoreTable | None = None
    core_of: "Recipe | None" = None  # written as a built-in recipe's name
    bind: BindTable | None = None
    bazel: RecipeFile | None = None
    proof: ProofTable
    models: ModelsTable | None = None
    models_of: tuple[Name, ...] = ()  # built-in recipes whose readers it borrows
    existing: ExistingTable | None = None
    main_source: MainSource | None = None
    sources: dict[Name, Annotated[Source | GitSource, PlainValidator(_source)]] = {}

    @field_validator("sources", mode="before")
    @classmethod
    def _with_shared_pins(cls, tables: Any) -> Any:
        """Lay each table that names no place over the shared source of its name.

        One that is `within` a shared source has that one's pin.
        """
        if not isinstance(tables, dict):
            return tables
        for name, table in (tables := dict(tables)).items():
            written = {field_name(key): key for key in table} if isinstance(table, dict) else None
            if written and "within" in written:
                own = dict(table)
                if (outer := str(own.pop(written["within"]))) not in _shared_tables():
                    raise ValueError(unknown("shared source", outer, _shared_tables()))
                pin = ("from", "sha256", "sha1", "size", "excerpt", "strip")
                tables[name] = {
                    key: value for key, value in _shared_tables()[outer].items() if key in pin
                } | own
            elif written is not None and not {"from", "git"} & set(written):
                shared = _shared_tables().get(name, {})
                patches = [str(FOLDER / patch) for patch in shared.get("patches", ())]
                tables[name] = variants.lay_over(shared | {"patches": patches}, table)
        return tables

    @model_validator(mode="after")
    def _names_fit(self) -> Self:
        if self.bind and self.bind.sdist and self.bind.sdist not in self.parts:
            raise ValueError(unknown("part", self.bind.sdist, self.parts))
        known = list(self.all_sources())
        if self.main_source and self.main_source.name not in known:
            raise ValueError(unknown("source", self.main_source.name, known))
        for part, table in [*self.parts.items(), ("", self.core), ("", self.bind)]:
            if wrong := [name for name in (table.sources if table else ()) if name not in known]:
                raise ValueError(unknown("source", wrong[0], known))
            if part in known:
                raise ValueError(f"{part!r} is both a part and a source. Rename one.")
            known += filter(None, [part])  # a part serves those after it
            folders = [folder.name for folder in (table.project, *table.include)] if table else []
            if len(set(folders)) < len(folders):
                raise ValueError(f"A project and its `include` need different folder names, not {folders}.")
        return self

    def labelled(self, words: Sequence[str]) -> Self:
        """A copy with its label and `words` in the local part of its version, and of its core's."""
        version = Version(self.version)
        local = ".".join(filter(None, [self.label, version.local, *words]))
        text = str(Version(f"{version.public}+{local}")) if local else self.version
        return self.model_copy(
            update={"version": text, "core_of": self.core_of and self.core_of.labelled(words)}
        )

    def pythons_on(self, target: Target) -> list[str]:
        return [each for each in target.pythons() if each in (self.pythons or [each])]

    def all_sources(self) -> dict[str, Source | GitSource]:
        """The recipe's own sources, over those that recipes share."""
        return {**_shared_sources(), **self.sources}


@functools.cache
def _shared_tables() -> dict[str, Any]:
    return read_toml(_SHARED)


@functools.cache
def _shared_sources() -> dict[str, Source]:
    return {name: validate(Source, table, _SHARED, FOLDER) for name, table in _shared_tables().items()}
