"""The step that lays out one of a recipe's sources: the pinned one, or the user's own."""

from typing import Any

from wheelforge.fetch import Download
from wheelforge.recipe import GitSource, Source
from wheelforge.sources.git import GitArchive
from wheelforge.sources.origin import Origin
from wheelforge.step import Step
from wheelforge.unpack import SourceTree, Tree


class OwnSource(Source):
    """A source whose files come from `origin`. Its patches and licence list stay the recipe's."""

    origin: Any


def source_step(name: str, source: Source | GitSource, host: str) -> Step:
    patch_tool = Tree.named(f"patch-{host}") if source.patches else None
    folder, commit = source.folder, source.commit
    if isinstance(source, OwnSource):
        origin: Origin = source.origin
        archive, strip, folder, commit = origin.archive(source.keep), origin.strip, "", None
    elif isinstance(source, GitSource):
        archive, strip = GitArchive(f"{name} {source.commit}", source.commit, source.git), 0
    else:
        archive, strip = Download.of(source), source.strip
    return SourceTree(
        name,
        source.version,
        archive,
        strip,
        source.keep,
        source.patches,
        patch_tool,
        isinstance(source, OwnSource),
        folder,
        commit,
    )
