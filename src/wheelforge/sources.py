"""The step that lays out one of a recipe's sources."""

from wheelforge.fetch import Download
from wheelforge.recipe import Source
from wheelforge.step import Step
from wheelforge.unpack import SourceTree, Tree


def source_step(name: str, source: Source, host: str) -> Step:
    patch_tool = Tree.named(f"patch-{host}") if source.patches else None
    return SourceTree(
        name, source.version, Download.of(source), source.strip, source.keep, source.patches, patch_tool
    )
