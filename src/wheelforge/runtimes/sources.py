"""The step that lays out one of a recipe's sources: the pinned one, or the user's own."""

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
