"""Build with Bazel. Its outputs are packaged by the same steps as CMake's, with nothing left to compile."""

from collections.abc import Iterable, Sequence

from wheelforge.errors import UsageError
from wheelforge.pipeline.drivers import Built, Choices, Sources
from wheelforge.pipeline.drivers.bazel import release
from wheelforge.pipeline.drivers.bazel.compile import Compile, CompileExtension
from wheelforge.pipeline.drivers.bazel.config import Config, Repository, load_config
from wheelforge.pipeline.drivers.bazel.layout import Layout
from wheelforge.pipeline.drivers.cmake.steps import Bind, Core
from wheelforge.pipeline.drivers.python import Python
from wheelforge.runtimes.recipe import Recipe
from wheelforge.targets.toolchain import Toolchain

# Where the packaging projects find Bazel's outputs, among their sources.
_OUTPUTS = "bazel-bin"
# Bazel would download these for any workspace.
_RULES = {
    "rules_cc": Repository(source="bazel-rules-cc", linked=False),
    "rules_java": Repository(source="bazel-rules-java", linked=False),
}


def plan(recipe: Recipe, choices: Choices, toolchain: Toolchain, pythons: Sequence[Python]) -> Built:
    if not recipe.bazel or choices.existing:
        raise UsageError(f"{recipe.name} {recipe.version} has no Bazel build. Use --builder cmake.")
    config = load_config(recipe, recipe.bazel, choices.variants)
    bazel = release.choose(config.version, toolchain.host)
    host_toolchain = Toolchain.native(toolchain.host)
    recipe = _with_bazels_sources(recipe, config)

    def sources(repositories: Iterable[Repository], *, linked_only: bool) -> Sources:
        chosen = (each for each in (config.workspace, *repositories) if each.linked or not linked_only)
        return Sources.of(recipe, [each.source for each in chosen if each.source], toolchain)

    for_core = _RULES | config.core.repositories
    for_bind = for_core | config.bind.repositories
    trees = sources(for_bind.values(), linked_only=False).trees
    native, binding = (sources(each.values(), linked_only=True) for each in (for_core, for_bind))
    shared = (bazel, toolchain, host_toolchain, Layout.of(config.workspace, trees))

    def layouts(repositories: dict[str, Repository]) -> dict[str, Layout]:
        return {name: Layout.of(repository, trees) for name, repository in repositories.items()}

    label = f"{recipe.name} {toolchain.target.arch}"
    libraries = Compile(
        label, *shared, layouts(for_core), config.options, config.core.targets, config.core.outputs
    )
    built, licenses = native.trees | {_OUTPUTS: libraries}, native.licenses + toolchain.licenses
    core = Core(label, toolchain, recipe.version, config.core.project, (), built, licenses)

    def wheel(python: Python) -> Bind:
        name, stage = f"{label} {python.version}", config.bind
        extension = CompileExtension(
            name, *shared, layouts(for_bind), config.options, stage.targets, stage.outputs, libraries, python
        )
        built = binding.trees | {_OUTPUTS: extension}
        licenses = binding.licenses + toolchain.licenses + python.licenses
        return Bind(name, toolchain, recipe.version, stage.project, (), built, licenses, core, python)

    wheels = {python.version: wheel(python) for python in pythons}
    return Built(core, dict(wheels), {"options": " ".join(config.options)})


def _with_bazels_sources(recipe: Recipe, config: Config) -> Recipe:
    """The recipe with Bazel's patches, and with whole sources: BUILD files are all over a tree."""
    sources = recipe.all_sources()
    for repository in config.repositories:
        if name := repository.source:
            patches = sources[name].patches + repository.patches
            sources[name] = sources[name].model_copy(update={"keep": (), "patches": patches})
    return recipe.model_copy(update={"sources": sources})
