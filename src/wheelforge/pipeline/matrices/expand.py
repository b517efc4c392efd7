"""Turn the [matrix] table into jobs. This touches nothing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.errors import UsageError, unknown
from wheelforge.pipeline.matrices.table import MatrixEntry, Table, read_table
from wheelforge.pipeline.projects import is_project, is_published, request_for, requirement_in
from wheelforge.pipeline.request import Options, names_in
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe_files import load_recipe, variants_folder
from wheelforge.settings import Settings
from wheelforge.targets.boards.store import load_board
from wheelforge.targets.tags import identifier, matches
from wheelforge.targets.target import Target, architectures, find_target, python_version


@dataclass(frozen=True)
class MatrixJob:
    """One core, with the wheels of all its Pythons and any archive."""

    id: str
    recipe: str  # a name or a path
    version: str
    variants: dict[str, str]
    arch: str
    pythons: list[str]
    identifiers: list[str]  # cibuildwheel's, one for each Python
    options: Options  # with `recipe`, the arguments of `build`


@dataclass(frozen=True)
class Matrix:
    jobs: list[MatrixJob]
    notes: list[str]  # what was asked for, and cannot be built


def matrix(
    *,
    only: str | Sequence[str] = (),
    arch: str | Sequence[str] = (),
    python: str | Sequence[str] = (),
    settings: Settings | None = None,
) -> Matrix:
    """The jobs of the current folder's matrix. `only` (ids of jobs), `arch` and `python` narrow it."""
    origin, table = read_table()
    arches, pythons = _arches(names_in("architecture", arch)), _pythons(names_in("Python version", python))
    expansion = _Expansion(table, Context.of(settings), arches, pythons)
    jobs = []
    for number, entry in enumerate(table.recipes, 1):
        try:
            jobs += [job for asked in entry.variants for job in expansion.jobs(entry, asked)]
        except UsageError as error:
            raise UsageError(f"{origin}, entry {number} ({entry.recipe}): {error}") from error
    ids = Counter(job.id for job in jobs)
    notes = list(dict.fromkeys(expansion.notes))
    if not jobs:
        advice = "Check `build`, `skip`, `arch` and `python`. Identifiers look like cp311-manylinux_aarch64."
        raise UsageError(" ".join([f"{origin} selects nothing.", *notes, advice]))
    if twice := [name for name, count in ids.items() if count > 1]:
        raise UsageError(f"{origin} gives the job {twice[0]} twice. Remove one, or give its entry a `name`.")
    wanted = names_in("job", only)
    if wrong := [name for name in wanted if name not in ids]:
        raise UsageError(unknown("job", wrong[0], ids))
    return Matrix([job for job in jobs if job.id in (wanted or ids)], notes)


@dataclass(frozen=True)
class _Subject:
    """What an entry builds: a recipe with its variants, or a Python project."""

    stem: str  # of its jobs' ids
    variants: dict[str, str]
    architectures: Sequence[str]
    pythons_on: Callable[[Target], Sequence[str]]


@dataclass(frozen=True)
class _Expansion:
    table: Table
    context: Context
    arches: list[str]  # these two narrow the table, unless they are empty
    pythons: list[str]
    notes: list[str] = field(default_factory=list)

    def jobs(self, entry: MatrixEntry, asked: Mapping[str, str | bool]) -> Iterator[MatrixJob]:
        option = {name.strip().lower(): str(value) for name, value in asked.items()}
        subject = self._project(entry) if is_project(entry.recipe) else _recipe(entry, option)
        what = "-".join([entry.name or subject.stem, *variants.label(subject.variants)])
        arches, pythons_asked = self.table.arch, self.table.python
        board = None if entry.board is None else load_board(entry.board)
        if board:
            arches, pythons_asked = (board.target.arch,), tuple(filter(None, [board.python]))
        listed = _pythons(entry.python or pythons_asked or ())
        for arch in _arches(entry.arch or arches or subject.architectures):
            if arch not in (self.arches or [arch]):
                continue
            target = find_target(arch)
            offered = subject.pythons_on(target) if arch in subject.architectures else []
            wanted = [each for each in listed or offered if self._selects(entry, each, target)]
            if arch not in subject.architectures:
                self.notes.append(f"{what} does not build for {arch}.")
            elif lacking := [each for each in wanted if each not in offered]:
                self.notes.append(f"{what} has no Python {', '.join(lacking)} on {arch}.")
            pythons = [each for each in wanted if each in offered]
            if not pythons:
                continue
            options = Options(arch=arch, python=pythons, option=option) | _options(entry)
            # Planning refuses now what the build would refuse an hour into the matrix.
            plan = request_for(entry.recipe, self.context, **options).plan(host.architecture())
            if not listed:  # what cannot be proved cannot be published, so it must be asked for by name
                unproved = [goal.python for goal in plan.goals if not goal.proof]
                pythons = [each for each in pythons if each not in unproved]
            if pythons:
                names = [identifier(each, target) for each in pythons]
                options["python"] = pythons
                job = f"{what}-" + (re.sub(r"[^a-z0-9]+", "-", board.name.lower()) if board else arch)
                yield MatrixJob(
                    job, entry.recipe, plan.version, subject.variants, arch, pythons, names, options
                )

    def _project(self, entry: MatrixEntry) -> _Subject:
        from wheelforge.pipeline.projects.request import ProjectRequest  # slow to import

        request = ProjectRequest(entry.recipe, self.context)
        versions = requirement_in(entry.recipe).specifier if is_published(entry.recipe) else ()
        stem = "-".join([request.name, *sorted(each.version.rstrip(".*") for each in versions)])
        pinned = [name for name, target in architectures().items() if target.pinned]
        return _Subject(stem, {}, pinned, request.pythons_on)

    def _selects(self, entry: MatrixEntry, python: str, target: Target) -> bool:
        name = identifier(python, target)
        return python in (self.pythons or [python]) and all(
            matches(name, axes.build) and not matches(name, axes.skip) for axes in (self.table, entry)
        )


def _recipe(entry: MatrixEntry, option: Mapping[str, str]) -> _Subject:
    known = variants.choose(variants_folder(entry.recipe), entry.recipe, option)
    chosen = {name: value for name, value in known.items() if value}
    recipe = load_recipe(entry.recipe, entry.version, chosen)
    stem = f"{recipe.name}-{recipe.version}" if entry.version else recipe.name
    return _Subject(stem, chosen, recipe.architectures, recipe.pythons_on)


def _options(entry: MatrixEntry) -> Options:
    options = Options(model=entry.model, board=entry.board)
    options |= Options(version=entry.version, source=entry.source, builder=entry.builder)
    if entry.system_packages or entry.board_libraries or entry.needs_hardware:
        options |= Options(system_package=entry.system_packages, board_library=entry.board_libraries)
        options |= Options(needs_hardware=entry.needs_hardware)
    return options


def _arches(spellings: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(find_target(each).name for each in spellings))


def _pythons(spellings: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(map(python_version, spellings)))
