"""Carry what a build needs to a machine with no network."""

import contextlib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from wheelforge._util.files import output_file, replacing
from wheelforge._util.paths import user_path
from wheelforge.engine.context import Context, Observer
from wheelforge.engine.execute import make
from wheelforge.engine.host import architecture
from wheelforge.engine.schedule import is_sound
from wheelforge.engine.sharing import is_compiled, tie_to_this_machine
from wheelforge.engine.step import Step, in_order
from wheelforge.errors import UsageError, WheelforgeError, cannot
from wheelforge.inputs.local import OwnFiles
from wheelforge.pipeline.projects import request_for
from wheelforge.pipeline.request import Options
from wheelforge.settings import Settings
from wheelforge.targets.target import find_target

DEFAULT_FILE = "wheelforge-cache.zip"
_OTHER = "Give another place with --to."


@dataclass(frozen=True)
class CacheTransfer:
    file: Path
    bytes: int  # of the file
    entries: dict[str, int]  # how many of each kind were written to the file, or added to the cache
    notes: list[str]


def cache_export(
    recipe: str | Path,
    *,
    to: str | Path = DEFAULT_FILE,
    host: str | None = None,
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
    **options: Unpack[Options],
) -> CacheTransfer:
    """Write all that this build downloads, and what is compiled of it so far. Nothing is compiled for it.

    `host` is the architecture of the machine that will build, if that is another.
    """
    from wheelforge.engine.sharing import entries  # slow to import

    context, file = Context.of(settings, observer), user_path(to)
    cache, notes, request = context.cache, context.outcome.notes, request_for(recipe, context, **options)
    tools = architecture() if host is None else find_target(host).name
    planned = request.plan(tools)  # a bad request is refused before anything starts
    if any(goal.awaits for goal in planned.goals):
        raise UsageError("A project says what it requires only as it builds. Build it once, then export.")
    place = output_file(to, "--to", "an export", entries.starts_as_ours)
    goals = planned.steps

    def can_go(step: Step) -> bool:
        if not (is_compiled(step) and is_sound(step, cache, notes)):
            return False
        if tie := tie_to_this_machine(step, cache):
            notes.append(tie)
        return not tie

    with contextlib.ExitStack() as held:
        with cannot(f"write {file}", _OTHER):  # an earlier export stays until the new one is whole
            stream = held.enter_context(held.enter_context(replacing(place)).open("wb"))
        held.enter_context(cache.in_use())
        if probe := request.probe:
            make([probe], context)
            goals = [probe, *request.plan(tools).steps]
        # Copies of the user's files stay: the other machine needs the originals to plan the build.
        downloads = [step for step in in_order(goals) if step.on_host and step.kind != OwnFiles.kind]
        make(downloads, context)
        keys = [step.key for step in (*downloads, *filter(can_go, in_order(goals)))]
        with cannot(f"write {file}", _OTHER, WheelforgeError), stream:
            entries.write(stream, cache, keys)
    return _summary(file, keys, notes)


def cache_import(file: str | Path, *, settings: Settings | None = None) -> CacheTransfer:
    """Add the entries of an export that the cache lacks, or holds damaged."""
    from wheelforge.engine.sharing import entries  # slow to import

    cache, added = Context.of(settings).cache, []
    with cannot(f"read {file}", "Give a file from `cache export`."):
        stream = user_path(file).open("rb")
    try:
        with stream:
            export = entries.EntryFile(stream)
            with cache.in_use():
                for key in export.keys:
                    with cache.lock(key):
                        if not cache.has(key) or cache.damage(key):
                            export.add_to(cache, key)
                            added.append(key)
                cache.touch(export.keys)
    except entries.BadEntries as error:
        advice = "Copy it again, or export it again with this release of wheelforge."
        raise UsageError(f"Cannot import {file}: {error}. {advice}") from error
    except OSError as error:
        advice = cache.no_room(error) or "Check the file and the cache folder."
        raise WheelforgeError(f"Cannot import {file}: {error.strerror or error}. {advice}") from error
    return _summary(user_path(file), added, [])


def _summary(file: Path, keys: list[str], notes: list[str]) -> CacheTransfer:
    kinds = Counter(key.rpartition("-")[0] for key in keys)
    return CacheTransfer(file, file.stat().st_size, dict(kinds.most_common()), notes)
