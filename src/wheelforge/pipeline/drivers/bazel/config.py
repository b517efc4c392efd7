"""The format of a recipe's Bazel file. docs/bazel.md describes each key."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import Field, StringConstraints

from wheelforge._util.documents import Document, read_toml, validate
from wheelforge.errors import UsageError, unknown
from wheelforge.runtimes.recipe import InnerPath, Recipe, RecipeFile, RecipeFolder

_RepositoryName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_.-]*$")]
_Options = tuple[Annotated[str, StringConstraints(pattern="^-")], ...]


class Repository(Document):
    """A repository's layers, from the bottom up. Each may be left out."""

    source: str | None = None
    patches: tuple[RecipeFile, ...] = ()
    folder: RecipeFolder | None = None
    borrow: dict[InnerPath, InnerPath] = {}
    write: dict[InnerPath, str] = {}
    linked: bool = True


class Stage(Document):
    targets: Annotated[tuple[str, ...], Field(min_length=1)]
    outputs: Annotated[tuple[InnerPath, ...], Field(min_length=1)]
    project: RecipeFolder
    repositories: dict[_RepositoryName, Repository] = {}


class Variant(Document):
    options: _Options
    repositories: tuple[_RepositoryName, ...] = ()  # that it cannot be built without


class Config(Document):
    version: Annotated[str, StringConstraints(pattern=r"^\d+\.\d+\.\d+$")]
    options: _Options = ()
    workspace: Repository
    core: Stage
    bind: Stage
    variants: dict[str, Variant] = {}

    @property
    def repositories(self) -> list[Repository]:
        return [self.workspace, *self.core.repositories.values(), *self.bind.repositories.values()]


def load_config(recipe: Recipe, file: Path, variants: Iterable[str]) -> Config:
    config = validate(Config, read_toml(file), file, file.parent)
    for each in config.repositories:
        if each.source and each.source not in recipe.all_sources():
            raise UsageError(f"{file}: {unknown('source', each.source, recipe.all_sources())}")
    options = config.options
    for name in variants:
        if not (variant := config.variants.get(name)):
            raise UsageError(f"{recipe.name} has no Bazel build of {name}. Use --builder cmake.")
        pinned = config.core.repositories | config.bind.repositories
        if lacking := [
            each for each in variant.repositories if each not in pinned or not pinned[each].source
        ]:
            raise UsageError(
                f"Bazel cannot build {name}: it needs the repositories {', '.join(lacking)}, and {file.name} "
                "pins no source for them. Use --builder cmake, which needs none of them."
            )
        options += variant.options
    return config.model_copy(update={"options": options})
