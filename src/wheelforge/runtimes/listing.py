"""What the built-in recipes offer."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, recipe_versions, variants_folder
from wheelforge.runtimes.variants import ON, variants_of
from wheelforge.targets.target import find_target


@dataclass(frozen=True)
class RecipeInfo:
    name: str
    version: str  # the default
    description: str
    pythons: dict[str, list[str]]  # by architecture
    versions: dict[str, bool]  # each pinned release, and whether it has ever been built
    options: dict[str, list[str]]  # its variants, each with its values; a switch has none
    caveats: dict[str, str]  # by variant: that it is not yet built, and what else its users must know


def list_recipes() -> list[RecipeInfo]:
    """The built-in recipes."""
    return [
        RecipeInfo(
            recipe.name,
            recipe.version,
            recipe.description,
            {arch: recipe.pythons_on(find_target(arch)) for arch in recipe.architectures},
            {version: load_recipe(recipe.name, version).built for version in recipe_versions(recipe.name)},
            variants_of(variants_folder(recipe.name)),
            dict(_caveats(recipe.name)),
        )
        for recipe in map(load_recipe, builtin_recipes())
    ]


def _caveats(recipe: str) -> Iterator[tuple[str, str]]:
    for name, values in variants_of(variants_folder(recipe)).items():
        variant = load_recipe(recipe, chosen={name: values[-1] if values else ON})
        caveat = variant.caveat if variant.built else f"Not yet built. {variant.caveat}".strip()
        if caveat:
            yield name, caveat
