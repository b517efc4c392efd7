"""Fetch the published files that fit a board."""

import contextlib
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from packaging.version import InvalidVersion, Version

from wheelforge._util.files import sha256_of
from wheelforge.engine import keys
from wheelforge.engine.context import Context
from wheelforge.engine.step import Progress
from wheelforge.errors import UsageError, unknown
from wheelforge.pipeline import deliver
from wheelforge.pipeline.projects import PUBLISHED, is_published, requirement_in
from wheelforge.release import index
from wheelforge.release.choose import Wanted, choose
from wheelforge.release.fit import any_board, install_steps, other_stacks
from wheelforge.release.index import Entry
from wheelforge.release.transfer import Transfer, TransferObserver
from wheelforge.runtimes import variants
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.store import load_board
from wheelforge.targets.target import find_target, python_version
from wheelforge.verify.probing import this_machine

if TYPE_CHECKING:
    from wheelforge.release.readers import Reader

_KINDS = ("wheel", "archive")


@dataclass(frozen=True)
class DownloadedFile:
    path: Path
    kind: str  # "wheel" or "archive"
    sha256: str
    size: int
    proof: str  # "passed" or "not run"
    had_already: bool


@dataclass(frozen=True)
class Downloaded:
    recipe: str
    version: str
    arch: str
    python: str | None
    files: list[DownloadedFile]
    install: list[str]  # shell lines for the board; none without a wheel
    notes: list[str]


def download(
    recipe: str,
    *,
    board: str | Path | Board | None = None,
    arch: str | None = None,
    python: str | None = None,
    version: str | None = None,
    only: str | None = None,
    settings: Settings | None = None,
    observer: TransferObserver = lambda transfer: None,
    **options: Unpack[variants.VariantOptions],
) -> Downloaded:
    """Put the wheel, the archive and their records from `settings.from_` into `settings.out`, all or none.

    With neither `board` nor `arch`, they are for this machine. Raises UsageError or NoMatchError.
    """
    from wheelforge.release.readers import find_reader  # slow to import

    context = Context.of(settings)
    out = context.settings.out
    if only is not None and only.lower() not in _KINDS:
        raise UsageError(unknown("kind of file", only, _KINDS))
    kinds = _KINDS if only is None else (only.lower(),)
    system = _system(board, arch, python)
    if "wheel" in kinds and not system.python:
        raise UsageError("Give --python too, as `python3 --version` says it on the board, or --only archive.")
    name, version = _name_and_version(recipe, version)
    wanted = Wanted(name, system, _variants(options), _version(version), kinds, is_published(recipe))
    reader = find_reader(context.settings, observer)
    entries = choose(reader.entries().values(), wanted, reader.address)
    present = [entry.file for entry in entries if (out / entry.file).exists()]
    fetched = _fetch(reader, entries, context, observer)
    files = [
        DownloadedFile(out / e.file, e.kind, e.sha256, e.size, e.proof, e.file not in fetched)
        for e in entries
    ]
    best, install = entries[0], []
    if best.kind == "wheel":
        *install, last = install_steps(system, best)
        path = files[0].path
        install.append(f"{last} {shlex.quote(str(path) if len(path.parts) > 1 else f'./{path}')}")
    notes = [f"{entry.file} was published without a proof." for entry in entries if entry.proof != "passed"]
    notes += [f"{name} replaced another file of that name." for name in present if name in fetched]
    if len(entries) < len(kinds) and not best.project:
        notes.append("No archive was published for this build.")
    if best.needed_on_board:
        notes.append(f"Not bundled, and needed on the board: {', '.join(best.needed_on_board)}.")
    for name in other_stacks(best, system):
        own = system.describe_stack(name)
        notes.append(f"This build is for {name.upper()} {best.variants[name]}, and {system.name} has {own}.")
    return Downloaded(best.recipe, best.version, system.arch, best.python, files, install, notes)


def _name_and_version(recipe: str, version: str | None) -> tuple[str, str | None]:
    if not is_published(recipe):
        return recipe, version
    wanted = requirement_in(recipe)
    exact = [each.version for each in wanted.specifier if each.operator == "=="]
    if len(exact) < len(wanted.specifier) or len({*exact, *filter(None, [version])}) > 1:
        raise UsageError(f"Give one exact version, as in {PUBLISHED}{wanted.name}==1.2.3, or none.")
    return wanted.name, next(iter(exact), version)


def _system(board: str | Path | Board | None, arch: str | None, python: str | None) -> Board:
    if board is not None and arch is not None:
        raise UsageError("Give --board or --arch, not both: a board says its own architecture.")
    if arch is not None:
        system = any_board(find_target(arch).name, None)
    else:
        system = this_machine() if board is None else load_board(board)
    return system if python is None else system.model_copy(update={"python": python_version(python)})


def _variants(options: variants.VariantOptions) -> dict[str, str]:
    """The variants that are on. No recipe checks them, since the publisher's may not be here."""
    if wrong := options.keys() - variants.VariantOptions.__optional_keys__:
        raise TypeError(f"download() got an unexpected keyword argument {min(wrong)!r}")
    asked, chosen = variants.asked_for(options)
    for name, value in asked.items():
        if variants.SWITCH.get(value.lower(), True):
            chosen.setdefault(name, variants.ON if value.lower() in variants.SWITCH else value)
    return chosen


def _version(text: str | None) -> Version | None:
    try:
        return None if text is None else Version(text)
    except InvalidVersion as error:
        raise UsageError(f"{text!r} is not a version. Give one such as 1.2.3, or 1.2.3+LABEL.") from error


def _fetch(reader: "Reader", entries: list[Entry], context: Context, observer: TransferObserver) -> set[str]:
    """Fetch what `out` lacks, and return its names. It gathers in the cache, where a next run resumes it."""
    out, cache = context.settings.out, context.cache
    hashes = {e.file + index.RECORD: e.beside[index.RECORD] for e in entries if index.RECORD in e.beside}
    hashes |= {entry.file: entry.sha256 for entry in entries}
    sizes = {entry.file: entry.size for entry in entries}
    lacking = {name: sha256 for name, sha256 in hashes.items() if not _holds(out / name, sha256)}
    if not lacking:
        return set()
    deliver.prepare(out)
    with cache.in_use(), contextlib.ExitStack() as locks:
        staged = {name: cache.partial / f"release-{keys.digest([name, h])}" for name, h in lacking.items()}
        for name, file in sorted(staged.items()):
            locks.enter_context(cache.lock(file.name))
            reader.save(name, lacking[name], file, _progress(name, sizes.get(name), observer))
        # By way of a folder in `out`, since the cache may be on another disk.
        with tempfile.TemporaryDirectory(dir=out, prefix=".") as folder:
            for moved in [Path(shutil.move(file, Path(folder, name))) for name, file in staged.items()]:
                moved.replace(out / moved.name)
    return set(lacking)


def _holds(file: Path, sha256: str) -> bool:
    return file.is_file() and sha256_of(file) == sha256


def _progress(name: str, size: int | None, observer: TransferObserver) -> Progress:
    """Report a file's progress as transfers. A record has no `size`, and is too small to show."""

    def progress(done: int, total: int, share: float = 0, /) -> None:
        if size is not None and done <= size:
            observer(Transfer(name, done, size))

    return progress
