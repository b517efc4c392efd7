"""The step that lays out one of a recipe's sources: the pinned one, or the user's own."""

from dataclasses import replace
from typing import Any

from wheelforge.engine.step import Step
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.git import GitArchive
from wheelforge.inputs.origin import Origin
from wheelforge.inputs.unpack import SourceTree, Tree
from wheelforge.runtimes.recipe import GitSource, Source


class OwnSource(Source):
    """A source whose files come from `origin`. Its patches and licence list stay the recipe's."""

    origin: Any


def source_step(name: str, source: Source | GitSource, host: str) -> Step:
    patch_tool = Tree.named(f"patch-{host}") if source.patches else None
    if isinstance(source, OwnSource):
        origin: Origin = source.origin
        archive, strip = origin.archive(source.keep), origin.strip
    elif isinstance(source, GitSource):
        archive, strip = GitArchive(f"{name} {source.commit}", source.commit, source.git), 0
    else:
        archive, strip = Download.of(source), source.strip
    tree = SourceTree(name, source.version, archive, strip, source.keep, source.patches, patch_tool)
    if isinstance(source, OwnSource):
        return replace(tree, may_be_patched=True)
    return replace(tree, folder=source.folder, commit=source.commit)
