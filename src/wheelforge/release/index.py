"""The list of what has been published. docs/release.md describes its format."""

import functools
import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Self, TypeVar

from packaging.tags import Tag
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version
from pydantic import NonNegativeInt, StringConstraints, ValidationError, model_validator

from wheelforge._util.documents import Stored, check_format
from wheelforge._util.pins import Sha256
from wheelforge.errors import UsageError
from wheelforge.pipeline.record import SUFFIX, Described
from wheelforge.runtimes import variants

FORMAT = 1
NAME = "wheelforge-index.json"
MAX_BYTES = 64 << 20
FILES, SOURCES = "files", "sources"  # a site's folders
RECORD, SBOM, METADATA = SUFFIX, ".cdx.json", ".metadata"

# It becomes a path and a URL, so it has nothing that either would read.
FileName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.+!-]*$", max_length=200)]
StoredT = TypeVar("StoredT", bound=Stored)


class Entry(Described):
    file: FileName
    recipe: FileName
    size: NonNegativeInt
    platform: str | None = None
    proof: str
    requires_python: str | None = None
    beside: dict[str, Sha256] = {}  # the files named FILE + suffix, by suffix

    @model_validator(mode="after")
    def _names_parse(self) -> Self:
        _ = self.release, self.base, self.package
        return self

    @functools.cached_property
    def release(self) -> Version:
        return Version(self.version)

    @functools.cached_property
    def base(self) -> Version:
        """The version of the recipe's plain build."""
        return Version(f"{self.release.public}+{self.label}" if self.label else self.release.public)

    @functools.cached_property
    def package(self) -> tuple[str, Version, frozenset[Tag]] | None:
        """The project, version and tags that pip reads in the name. None if it is not for pip."""
        if self.kind == "wheel":
            project, version, _, tags = parse_wheel_filename(self.file)
            return project, version, tags
        return (*parse_sdist_filename(self.file), frozenset()) if self.kind == "sdist" else None

    @functools.cached_property
    def labels(self) -> list[str]:
        """The words of the local version that tell this build from the plain one."""
        named = self.package[1] if self.package and not self.release.local else self.release
        return words_after(self.base.local, named)

    @property
    def tuned(self) -> bool:
        return "tuned" in self.labels

    @functools.cached_property
    def bound(self) -> bool:
        """Whether it needs one system's own libraries. pip would take its tag on any."""
        if self.tuned and not {"sysroot", "existing"} & set(self.labels):  # it has that tag for its CPU
            return False
        tags = self.package[2] if self.package else ()
        return any(name.startswith("linux_") for name in (self.platform or "", *(t.platform for t in tags)))

    @functools.cached_property
    def channel(self) -> str:
        """The name of its package index. That of the plain index is empty."""
        words = self.labels or variants.label(self.variants)
        if self.bound and not self.labels:
            words = [*words, "linux", self.board.name if self.board else ""]
        return ".".join(re.findall(r"[a-z0-9]+", " ".join(words).lower()))[:200]


class _Index(Stored):
    format: int
    files: list[Entry]


def words_after(label: str | None, version: Version) -> list[str]:
    """The words of the local version, without the recipe's `label` at their start."""
    return f"{version.local or ''}.".removeprefix(f"{label or ''}.").split(".")[:-1]


def simple_folder(channel: str) -> str:
    return f"variants/{channel}/simple/" if channel else "simple/"


def describe(error: ValueError) -> str:
    """What is wrong with a stored file, as a clause."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    return ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))


def load(model: type[StoredT], chunks: Iterable[bytes], origin: object, known_format: int) -> StoredT:
    """Read a JSON object that says its format. Raises ValueError, or UsageError for a newer format."""
    data = bytearray()
    for chunk in chunks:
        data += chunk
        if len(data) > MAX_BYTES:
            raise ValueError("it is over the limit of 64 MiB")
    try:
        table = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError("it is not JSON") from error
    if not isinstance(table, dict) or not isinstance(table.get("format"), int):
        raise ValueError("it does not say its format")
    check_format(table, known_format, origin, required=False)
    return model.model_validate(table)


def parse(chunks: Iterable[bytes], origin: object) -> dict[str, Entry]:
    """The entries of an index, by file name."""
    try:
        return {entry.file: entry for entry in load(_Index, chunks, origin, FORMAT).files}
    except ValueError as error:
        raise UsageError(
            f"{origin} is not wheelforge's index: {describe(error)}. "
            "Check the address, or put a good copy back."
        ) from error


def chunks_of(file: Path) -> Iterator[bytes]:
    with file.open("rb") as stream:
        yield from iter(functools.partial(stream.read, 1 << 20), b"")


def dump(entries: Iterable[Entry]) -> bytes:
    """The index as JSON, with one file a line, so that a site that is kept in git has small diffs."""
    lines = (entry.model_dump_json() for entry in sorted(entries, key=lambda entry: entry.file))
    data = (f'{{"format": {FORMAT}, "files": [\n' + ",\n".join(lines) + "\n]}\n").encode()
    if len(data) > MAX_BYTES:
        raise UsageError("The index would pass its limit of 64 MiB. Publish to a new place.")
    return data
