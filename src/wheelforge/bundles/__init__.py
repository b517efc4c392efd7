"""A whole application for a board: resolved, built, proved, and installed there with no network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Unpack

from wheelforge.engine.context import Context, Observer
from wheelforge.runtimes.model_files import Paths
from wheelforge.runtimes.variants import VariantOptions
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board


class BundleOptions(VariantOptions, total=False):
    requirement_file: Paths  # -r
    constraint_file: Paths  # -c
    override: str | Sequence[str]
    board: str | Path | Board | None
    arch: str | None
    python: str | None
    model: Paths
    shape: Mapping[str, Sequence[int]]
    system_package: str | Sequence[str]
    no_binary: str | Sequence[str]
    no_import: str | Sequence[str]
    test: str | None  # a shell command, run in the current folder
    upgrade: bool
    dry_run: bool


@dataclass(frozen=True)
class BundledPackage:
    name: str
    version: str  # in a dry run, empty where only a build can tell
    source: Literal["site", "index", "file", "recipe", "sdist", "project"]
    origin: str  # the file, the recipe or the release that it is taken or built from
    required_by: list[str]
    path: Path | None  # None in a dry run
    likely_seconds: int | None  # in a dry run, for one that must be built: 0 if the cache has it


@dataclass(frozen=True)
class Bundle:
    name: str
    board: str
    arch: str
    python: str
    out: Path | None  # None in a dry run
    packages: list[BundledPackage]
    proof: Literal["passed", "not run"]
    proof_details: dict[str, Any]  # as in the record
    test_output: str  # its last lines
    notes: list[str]
    seconds: dict[str, float]  # wall time before the proof, in it, and in all


def bundle(
    requirements: Paths = (),
    *,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
    **options: Unpack[BundleOptions],
) -> Bundle:
    """Put an application's wheels and an install script for a board into `settings.out`, once it is proved.

    `requirements` are as on pip's command line. Raises UsageError, NoFitError, or another WheelforgeError.
    """
    from wheelforge.bundles.making import Making  # slow to import

    return Making(requirements, options, Context.of(settings, observer)).run()
