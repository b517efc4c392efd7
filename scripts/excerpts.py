"""Work out the excerpt of a .tar.xz that other sources lie within. It needs the `xz` program."""

import os
import subprocess
import tarfile
from collections.abc import Iterator
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge._util.paths import matcher
from wheelforge._util.pins import Excerpt
from wheelforge.inputs.fetch.excerpt import cut
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, recipe_versions


def kept_of(sha256: str) -> list[str]:
    """The patterns of all that built-in recipes take from that archive."""
    recipes = [load_recipe(name, version) for name in builtin_recipes() for version in recipe_versions(name)]
    inner = [source for each in recipes for source in each.sources.values() if source.folder]
    return sorted(
        {
            f"{source.folder}/{pattern}"
            for source in inner
            if getattr(source, "sha256", None) == sha256
            for pattern in source.keep or ["*"]
        }
    )


def excerpt_of(archive: Path, keep: list[str]) -> Excerpt:
    excerpt = Excerpt(sha256="0" * 64, keep=keep, blocks=list(_blocks(archive, _spans(archive, keep))))
    cut(archive, excerpt, file := archive.with_name("excerpt.zip"), lambda *_: None)
    return excerpt.model_copy(update={"sha256": sha256_of(file)})


def _spans(archive: Path, keep: list[str]) -> list[list[int]]:
    """Where the kept members lie in the tar file. Those less than 16 MiB apart share a span."""
    wanted, spans = matcher(tuple(keep)), []
    command = ["xz", "-dc", f"-T{os.cpu_count()}", archive]
    with (
        subprocess.Popen(command, stdout=subprocess.PIPE) as xz,
        tarfile.open(None, "r|", xz.stdout, 1 << 16) as tar,
    ):
        for member in tar:
            if wanted(member.name.partition("/")[2]):
                if not spans or member.offset - spans[-1][1] > 16 << 20:
                    spans.append([member.offset, 0])
                spans[-1][1] = tar.offset
    return spans


def _blocks(archive: Path, spans: list[list[int]]) -> Iterator[tuple[int, int, int, int]]:
    listing = subprocess.check_output(["xz", "--robot", "--list", "--verbose", archive], text=True)
    for row in (line.split("\t") for line in listing.splitlines() if line.startswith("block\t")):
        offset, first, size, length = map(int, row[4:8])
        for start, end in spans:
            if start < first + length and end > first:
                yield offset, size, max(start - first, 0), min(end - first, length)
