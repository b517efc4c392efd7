"""The list of recipes, as text."""

from wheelforge import RecipeInfo


def table(found: list[RecipeInfo]) -> str:
    lines = []
    for recipe in found:
        lines.append(f"{recipe.name} {recipe.version}  {recipe.description}")
        lines += [f"  {arch:8} Python {', '.join(pythons)}" for arch, pythons in recipe.pythons.items()]
        versions = [name if built else f"{name} (not yet built)" for name, built in recipe.versions.items()]
        lines.append(f"  versions {', '.join(versions)}")
        options = [
            f"{name}={'|'.join(values)}" if values else name for name, values in recipe.options.items()
        ]
        if options:
            lines.append(f"  options  {', '.join(options)}")
        lines += [f"  {name:8} {caveat}" for name, caveat in recipe.caveats.items()]
    return "\n".join(lines)
