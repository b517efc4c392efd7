"""Find the user's models, and read them with a recipe's reader."""

import runpy
from collections.abc import Iterable
from pathlib import Path

from wheelforge.errors import UsageError
from wheelforge.models import ModelInfo
from wheelforge.recipe import Recipe


def read_models(recipe: Recipe, paths: Iterable[str | Path]) -> list[ModelInfo]:
    if not recipe.models:
        raise UsageError(f"{recipe.name} reads no models. Leave --model out, or add [models] to the recipe.")
    read = runpy.run_path(str(recipe.models.reader))["read"]
    return [read(Path(path)) for path in paths]
