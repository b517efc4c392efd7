"""What `probe`, `check`, `bench` and `inspect` know of each runtime: its recipe, and its board/ folder."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name
from pydantic import Field

from wheelforge._util.documents import Document, check_format, read_toml, validate
from wheelforge.errors import UsageError
from wheelforge.runtimes.model_files import Paths, Reader, as_list, readers_of
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.runtimes.recipe_files import load_recipe, recipe_file, variants_folder

_FILE = "runtime.toml"


class Opened(Document):
    """A vendor's library that the runtime opens with dlopen, so that no binary lists it as needed."""

    source: str  # where the board's copy comes from
    symbols: tuple[str, ...] = ()  # that every release looks up
    other_symbols: tuple[str, ...] = ()  # looked up by the releases whose binaries name them
    needs: tuple[str, ...] = ()  # that it opens in turn
    distributions: tuple[str, ...] = ()  # the wheels that are made to open it
    operators: tuple[str, ...] = ()  # the custom operators that only it can run
    on_pc: str = ""  # where an x86-64 library of this name comes from
    stack: str = ""  # the vendor's software that it is part of, as `Board.stacks` names it


class Runtime(Document):
    """The keys of board/runtime.toml, and where they come from."""

    format: Literal[1]
    modules: tuple[str, ...]  # a wheel with one of these, or named for one, is the runtime's
    suffixes: tuple[str, ...]  # of the models that it runs
    backends: re.Pattern[str] = re.compile("default")
    default_backend: str = "default"
    backends_help: str = "no --backend"
    opens: dict[str, Opened] = Field(default_factory=dict)
    # For each stack, the name of a library whose groups are the first numbers of the stack's release.
    stacks: dict[str, re.Pattern[str]] = Field(default_factory=dict)

    name: str
    recipe: str  # as `build` takes it: a built-in name, or a path
    folder: Path  # board/, which need not exist

    @property
    def script(self) -> Path:
        """The recipe's proof script, which runs its models for `check` and `bench` too."""
        return load_recipe(self.recipe).proof.script


class Runtimes:
    """The runtimes of the user's recipes, then the built-in ones. The first that fits is used."""

    def __init__(self, recipes: Paths = ()) -> None:
        self.given = [_from_recipe(each) for each in as_list(recipes)]
        self.all = [*self.given, *_built_in()]
        self.opened = {name: opened for each in reversed(self.all) for name, opened in each.opens.items()}

    def of_wheel(self, distribution: str, modules: Collection[str]) -> Runtime | None:
        names = {distribution, *map(canonicalize_name, modules)}
        return next((each for each in self.all if names & set(map(canonicalize_name, each.modules))), None)

    @functools.cached_property
    def readers(self) -> dict[str, tuple[Runtime, Reader]]:
        """By the suffix of each format. A built-in recipe leaves a borrowed format to its owner."""
        found: dict[str, tuple[Runtime, Reader]] = {}
        for runtime in self.all:
            recipe = load_recipe(runtime.recipe)
            if recipe.models or runtime in self.given:
                for suffix, reader in readers_of(recipe).items():
                    found.setdefault(suffix, (runtime, reader))
        return found


@functools.cache
def _built_in() -> list[Runtime]:
    found = []
    for file in sorted(FOLDER.glob(f"*/board/{_FILE}")):
        origin = {"name": file.parents[1].name, "recipe": file.parents[1].name, "folder": file.parent}
        found.append(validate(Runtime, read_toml(file) | origin, file, file.parent))
    return found


def _from_recipe(given: str | Path) -> Runtime:
    """The recipe itself supplies what its runtime.toml leaves out, or all if there is none."""
    if given == "":
        raise UsageError("The recipe's path is empty. If it comes from a variable, check that it is set.")
    # With its ./, a folder is not taken for the built-in recipe of that name.
    path = os.path.join(os.curdir, given) if isinstance(given, Path) else given  # noqa: PTH118
    recipe, folder = load_recipe(path), recipe_file(path).parent / "board"
    if not folder.exists() and recipe.core_of and recipe.proof == recipe.core_of.proof:
        folder = variants_folder(path) / "board"
    file = folder / _FILE
    table = read_toml(file) if file.exists() else {"format": 1}
    check_format(table, 1, file)
    modules = [recipe.name]
    if recipe.bind and (recipe.bind.project / "pyproject.toml").exists():
        project = read_toml(recipe.bind.project / "pyproject.toml").get("project", {})
        modules.append(project.get("name", recipe.name))
    suffixes = list(readers_of(recipe)) or [model.file.suffix.lower() for model in recipe.proof.models]
    origin = {"name": recipe.name, "recipe": path, "folder": folder}
    return validate(Runtime, {"modules": modules, "suffixes": suffixes} | table | origin, file, folder)
