"""What `probe`, `check`, `bench` and `inspect` know of each runtime: its recipe, and its board/ folder."""

import functools
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from packaging.utils import canonicalize_name

from wheelforge._util.documents import Document, check_format, field_name, read_toml, validate
from wheelforge.errors import UsageError
from wheelforge.runtimes.model_files import Paths, Reader, as_list, readers_of
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, recipe_file, variants_folder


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
    """The keys of board/runtime.toml, then what the recipe itself gives."""

    format: Literal[1]
    modules: tuple[str, ...]  # a wheel with one of these, or named for one, is the runtime's
    suffixes: tuple[str, ...]  # of the models that it runs
    backends: re.Pattern[str] = re.compile("default")
    default_backend: str = "default"
    backends_help: str = "no --backend"
    opens: dict[str, Opened] = {}
    # For each stack, the name of a library whose groups are the first numbers of the stack's release.
    stacks: dict[str, re.Pattern[str]] = {}

    name: str
    recipe: str  # as `build` takes it: a built-in name, or a path
    folder: Path  # board/, which need not exist
    script: Path  # the proof's, which runs models for `check` and `bench` too
    readers: dict[str, Reader]  # by suffix


class Runtimes:
    """The runtimes of the user's recipes, then the built-in ones. The first that fits is used."""

    def __init__(self, recipes: Paths = ()) -> None:
        self.given = [_runtime(each) for each in as_list(recipes)]
        self.all = [*self.given, *_built_in()]
        self.opened = {name: opened for each in reversed(self.all) for name, opened in each.opens.items()}
        self.reading: dict[str, Runtime] = {}  # by suffix, in the order in which readers are tried
        for runtime in self.all:
            for suffix in runtime.readers:
                self.reading.setdefault(suffix, runtime)
        self.readers = {suffix: each.readers[suffix] for suffix, each in self.reading.items()}

    def of_wheel(self, distribution: str, modules: Collection[str]) -> Runtime | None:
        names = {distribution, *map(canonicalize_name, modules)}
        return next((each for each in self.all if names & set(map(canonicalize_name, each.modules))), None)


@functools.cache
def _built_in() -> list[Runtime]:
    """One for each core. Those that borrow readers come after the owners."""
    recipes = [each for each in map(load_recipe, builtin_recipes()) if not each.core_of]
    return [_runtime(each.name) for each in sorted(recipes, key=lambda each: not each.models)]


def _runtime(given: str | Path) -> Runtime:
    """A recipe's runtime. The recipe itself supplies the defaults for board/runtime.toml."""
    if given == "":
        raise UsageError("The recipe's path is empty. If it comes from a variable, check that it is set.")
    # With its ./, a folder is not taken for the built-in recipe of that name.
    path = os.path.join(os.curdir, given) if isinstance(given, Path) else given  # noqa: PTH118
    recipe, folder = load_recipe(path), recipe_file(path).parent / "board"
    if not folder.exists() and recipe.core_of and recipe.proof == recipe.core_of.proof:
        folder = variants_folder(path) / "board"
    file = folder / "runtime.toml"
    table = read_toml(file) if file.exists() else {"format": 1}
    check_format(table, 1, file)
    modules = [recipe.name]
    if recipe.bind and (recipe.bind.project / "pyproject.toml").exists():
        project = read_toml(recipe.bind.project / "pyproject.toml").get("project", {})
        modules.append(project.get("name", recipe.name))
    readers = readers_of(recipe)
    suffixes = list(readers) or [model.file.suffix.lower() for model in recipe.proof.models]
    table = {"modules": modules, "suffixes": suffixes} | {field_name(key): table[key] for key in table}
    origin = {"name": recipe.name, "recipe": path, "folder": folder, "script": recipe.proof.script}
    return validate(Runtime, table | origin | {"readers": readers}, file, folder)
