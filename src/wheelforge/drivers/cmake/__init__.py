"""Build with CMake: the core once, then a thin binding for each Python."""

from collections.abc import Sequence

from wheelforge.drivers import Built, Sources
from wheelforge.drivers.cmake.bind import Bind
from wheelforge.drivers.cmake.core import Core
from wheelforge.drivers.python import Python
from wheelforge.errors import UsageError
from wheelforge.recipe import Recipe
from wheelforge.toolchain import Toolchain


def plan(recipe: Recipe, toolchain: Toolchain, pythons: Sequence[Python]) -> Built:
    if not (recipe.core and recipe.bind):
        raise UsageError(f"{recipe.name} {recipe.version} has no [core] and [bind] for CMake. Add them.")
    label = f"{recipe.name} {toolchain.target.name}"
    native, binding = (Sources.of(recipe, table.sources, toolchain) for table in (recipe.core, recipe.bind))
    core = Core(
        label,
        toolchain=toolchain,
        project=recipe.core.project,
        version=recipe.version,
        sources=native.trees,
        defines=recipe.core.defines,
        licenses=native.licenses + toolchain.licenses,
    )
    wheels = {
        python.version: Bind(
            f"{label} {python.version}",
            core=core,
            toolchain=toolchain,
            project=recipe.bind.project,
            sources=binding.trees,
            licenses=core.licenses + binding.licenses + python.licenses,
            python=python,
        )
        for python in pythons
    }
    return Built(core, dict(wheels), recipe.core.defines)
