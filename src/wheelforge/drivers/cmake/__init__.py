"""Build with CMake: the parts and the core once, then a thin binding for each Python."""

from collections.abc import Sequence

from packaging.version import Version

from wheelforge import catalog
from wheelforge.drivers import Built, Choices, Sources
from wheelforge.drivers.cmake.bind import Bind
from wheelforge.drivers.cmake.core import Core
from wheelforge.drivers.python import Python
from wheelforge.errors import UsageError
from wheelforge.models.needs import Needs
from wheelforge.recipe import CoreTable, Recipe
from wheelforge.step import in_order
from wheelforge.toolchain import Toolchain
from wheelforge.unpack import Tree


def plan(recipe: Recipe, choices: Choices, toolchain: Toolchain, pythons: Sequence[Python]) -> Built:
    if not (recipe.core and recipe.bind):
        raise UsageError(f"{recipe.name} {recipe.version} has no [core] and [bind] for CMake. Add them.")
    label = f"{recipe.name} {toolchain.target.name}"
    core = _core(recipe, recipe.core, toolchain, label, recipe.version, choices.kept)
    binding = _sources(recipe, recipe.bind.sources, toolchain)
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
    defines = [step.defines for step in in_order([core]) if isinstance(step, Core)]
    return Built(core, dict(wheels), {name: value for each in defines for name, value in each.items()})


def _core(
    recipe: Recipe, table: CoreTable, toolchain: Toolchain, label: str, version: str, kept: Needs | None
) -> Core:
    sources, host = _sources(recipe, table.sources, toolchain), catalog.find_target(toolchain.host)
    return Core(
        label,
        toolchain=toolchain,
        host_toolchain=Toolchain.of(host, toolchain.host) if table.host_programs else None,
        project=table.project,
        include=table.include,
        version=version,
        sources=sources.trees,
        defines=table.defines,
        licenses=sources.licenses + toolchain.licenses,
        tools={name: Tree.named(f"{name}-{toolchain.host}") for name in table.tools},
        kept=kept,
    )


def _sources(recipe: Recipe, names: Sequence[str], toolchain: Toolchain) -> Sources:
    """A part counts as a source. It hears nothing of the request, so that variants share it."""
    sources = Sources.of(recipe, [name for name in names if name not in recipe.parts], toolchain)
    trees, licenses = sources.trees, sources.licenses
    for name in names:
        if table := recipe.parts.get(name):
            label = f"{recipe.name} {toolchain.target.name} {name}"
            trees[name] = part = _core(recipe, table, toolchain, label, Version(recipe.version).public, None)
            licenses += part.licenses
    return Sources(trees, licenses)
