"""Fit a request to libraries that the user has already, for which only the bindings are built."""

from collections.abc import Mapping, Sequence

from packaging.version import Version

from wheelforge.errors import UsageError
from wheelforge.runtimes.existing import Existing
from wheelforge.runtimes.recipe import Recipe
from wheelforge.targets.target import find_target

_GIVE_SOURCE = "Give that release's source with --source."


def architectures(existing: Existing, asked: Sequence[str], variants: Mapping[str, str]) -> list[str]:
    """The libraries' architecture. Refuses any other, and any variant."""
    if wrong := [arch for arch in asked if find_target(arch).name != existing.arch]:
        raise UsageError(
            f"{_name(existing)} is built for {existing.arch}, not {wrong[0]}. "
            f"Give the board's own libraries, or --arch {existing.arch}."
        )
    if variants:
        raise UsageError(
            f"{existing.variable} is set, so no library is built, and the option {min(variants)} "
            "has nothing to change. Leave one of them out."
        )
    return [existing.arch]


def release(existing: Existing, pinned: Sequence[str]) -> str:
    if fitting := [version for version in pinned if existing.fits(version)]:
        return fitting[-1]
    raise UsageError(
        f"{_name(existing)} is version {existing.version}, and bindings are pinned for {', '.join(pinned)}. "
        + _GIVE_SOURCE
    )


def check_version(existing: Existing, recipe: Recipe) -> None:
    if not existing.fits(recipe.version):
        source = Version(recipe.version).public
        raise UsageError(
            f"The bindings' source is {source}, but {_name(existing)} is {existing.version}. {_GIVE_SOURCE}"
        )


def without_core(existing: Existing, recipe: Recipe) -> Recipe:
    sources = dict(recipe.sources)
    if main := recipe.main_source:  # its patches are for libraries that are not built
        sources[main.name] = recipe.all_sources()[main.name].model_copy(update={"patches": ()})
    needed = {existing.arch: existing.sonames}
    return recipe.model_copy(update={"libstdcxx": "shared", "needed_on_board": needed, "sources": sources})


def _name(existing: Existing) -> str:
    return f"{existing.sonames[0]} in {existing.variable}"
