"""What the user asked of a project, checked, and the wheels that it comes to."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack, cast

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from wheelforge._util.documents import validate
from wheelforge._util.pins import without_secrets
from wheelforge.engine.context import Context
from wheelforge.engine.host import architecture
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers import Built
from wheelforge.pipeline.planning import DEFAULT_PYTHONS, Goal, OfProject, Planned, pythons_with_headers
from wheelforge.pipeline.projects import is_published, requirement_in
from wheelforge.pipeline.projects.answers import Answers, Seen
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.pipeline.projects.options import Cibuildwheel
from wheelforge.pipeline.projects.platforms import Platform, for_projects
from wheelforge.pipeline.projects.project import Project, read_project
from wheelforge.pipeline.projects.published import FindSdist, from_index, known_package
from wheelforge.pipeline.projects.testing import ProveProject
from wheelforge.pipeline.projects.testing.plan import plan_proof
from wheelforge.pipeline.projects.wheel import WheelPlan
from wheelforge.pipeline.request import FOR_PROJECTS, Options, Request, destination_of
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe_files import builtin_recipes
from wheelforge.settings import PackageKeys, split_list
from wheelforge.targets.requirements import Resolved, Site
from wheelforge.targets.tags import identifier
from wheelforge.targets.target import Target, find_target, python_version

_FOR_BOTH = ("arch", "python", "board", "sysroot", "debug_symbols")
_HOOKS = ("before-all", "before-build", "before-test")


@dataclass(frozen=True)
class _Wheel:
    plan: WheelPlan
    goal: Goal


class ProjectRequest:
    """As `Request`, but its plan grows as the cache learns what each goal `awaits`."""

    probe = None

    def __init__(self, name: str | Path, context: Context, **options: Unpack[Options]) -> None:
        self._destination, arches, pythons = destination_of(options)
        if refused := [
            key for key, value in options.items() if value and key not in (*_FOR_BOTH, *FOR_PROJECTS)
        ]:
            raise UsageError(
                f"--{refused[0]} is for recipes, and {name} is a Python project. Leave it out. "
                "A recipe that the project links against takes its options in [tool.wheelforge-link]."
            )
        self._context, self._options, settings = context, options, context.settings
        self._targets = list(dict.fromkeys(map(find_target, arches or ["aarch64"])))
        # A system that is too old is refused first, since no other Python would help there.
        self._destination.toolchain(self._targets[0], architecture(), static_libstdcxx=False)
        self._offered = self._destination.offered_pythons(pythons, self._targets)
        self._asked = list(dict.fromkeys(python_version(each, self._offered) for each in pythons))
        self._board = self._destination.board
        if options.get("portable"):
            self._destination = replace(self._destination, board=None)
        self._wanted = requirement_in(str(name)) if is_published(name) else None
        if self._wanted:  # each Python may get another release, so its files are found later
            self._project = known_package(self._wanted.name, ProjectFiles.of(Site("nothing", ())))
        else:
            self._project = read_project(Path(name), settings)
        self.name = self._project.name  # its wheel may give another
        given = {
            "system-packages": [*settings.system_packages, *_listed(options.get("system_package", ()))],
            "board-libraries": [*settings.board_libraries, *_listed(options.get("board_library", ()))],
            "needs-hardware": settings.needs_hardware or options.get("needs_hardware", False),
        }
        self._given = validate(PackageKeys, given, "Bad value", Path())
        self._environ = dict(os.environ)
        self._seen = Seen()
        self._variants: dict[str, str] = {}  # of the recipe that it links against

    def plan(self, host: str) -> Planned:
        notes = self._destination.notes
        wheels = [wheel for target in self._targets for wheel in self._wheels(target, host, notes)]
        goals = _one_of_each(wheels, notes)
        if not goals:
            advice = "Give another --python or --arch, or set CIBW_BUILD and CIBW_SKIP."
            raise UsageError(" ".join([f"No wheel of {self.name} is left to build.", *notes, advice]))
        if ignored := sorted({name for wheel in wheels for name in wheel.plan.options.not_honoured}):
            notes.append(f"Of cibuildwheel's options, these are not honoured: {', '.join(ignored)}.")
        project, built = (
            wheels[0].plan.project,
            next((each.plan.built for each in wheels if each.plan.built), None),
        )
        name = built.name if built else project.name
        version = built.version if built else project.version or "(version not yet known)"
        notes = list(dict.fromkeys(notes))
        return Planned(name, version, project.backend, goals, notes, self._variants, self._destination.board)

    def pythons_on(self, target: Target) -> list[str]:
        """The pinned Pythons that the project does not rule out."""
        return [each for each in target.pythons() if self._selects(each, target, [], say=False)]

    def _wheels(self, target: Target, host: str, notes: list[str]) -> Iterator[_Wheel]:
        toolchain = for_projects(self._destination.toolchain(target, host, static_libstdcxx=False))
        names_its_own = self._options_for(DEFAULT_PYTHONS[0], target).text("build") not in ("", "*")
        wanted = self._asked or (target.pythons() if names_its_own else DEFAULT_PYTHONS)
        selected = [each for each in wanted if self._selects(each, target, notes, say=not names_its_own)]
        pythons = pythons_with_headers(selected, toolchain, self._offered, bool(self._asked), notes)
        linked = self._linked(target, [each.version for each in pythons], host) if pythons else None
        if linked:
            self._variants = linked.variants
            notes += linked.notes
        index = self._context.settings.pypi_index and without_secrets(self._context.settings.pypi_index)
        for python in pythons:
            answers = Answers(self._context.cache, self._seen)
            platform = Platform(toolchain, python, self._board, index, answers, self._given)
            theirs = (goal for goal in (linked.goals if linked else ()) if goal.python == python.version)
            if project := self._project_for(platform, notes):
                yield self._wheel(project, platform, next(theirs, None), notes)

    def _project_for(self, platform: Platform, notes: list[str]) -> Project | None:
        if not self._wanted:
            return self._project
        find = FindSdist.of(self._wanted, platform.machine, self._context.settings, self._context.cache)
        found = platform.answers.facts(find, Resolved)
        if found.problem:
            notes.append(f"Python {platform.python.version} is left out, since {found.problem}.")
            return None
        return from_index(found.pins[0], platform.answers) if found.pins else self._project

    def _wheel(self, project: Project, platform: Platform, linked: Goal | None, notes: list[str]) -> _Wheel:
        # So that one kind of build never overwrites another, or passes for it.
        label = ".".join([*variants.label(self._variants), *self._destination.label])
        options = self._options_for(platform.python.version, platform.toolchain.target)
        plan = WheelPlan(
            project,
            replace(options, table=project.cibuildwheel),
            platform,
            core=linked.built.core if linked else None,
            local=Version(f"0+{label}").local if label else None,
            may_be_pure=self._options.get("pure", False),
        )
        proof = plan_proof(plan, linked, notes) if self._options.get("prove", True) else None
        # Names alone, since the values may come from the environment.
        told: dict[str, str | bool | int] = {"config-settings": " ".join(plan.options.config_settings)}
        tests = proof.tests if isinstance(proof, ProveProject) else ""
        ran, gcc = (
            [*plan.build.hooks, *([] if isinstance(tests, str) else tests.hooks)],
            plan.build.cross.programs.gcc,
        )
        skipped = " ".join(name for name in plan.options.hooks(*_HOOKS) if not plan.hooks(name))
        facts = {
            "hooks": " ".join(ran),
            "hooks-skipped": skipped,
            "compiler": gcc.label if gcc else "",
            "system-packages": " ".join(plan.system_packages),
            "bundled": " ".join(plan.finished.bundled),
        }
        told |= {name: value for name, value in facts.items() if value}
        notes += _notes(plan, skipped)
        built, python = Built(None, {platform.python.version: plan.build}, told), platform.python.version
        version = plan.built.version if plan.built else ""
        goal = Goal(plan.toolchain, built, python, plan.audit, proof, platform.answers.awaits, version)
        return _Wheel(plan, replace(goal, project=_for_record(plan, proof, published=bool(self._wanted))))

    def _options_for(self, python: str, target: Target) -> Cibuildwheel:
        return Cibuildwheel(self._project.cibuildwheel, self._environ, identifier(python, target))

    def _selects(self, python: str, target: Target, notes: list[str], *, say: bool) -> bool:
        options, needed = self._options_for(python, target), self._project.requires_python
        try:
            supported = SpecifierSet(needed).contains(f"{python}.99")
        except InvalidSpecifier as error:
            raise UsageError(f"requires-python is {needed!r}. Give a range, such as '>=3.9'.") from error
        if supported and options.is_selected:
            return True
        if say or self._asked:
            reason = "by `build` and `skip`" if supported else f"since the project needs Python {needed}"
            notes.append(f"{options.identifier} is left out, {reason}.")
        return False

    def _linked(self, target: Target, pythons: list[str], host: str) -> Planned | None:
        """The plan of the recipe that the project links against, as `build` would make it."""
        if not (link := self._project.link):
            return None
        path = self._project.folder / link.recipe
        recipe = path if link.recipe.lower() not in builtin_recipes() and path.exists() else link.recipe
        own = Options(arch=target.arch, python=pythons, version=link.version, option=link.option)
        own |= Options(board=self._options.get("board") if self._destination.board else None)
        shared = {key: value for key, value in self._options.items() if key in _FOR_BOTH}
        try:
            request = Request(recipe, self._context, **cast(Options, shared) | own)
            planned = request.plan(host)
        except UsageError as error:
            raise UsageError(f"[tool.wheelforge-link]: {error}") from error
        if base := request.recipe.core_of:
            raise UsageError(
                f"[tool.wheelforge-link]: {link.recipe} has only wheels. "
                f'For its libraries, write recipe = "{base.name}".'
            )
        if not planned.goals[0].built.core:
            raise UsageError(f"That build of {link.recipe} has no libraries to link against. Name another.")
        return planned


def _listed(value: str | Sequence[str]) -> list[str]:
    return [name for item in ([value] if isinstance(value, str) else value) for name in split_list(item)]


def _for_record(plan: WheelPlan, proof: Step | None, *, published: bool) -> OfProject:
    owners, root = plan.finished.owners, plan.toolchain.sysroot
    versions = root.versions if isinstance(root, Tree) else {}
    requires = plan.built.requires if plan.built else ()
    return OfProject(
        made_from=tuple(filter(None, [plan.project.files.step, plan.build.cross.core])),
        bundled=dict.fromkeys(plan.finished.bundled)
        | {name: (package, versions[package]) for name, package in owners.items()},
        needed_on_board=plan.needed_on_board,
        system_numpy=proof.with_its_packages
        if isinstance(proof, ProveProject)
        else any(re.match(r"(?i)numpy(?![\w.-])", each) for each in requires),
        published=published,
        flags=plan.build.cross.programs.flags,
    )


def _notes(plan: WheelPlan, skipped: str) -> Iterator[str]:
    if skipped:
        yield f"An sdist's hooks are skipped, as pip skips them: {skipped.replace(' ', ', ')}."
    if plan.build.cross.programs.gcc and not plan.system_packages:
        yield f"{plan.project.name} needs GCC, and is built with that of {plan.platform.suite.name}."
    if plan.needed_on_board:
        yield f"Not bundled, and needed on the board: {', '.join(plan.needed_on_board)}."
    if (size := plan.audit.target.page_size) < plan.toolchain.target.page_size:
        yield f"The bundled libraries load with pages of up to {size // 1024}K, as their release's all do."


def _one_of_each(wheels: list[_Wheel], notes: list[str]) -> list[Goal]:
    """One goal for each file name. With the stable ABI, the oldest Python's wheel serves all."""
    goals: dict[object, Goal] = {}
    for wheel in sorted(
        wheels, key=lambda each: (each.goal.arch, Version(each.plan.platform.python.version))
    ):
        plan = wheel.plan
        if plan.built and not plan.platform.machine.runs(needed := plan.built.requires_python):
            notes.append(f"{plan.options.identifier} is left out, since the project needs Python {needed}.")
        elif (first := goals.setdefault(plan.file or plan.label, wheel.goal)) is not wheel.goal:
            notes.append(f"The wheel for Python {first.python} serves {wheel.goal.python} too.")
    return list(goals.values())
