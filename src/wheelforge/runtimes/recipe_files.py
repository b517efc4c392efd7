"""Find and list recipes, and read one at a version with its variants laid over it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, StrictStr

from wheelforge._util.documents import Document, check_format, field_name, read_toml, validate
from wheelforge._util.versions import numbers
from wheelforge.errors import UsageError, other_versions, unknown
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe import FOLDER, FORMAT, Recipe
from wheelforge.runtimes.variants import ON, variants_of
from wheelforge.targets.target import find_target

# Another version inherits none of these.
_PER_VERSION = ("version", "label", "built", "parts", "core", "bind", "bazel", "sources")
# A recipe on another's core has these of that one, unless it gives its own.
_WITH_THE_CORE = "architectures pythons megabytes_per_job proof models main_source sources"


class _VariantHead(Document):
    versions: Annotated[tuple[StrictStr, ...], Field(min_length=1)]
    by_version: dict[str, dict[str, Any]] = Field(alias="for")


def builtin_recipes() -> list[str]:
    return sorted(file.parent.name for file in FOLDER.glob("*/recipe.toml"))


def load_recipe(name: str | Path, version: str | None = None, chosen: Mapping[str, str] = {}) -> Recipe:
    """Read a built-in recipe, or the one in a folder or file, with the `chosen` variants."""
    file = recipe_file(name)
    folder, table = file.parent.resolve(), read_toml(file)
    check_format(table, FORMAT, file)
    base = None
    if owner := _core_of(table):
        base, chosen = load_recipe(owner, None, chosen), {}
    recipe = validate(Recipe, _on_core(table, base, file), file, folder)
    if version is not None and (wanted := _release(name, version)) != recipe.version:
        if wanted not in (known := recipe_versions(name)):
            raise UsageError(f"Unknown {recipe.name} version {version!r}. {other_versions(wanted, known)}")
        other = file.parent / f"versions/{wanted}.toml"
        own = read_toml(other)
        replaced = {*map(field_name, own), *_PER_VERSION}
        table = {key: value for key, value in table.items() if field_name(key) not in replaced} | own
        recipe = validate(Recipe, _on_core(table, base, other), other, folder)
    for origin, layer in variants.layers(file.parent, chosen):
        given = {"versions": layer.pop("versions", [recipe.version]), "for": layer.pop("for", {})}
        head = validate(_VariantHead, given, origin, folder)
        if recipe.version not in head.versions:
            raise UsageError(
                f"{origin.stem} is not pinned for {recipe.name} {recipe.version}. "
                f"Use --version {' or '.join(head.versions)}."
            )
        if wrong := head.by_version.keys() - set(head.versions):
            raise UsageError(
                f'{origin}: `for` names {min(wrong)}, which `versions` lacks. Write [for."VERSION"].'
            )
        table = variants.lay_over(variants.lay_over(table, layer), head.by_version.get(recipe.version, {}))
        recipe = validate(Recipe, table, origin, folder)
    return recipe


def _core_of(table: dict[str, Any]) -> str | None:
    name = next((str(value) for key, value in table.items() if field_name(key) == "core_of"), None)
    if name is not None and name.lower() not in builtin_recipes():
        raise UsageError(f"core-of: {unknown('recipe', name, builtin_recipes())}")
    return name


def _on_core(table: dict[str, Any], base: Recipe | None, file: Path) -> dict[str, Any]:
    if not base:
        return table
    own = {field_name(key): value for key, value in table.items()}
    inherited = {name: getattr(base, name) for name in _WITH_THE_CORE.split()}
    if base.core_of:
        raise UsageError(
            f"{file}: {base.name} has no core of its own. Write core-of = {base.core_of.name!r}."
        )
    if "core" in own:
        raise UsageError(f"{file} has both core-of and [core]. Remove one.")
    if isinstance(sources := own.get("sources"), dict):
        if taken := sources.keys() & base.sources.keys():
            raise UsageError(
                f"{file}: the source {min(taken)} is {base.name}'s, and cannot change. Rename yours."
            )
        own["sources"] = base.sources | sources
    return inherited | own | {"core_of": base}


def variants_folder(name: str | Path) -> Path:
    """The folder whose variants/ the recipe takes: its own, or that of the recipe with its core."""
    file = recipe_file(name)
    return variants_folder(base) if (base := _core_of(read_toml(file))) else file.parent


def _release(name: str | Path, spelling: str) -> str:
    """The release that `spelling` names: by its version, with its label, or by its main source's."""
    wanted, known = spelling.strip().lower().removeprefix("v"), recipe_versions(name)
    for recipe in () if wanted in known else (load_recipe(name, each) for each in known):
        main = recipe.main_source and recipe.all_sources()[recipe.main_source.name]
        if wanted == recipe.labelled([]).version or (main and not recipe.core_of and wanted == main.version):
            return recipe.version
    return wanted


def recipe_versions(name: str | Path) -> list[str]:
    """The pinned releases, oldest first."""
    others = [file.stem for file in recipe_file(name).parent.glob("versions/[0-9]*.toml")]
    return sorted({load_recipe(name).version, *others}, key=numbers)


def recipe_file(name: str | Path) -> Path:
    if isinstance(name, str) and name.lower() in builtin_recipes():
        return FOLDER / name.lower() / "recipe.toml"
    if (path := Path(name)).exists() or len(path.parts) > 1:
        return path / "recipe.toml" if path.is_dir() else path
    raise UsageError(unknown("recipe", str(name), builtin_recipes()) + " A recipe's path works too.")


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
