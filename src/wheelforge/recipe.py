"""The recipe format. docs/recipes.md describes each key."""

import functools
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    DirectoryPath,
    Field,
    FilePath,
    NonNegativeInt,
    PositiveInt,
    StringConstraints,
    ValidationInfo,
    WrapValidator,
    model_validator,
)
from pydantic_core.core_schema import ValidatorFunctionWrapHandler

from wheelforge import catalog
from wheelforge.documents import DATA, Document, read_toml, validate
from wheelforge.errors import UsageError, unknown
from wheelforge.pins import Pin

FORMAT = 1
FOLDER = DATA / "recipes"
Builder = Literal["cmake", "bazel"]


def _beside_recipe(value: Any, check: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    assert isinstance(info.context, Path)
    return check(str(info.context / value) if isinstance(value, str) else value)


def _architecture(spelling: str) -> str:
    try:
        return catalog.find_target(spelling).name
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
_Architectures = tuple[Annotated[str, AfterValidator(_architecture)], ...]


class Source(Pin):
    version: str
    licenses: Annotated[tuple[InnerPath, ...], Field(min_length=1)]
    strip: NonNegativeInt = 1
    keep: tuple[str, ...] = ()
    patches: tuple[RecipeFile, ...] = ()
    architectures: _Architectures = ()


class CoreTable(Document):
    project: RecipeFolder
    sources: tuple[str, ...] = ()
    defines: dict[Name, str | bool | int] = Field(default_factory=dict)


class BindTable(Document):
    project: RecipeFolder
    sources: tuple[str, ...] = ()


class Model(Document):
    file: RecipeFile
    reference: RecipeFile
    tolerance: Annotated[float, Field(ge=0, allow_inf_nan=False)]


class ProofTable(Document):
    script: RecipeFile
    programs: RecipeFolder
    models: Annotated[tuple[Model, ...], Field(min_length=1)]


class Recipe(Document):
    format: int
    name: Name
    version: Name
    description: str
    architectures: Annotated[_Architectures, Field(min_length=1)]
    megabytes_per_job: PositiveInt = 1000
    builder: Builder = "cmake"
    core: CoreTable | None = None
    bind: BindTable | None = None
    bazel: RecipeFile | None = None
    proof: ProofTable
    sources: dict[Name, Source] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _sources_exist(self) -> Self:
        for name in (name for table in (self.core, self.bind) if table for name in table.sources):
            if name not in self.all_sources():
                raise ValueError(unknown("source", name, self.all_sources()))
        return self

    def all_sources(self) -> dict[str, Source]:
        """The recipe's own sources, over those that recipes share."""
        return _shared_sources() | self.sources


@functools.cache
def _shared_sources() -> dict[str, Source]:
    file = FOLDER / "sources.toml"
    return {name: validate(Source, table, file, FOLDER) for name, table in read_toml(file).items()}


def builtin_recipes() -> list[str]:
    return sorted(file.parent.name for file in FOLDER.glob("*/recipe.toml"))


def load_recipe(name: str | Path) -> Recipe:
    """`name` is a built-in recipe, or the path of a recipe's folder or file."""
    if isinstance(name, str) and name.lower() in builtin_recipes():
        file = FOLDER / name.lower() / "recipe.toml"
    elif (path := Path(name)).exists() or len(path.parts) > 1:
        file = path / "recipe.toml" if path.is_dir() else path
    else:
        raise UsageError(unknown("recipe", str(name), builtin_recipes()) + " A recipe's path works too.")
    table = read_toml(file)
    # Checked first, because a later format may have keys that this release does not know.
    if (found := next((value for key, value in table.items() if key.lower() == "format"), None)) != FORMAT:
        if isinstance(found, int) and found > FORMAT:
            raise UsageError(f"{file} has format {found}, newer than this wheelforge. Upgrade wheelforge.")
        raise UsageError(f"{file} must start with the line `format = {FORMAT}`.")
    return validate(Recipe, table, file, file.parent.resolve())
