"""Find the user's models, read them with the recipes' readers, and say what they need of a runtime."""

import functools
import os
import re
import runpy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from wheelforge._util.paths import user_path
from wheelforge.errors import UsageError, cannot
from wheelforge.models import ModelInfo
from wheelforge.runtimes.recipe import Recipe
from wheelforge.runtimes.recipe_files import load_recipe

Paths = str | Path | Sequence[str | Path]
Reader = Callable[[Path], ModelInfo]
# What a failed download leaves under a file's name, by its first bytes: the cause and the remedy.
_LEFTOVERS = {
    rb"\Z": ("is empty.", "Download or export it again."),
    rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|html|head|body|meta|script|title|error)": (
        "is a web page, not the file that it is named for.",
        "Download the file itself, by its raw or download link.",
    ),
    rb"version https://git-lfs": (
        "is a Git LFS pointer, not the file that it is named for.",
        "Run `git lfs pull` in its repository.",
    ),
}


class Need(TypedDict):
    """An operator as models use it. Recipes get these as JSON."""

    kind: str
    name: str
    version: int
    types: tuple[str, ...]
    details: str


Needs = list[Need]


def as_list(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def function_in(script: Path, name: str) -> Any:
    """Run a recipe's script, and return one of its functions."""
    defined = runpy.run_path(str(script))
    if name not in defined:
        raise UsageError(f"{script} has no function `{name}`. Define it there.")
    return defined[name]


def readers_of(recipe: Recipe) -> dict[str, Reader]:
    """A recipe's own and borrowed readers, by suffix. Each is loaded at its first use, which is slow."""
    load = functools.cache(function_in)
    tables = filter(None, [recipe.models, *(load_recipe(name).models for name in recipe.models_of)])
    return {
        suffix: functools.partial(lambda script, file: load(script, "read")(file), table.reader)
        for table in tables
        for suffix in (table.suffix, *table.other_suffixes)
    }


def read_models(recipe: Recipe, paths: Iterable[str | Path]) -> list[ModelInfo]:
    readers = readers_of(recipe)
    if not readers:
        raise UsageError(f"{recipe.name} reads no models. Leave --model out, or add [models] to the recipe.")
    return [model for _, model in read_files(paths, readers)]


def read_files(paths: Iterable[str | Path], readers: Mapping[str, Reader]) -> list[tuple[str, ModelInfo]]:
    """Each model, after the suffix of its format. `paths` are files of any suffix, and folders to search."""
    files: dict[str, Path] = {}
    with cannot("read", "Check the path."):
        for given in paths:
            if given == "":  # as a path, it would be the current folder
                raise UsageError("A model's path is empty. If it is from a variable, check that it is set.")
            path = user_path(given)
            for file in _models_in(path, sorted(readers)) if path.is_dir() else [path]:
                files.setdefault(os.path.realpath(file), file)
        return [_read(checked_file(file), readers) for file in files.values()]


def _read(file: Path, readers: Mapping[str, Reader]) -> tuple[str, ModelInfo]:
    """Read with the reader of the file's suffix, or else with the first that can."""
    own, refusals = file.suffix.lower(), []
    for suffix in [own] if own in readers else readers:
        try:
            return suffix, readers[suffix](file)
        except UsageError as error:
            refusals.append(str(error))
    raise UsageError("\n  ".join(dict.fromkeys(refusals)))


def _models_in(folder: Path, suffixes: list[str]) -> list[Path]:
    found = sorted(file for file in visible_files(folder) if file.suffix.lower() in suffixes)
    if found:
        return found
    suffix = " or ".join(suffixes)
    if (folder / "saved_model.pb").exists():
        raise UsageError(f"{folder} is a SavedModel. Convert it to a {suffix} file, and give that.")
    raise UsageError(f"{folder} holds no {suffix} file. Give another folder, or name the model's file.")


def visible_files(folder: Path, seen: set[Path] | None = None) -> Iterator[Path]:
    """Each folder is searched once, since links to folders can loop."""
    seen = set() if seen is None else seen
    seen.add(folder.resolve())
    for entry in sorted(folder.iterdir(), key=lambda each: (each.is_symlink(), each)):
        if entry.name.startswith("."):
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in seen and not folder.resolve().is_relative_to(entry.resolve()):
            yield from visible_files(entry, seen)


def first_bytes(file: Path) -> bytes:
    """The start of a user's file. Raises UsageError if it cannot be read."""
    if file.exists() and not file.is_file():  # opening a pipe could wait for ever
        raise UsageError(f"{file} is not a regular file. Save its contents to a file, and give that.")
    with cannot("read", "Check the path."), file.open("rb") as stream:
        return stream.read(1024)


def leftover(file: Path) -> tuple[str, str] | None:
    """The cause and the remedy, if `file` is what a failed download leaves."""
    start = first_bytes(file)
    return next(
        (told for pattern, told in _LEFTOVERS.items() if re.match(pattern, start, re.IGNORECASE)), None
    )


def checked_file(file: Path) -> Path:
    """Return `file`, unless it is unreadable or a failed download."""
    if told := leftover(file):
        raise UsageError(" ".join([str(file), *told]))
    return file


def needs_of(models: Sequence[ModelInfo]) -> Needs:
    """The distinct operators, in an order that neither the models' order nor their weights change."""
    found: set[tuple[str, str, int, tuple[str, ...], str]] = set()
    for model in models:
        found |= {(each.kind, each.name, each.version, (), "") for each in model.unused}
    for graph in (graph for model in models for graph in model.graphs):
        for each in graph.operators:
            types = {graph.tensors[number].type for number in each.inputs + each.outputs}
            found.add((each.kind, each.name, each.version, tuple(sorted(types)), each.details))
    return [Need(kind=k, name=n, version=v, types=t, details=d) for k, n, v, t, d in sorted(found)]
