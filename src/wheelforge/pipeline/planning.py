"""Turn a request into steps. This touches nothing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from packaging.version import Version

from wheelforge.engine.step import Step
from wheelforge.errors import UsageError, other_versions
from wheelforge.inputs.unpack import Tree
from wheelforge.models import ModelInfo
from wheelforge.pipeline.archive import Archive
from wheelforge.pipeline.drivers import Built, Choices, bazel, cmake
from wheelforge.pipeline.drivers.python import Python
from wheelforge.runtimes.model_files import needs_of
from wheelforge.runtimes.recipe import MEGABYTES_PER_JOB, Recipe
from wheelforge.runtimes.sources import source_step
from wheelforge.targets.boards import Board
from wheelforge.targets.destination import Destination
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import Target, find_target, python_version
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.sysroot import OwnSysroot
from wheelforge.verify.audit import Audit
from wheelforge.verify.prove import ProveArchive, ProveWheel
from wheelforge.verify.prove.cases import Case, Shapes, users_cases
from wheelforge.verify.prove.gate import CheckModels
from wheelforge.verify.prove.official import MakeReferences, reference_steps

DEFAULT_PYTHONS = ("3.11", "3.12", "3.13")
DRIVERS = {"cmake": cmake.plan, "bazel": bazel.plan}
PLAIN = Choices({}, None)
PORTABLE = Destination()


@dataclass(frozen=True)
class OfProject:
    """What the record says of a Python project's wheel, and of no recipe's."""

    made_from: tuple[Step, ...]  # its other steps are tools and requirements
    bundled: Mapping[str, tuple[str, str] | None]  # each library, with Debian's package and its version
    needed_on_board: tuple[str, ...]
    system_numpy: bool  # whether it can use the NumPy of the board's system, and needs one
    published: bool  # on the package index
    flags: Mapping[str, list[str]]  # of its compiler, which may not be the toolchain's


@dataclass(frozen=True)
class Goal:
    """One file to deliver: a wheel, an architecture's archive, or the sdist."""

    toolchain: Toolchain
    built: Built
    python: str | None
    audit: Step  # its output is the file
    proof: Step | None  # None where the target has no interpreter to run
    awaits: Step | None = None  # must run first, and then the goal is planned again
    version: str = ""  # where it is not the same for all the goals
    project: OfProject | None = None

    @property
    def kind(self) -> Literal["wheel", "archive", "sdist"]:
        return "wheel" if self.python else "sdist" if self.audit is self.built.sdist else "archive"

    @property
    def arch(self) -> str:
        return "any" if self.kind == "sdist" else self.target.arch

    @property
    def target(self) -> Target:
        return self.toolchain.target

    @property
    def steps(self) -> list[Step]:
        """The steps that must be in the cache for the file to be delivered."""
        return [self.audit, self.proof] if self.proof else [self.audit]


@dataclass(frozen=True)
class Planned:
    """A recipe's or a project's goals, with what running and recording them needs to know."""

    name: str
    version: str
    builder: str
    goals: list[Goal]
    notes: list[str]
    variants: dict[str, str]
    board: Board | None
    label: str = ""
    megabytes_per_job: int = MEGABYTES_PER_JOB
    all_or_nothing: bool = False
    needed_on_board: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # by architecture

    @property
    def steps(self) -> list[Step]:
        return [step for goal in self.goals for step in goal.steps]


def plan_goals(
    recipe: Recipe,
    arches: Sequence[str],
    pythons: Sequence[str],
    host: str,
    choices: Choices = PLAIN,
    models: Sequence[ModelInfo] = (),
    destination: Destination = PORTABLE,
    shapes: Shapes | None = None,
) -> tuple[list[Goal], list[str]]:
    """The goals, with tools that run on `host`, and notes on what the defaults leave out."""
    targets = list(dict.fromkeys(find_target(arch) for arch in arches or recipe.architectures[:1]))
    on_all = destination.offered_pythons(pythons, targets, recipe.pythons)
    asked = list(dict.fromkeys(python_version(python, on_all) for python in pythons))
    if wrong := [version for version in asked if version not in (recipe.pythons or asked)]:
        way_out = other_versions(wrong[0], on_all)
        raise UsageError(f"{recipe.name} {recipe.version} does not support Python {wrong[0]}. {way_out}")
    defaults = [each for each in DEFAULT_PYTHONS if each in (recipe.pythons or [each])] or recipe.pythons[-1:]
    own = users_cases(models, shapes)
    names = [case.name for case in own if case.signature is None]
    check = _check(recipe, names, models, host) if own and recipe.models else None
    made = reference_steps(own, host)
    # A trimmed build lacks the operators of the recipe's own models.
    cases = (*map(Case.of, recipe.proof.models if choices.kept is None else ()), *own)
    goals, notes = list[Goal](), list[str]()
    for target in targets:
        if target.arch not in recipe.architectures:
            offered = ", ".join(recipe.architectures)
            what = " with ".join([recipe.name, *choices.variants])
            raise UsageError(f"{what} does not build for {target.arch}. Choose from: {offered}.")
        toolchain = destination.toolchain(target, host, static_libstdcxx=recipe.libstdcxx == "static")
        possible = pythons_with_headers(asked or defaults, toolchain, on_all, bool(asked), notes)
        if needed := recipe.needed_on_board.get(target.arch):
            notes.append(f"Not bundled, and needed on the {target.arch} system: {', '.join(needed)}.")
        goals += _goals(recipe, choices, toolchain, possible, cases, check, made)
    if wheels := [goal for goal in goals if goal.python and goal.built.sdist]:
        # The wheels are built from it, so the proof of one is its proof.
        first = next((goal for goal in wheels if goal.proof), wheels[0])
        assert first.built.sdist
        goals.append(replace(first, python=None, audit=first.built.sdist))
    return goals, notes


def pythons_with_headers(
    versions: Sequence[str], toolchain: Toolchain, offered: Sequence[str], asked: bool, notes: list[str]
) -> list[Python]:
    """The Pythons that have headers. Others are refused if `asked` for by name, or else noted."""
    possible = []
    for version in versions:
        if version in toolchain.target.pythons():
            possible.append(Python.of(version, toolchain))
            continue
        problem = f"No headers can be had for Python {version} on {toolchain.target.arch}"
        if asked:
            raise UsageError(f"{problem}. {other_versions(version, offered)}")
        notes.append(f"{problem}, so that wheel is left out.")
    return possible


def audit_of(label: str, subject: Step, toolchain: Toolchain, local: str | None, *existing: Step) -> Audit:
    """The audit of a file. The user's own sysroot and `existing` libraries count as being on the board."""
    own = [toolchain.sysroot] if isinstance(toolchain.sysroot, OwnSysroot) else []
    return Audit(label, subject, toolchain.oldest_system, toolchain.sysroot, (*existing, *own), local)


def proof_roots(
    toolchain: Toolchain, python: str, *, existing: bool = False
) -> tuple[Tree | None, Step | None]:
    """The root with that Python, if there is one, and newer C and C++ libraries to run it on, if any.

    Those are the user's sysroot's, or for `existing` libraries of unknown age, the newest stable ones.
    """
    target, own = toolchain.target, toolchain.sysroot
    root = target.python_root(python)
    if not root:
        return None, None
    needed = Version(target.libc.release(root))
    if isinstance(own, OwnSysroot) and Version(own.release) >= needed:
        return root, own
    offered = target.libraries(since=target.stable_system) if existing or isinstance(own, OwnSysroot) else []
    return root, next((each for each in offered if Version(target.libc.release(each)) >= needed), None)


def _check(recipe: Recipe, names: Sequence[str], models: Sequence[ModelInfo], host: str) -> CheckModels:
    assert recipe.models
    main = recipe.main_source
    source = source_step(main.name, recipe.all_sources()[main.name], host) if main else None
    needs = tuple((name, needs_of([model])) for name, model in zip(names, models, strict=True))
    return CheckModels("models", recipe.models.checker, source, needs)


def _goals(
    recipe: Recipe,
    choices: Choices,
    toolchain: Toolchain,
    pythons: list[Python],
    cases: tuple[Case, ...],
    check: CheckModels | None,
    made: tuple[MakeReferences, ...],
) -> Iterator[Goal]:
    """What a driver builds for one target, with the audit and the proof of each file."""
    built = DRIVERS[recipe.builder](recipe, choices, toolchain, pythons)
    arch, existing = toolchain.target.arch, choices.existing
    emulator, local = Emulator.of(toolchain.target, toolchain.host), Version(recipe.version).local
    if built.core:
        label = f"{recipe.name} {arch} archive"
        archive = Archive(label, built.core, f"{recipe.name}-{recipe.version}-linux-{arch}")
        audit = audit_of(label, archive, toolchain, local)
        proof = ProveArchive(label, cases, check, made, emulator, audit, toolchain, recipe.proof.programs)
        yield Goal(toolchain, built, None, audit, proof)
    for python in pythons:
        label = f"{recipe.name} {arch} {python.version}"
        audit = audit_of(label, built.wheels[python.version], toolchain, local, *filter(None, [existing]))
        root, system = proof_roots(toolchain, python.version, existing=existing is not None)
        goal = Goal(toolchain, built, python.version, audit, None)
        if root:
            running = python.version, root, python.backend, recipe.proof.script, system, existing
            goal = replace(goal, proof=ProveWheel(label, cases, check, made, emulator, audit, *running))
        yield goal
