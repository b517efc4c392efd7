"""Build with CMake: the parts and the core once, then a thin binding for each Python."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from wheelforge.engine.step import Step, in_order
from wheelforge.errors import UsageError
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers import Built, Choices, Sources
from wheelforge.pipeline.drivers.cmake.steps import Bind, Core
from wheelforge.pipeline.drivers.python import Python
from wheelforge.pipeline.drivers.setuptools import FromSdist, Sdist
from wheelforge.runtimes.model_files import Needs
from wheelforge.runtimes.recipe import CoreTable, Recipe
from wheelforge.targets.toolchain import Toolchain


def plan(recipe: Recipe, choices: Choices, toolchain: Toolchain, pythons: Sequence[Python]) -> Built:
    if recipe.existing and not (recipe.core or choices.existing):
        variables = f"{recipe.existing.libraries_from} and {recipe.existing.headers_from}"
        raise UsageError(f"Of {recipe.name} {recipe.version} only bindings are built. Set {variables}.")
    owner = recipe.core_of or recipe
    if not (recipe.bind and (owner.core or choices.existing)):
        raise UsageError(f"{recipe.name} {recipe.version} has no [core] and [bind] for CMake. Add them.")
    bind, label = recipe.bind, f"{recipe.name} {toolchain.target.arch}"
    core = None
    if owner.core and not choices.existing:
        core = _Projects(owner, choices, toolchain).core(
            owner.core, f"{owner.name} {toolchain.target.arch}", owner.version, choices.kept
        )
    binding = _Projects(recipe, choices, toolchain).sources(bind.sources)
    sdist, wheels = None, dict[str, Step]()
    if bind.sdist:
        # With the build machine's toolchain, so that all targets share one sdist.
        native = Toolchain.native(toolchain.host)
        generated = _Projects(recipe, choices, native).part(bind.sdist)
        sdist = Sdist(recipe.name, bind.project, generated, recipe.version, native, Tree.named("backend"))
    for python in pythons:
        name = f"{label} {python.version}"
        if sdist:
            libraries = core or choices.existing
            assert libraries
            wheels[python.version] = FromSdist(name, sdist, libraries, toolchain, python)
        elif core:
            licenses = core.licenses + binding.licenses + python.licenses
            files = bind.project, bind.include, binding.trees, licenses
            wheels[python.version] = Bind(name, toolchain, recipe.version, *files, core, python)
        else:
            raise UsageError(f"{recipe.name} has [existing], so its [bind] needs an `sdist`. Add one.")
    defines = [step.defines for step in in_order(filter(None, [core])) if isinstance(step, Core)]
    options = {name: value for each in defines for name, value in each.items()}
    return Built(None if recipe.core_of else core, wheels, options, sdist)  # the archive is the owner's


@dataclass(frozen=True)
class _Projects:
    recipe: Recipe
    choices: Choices
    toolchain: Toolchain

    def core(self, table: CoreTable, label: str, version: str, kept: Needs | None) -> Core:
        sources, host = self.sources(table.sources), self.toolchain.host
        existing = {"existing": self.choices.existing} if self.choices.existing else {}
        trees, licenses = sources.trees | existing, sources.licenses + self.toolchain.licenses
        native = Toolchain.native(host) if table.host_programs else None
        tools = {  # a tool's name may end in its version
            name.partition("-")[0]: self.choices.tools.get(name) or Tree.named(f"{name}-{host}")
            for name in table.tools
        }
        files = table.project, table.include, trees, licenses
        return Core(label, self.toolchain, version, *files, table.defines, native, tools, kept)

    def part(self, name: str) -> Core:
        """The step of one part. Its version has no label, so that all variants share it."""
        label = f"{self.recipe.name} {self.toolchain.target.arch} {name}"
        return self.core(self.recipe.parts[name], label, Version(self.recipe.version).public, None)

    def sources(self, names: Sequence[str]) -> Sources:
        """The trees and licences of the named sources and parts."""
        parts, arch = self.recipe.parts, self.toolchain.target.arch
        sources = Sources.of(self.recipe, [name for name in names if name not in parts], self.toolchain)
        trees, licenses = sources.trees, sources.licenses
        for name in names:
            if name in parts and arch in (parts[name].architectures or [arch]):
                trees[name] = part = self.part(name)
                licenses += part.licenses
        return Sources(trees, licenses)
