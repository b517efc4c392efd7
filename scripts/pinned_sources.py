"""Find the pins in the recipes' files, those of other versions and of variants too."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelforge.runtimes import recipe


def recipe_files() -> list[Path]:
    return sorted(recipe.FOLDER.rglob("*.toml"))


def sources_in(file: Path, document: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Each source's name and table. One with no `from` has no pin of its own, and is left out."""
    if file.name == "sources.toml":
        document = {"sources": document}
    for table in (document, *document.get("for", {}).values()):
        yield from ((name, source) for name, source in table.get("sources", {}).items() if "from" in source)
