"""Build with Bazel."""

from collections.abc import Sequence

from wheelforge.drivers import Built
from wheelforge.drivers.python import Python
from wheelforge.errors import UsageError
from wheelforge.recipe import Recipe
from wheelforge.toolchain import Toolchain


def plan(recipe: Recipe, toolchain: Toolchain, pythons: Sequence[Python]) -> Built:
    raise UsageError(f"{recipe.name} {recipe.version} has no Bazel build. Leave out --builder.")
