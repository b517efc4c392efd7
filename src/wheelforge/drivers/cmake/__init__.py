"""Build with CMake: the core once, then a thin binding for each Python."""

from collections.abc import Sequence

from wheelforge import catalog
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
    host = catalog.find_target(toolchain.host)
    core = Core(
        label,
        toolchain=toolchain,
        host_toolchain=Toolchain.of(host, toolchain.host) if recipe.core.host_programs else None,
        project=recipe.core.project,
        include=recipe.core.include,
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
            include=recipe.bind.include,
            sources=binding.trees,
            licenses=core.licenses + binding.licenses + python.licenses,
            python=python,
        )
        for python in pythons
    }
    return Built(core, dict(wheels), recipe.core.defines)
