"""Find the user's models, and read them with a recipe's reader."""

import contextlib
import functools
import os
import re
import runpy
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import cast

from wheelforge._util.paths import user_path
from wheelforge.errors import UsageError
from wheelforge.models import ModelInfo
from wheelforge.runtimes.recipe import Recipe
from wheelforge.runtimes.recipe_files import load_recipe

# What a failed download leaves under a model's name, by its first bytes.
_NOT_MODELS = {
    rb"\Z": "is empty. Download or export the model again.",
    rb"(\xef\xbb\xbf)?\s*<(!doctype|!--|\?xml|html|head|body|meta|script)": (
        "is a web page (HTML or XML), not a model. Download the file itself, by its raw or download link."
    ),
    rb"version https://git-lfs": "is a Git LFS pointer, not the model. Run `git lfs pull` in its repository.",
}


def read_models(recipe: Recipe, paths: Iterable[str | Path]) -> list[ModelInfo]:
    """`paths` are files, which may have any suffix, and folders to search."""
    tables = filter(None, [recipe.models, *(load_recipe(name).models for name in recipe.models_of)])
    if not (readers := {table.suffix: table.reader for table in tables}):
        raise UsageError(f"{recipe.name} reads no models. Leave --model out, or add [models] to the recipe.")

    @functools.cache
    def load(reader: Path) -> Callable[[Path], ModelInfo]:
        return cast(Callable[[Path], ModelInfo], runpy.run_path(str(reader))["read"])

    def read(file: Path) -> ModelInfo:
        """With the reader of its suffix, or else with the first that can."""
        *first, last = [readers[suffix]] if (suffix := file.suffix.lower()) in readers else readers.values()
        for reader in first:
            with contextlib.suppress(UsageError):
                return load(reader)(file)
        return load(last)(file)

    files: dict[str, Path] = {}
    try:
        for path in map(model_path, paths):
            for file in models_in(path, list(readers)) if path.is_dir() else [path]:
                files.setdefault(os.path.realpath(file), file)
        return [read(checked_file(file)) for file in files.values()]
    except OSError as error:
        raise UsageError(
            f"Cannot read {error.filename or 'a model'}: {error.strerror}. Check the model's path."
        ) from error


def model_path(given: str | Path) -> Path:
    if given == "":  # as a path, it would be the current folder
        raise UsageError("The model's path is empty. If it comes from a variable, check that it is set.")
    return user_path(given)


def models_in(folder: Path, suffixes: list[str]) -> list[Path]:
    if found := sorted(file for file in _visible_files(folder) if file.suffix.lower() in suffixes):
        return found
    suffix = " or ".join(suffixes)
    if (folder / "saved_model.pb").exists():
        raise UsageError(f"{folder} is a SavedModel. Convert it to a {suffix} file, and give that.")
    raise UsageError(f"{folder} holds no {suffix} file. Give another folder, or name the model's file.")


def _visible_files(folder: Path) -> Iterator[Path]:
    """Links to folders are not followed, since they can loop."""
    for entry in folder.iterdir():
        if not entry.name.startswith("."):
            yield from _visible_files(entry) if entry.is_dir() and not entry.is_symlink() else [entry]


def checked_file(file: Path) -> Path:
    """Refuses what a failed download leaves, and what is no file."""
    if file.exists() and not file.is_file():  # opening a pipe could wait for ever
        raise UsageError(f"{file} is not a regular file. Save its contents to a file, and give that.")
    try:
        with file.open("rb") as stream:
            start = stream.read(1024)
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}. Check the model's path.") from error
    for pattern, problem in _NOT_MODELS.items():
        if re.match(pattern, start, re.IGNORECASE):
            raise UsageError(f"{file} {problem}")
    return file
