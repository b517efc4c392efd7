"""The list of recipes, as text."""

from wheelforge.runtimes.listing import RecipeInfo


def table(found: list[RecipeInfo]) -> str:
    lines = []
    for recipe in found:
        lines.append(f"{recipe.name} {recipe.version}  {recipe.description}")
        lines += [f"  {arch:8} Python {', '.join(pythons)}" for arch, pythons in recipe.pythons.items()]
        versions = [version + " (not yet built)" * (not built) for version, built in recipe.versions.items()]
        lines.append(f"  versions {', '.join(versions)}")
        options = [name + ("=" + "|".join(values)) * bool(values) for name, values in recipe.options.items()]
        lines += [f"  options  {', '.join(options)}"] * bool(options)
        lines += [f"  {name:8} {caveat}" for name, caveat in recipe.caveats.items()]
    return "\n".join(lines)
