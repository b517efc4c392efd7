"""What the user asked of a project, checked, and the wheels that it comes to."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from wheelforge.engine.context import Context
from wheelforge.engine.host import architecture
from wheelforge.errors import UsageError
from wheelforge.pipeline.planning import DEFAULT_PYTHONS, Goal, Planned, pythons_with_headers
from wheelforge.pipeline.projects.options import Cibuildwheel
from wheelforge.pipeline.projects.project import read_project
from wheelforge.pipeline.projects.wheel import WheelPlan
from wheelforge.pipeline.request import Options, Request, destination_of
from wheelforge.runtimes import variants
from wheelforge.runtimes.recipe_files import builtin_recipes
from wheelforge.targets.tags import identifier
from wheelforge.targets.target import Target, find_target, python_version

_FOR_PROJECTS = ("arch", "python", "board", "sysroot", "debug_symbols")


class ProjectRequest:
    """As `Request`, but its plan grows as the cache learns what each goal `awaits`."""

    probe = None

    def __init__(self, path: Path, context: Context, **options: Unpack[Options]) -> None:
        self._destination, arches, pythons = destination_of(options)
        if refused := [name for name, value in options.items() if value and name not in _FOR_PROJECTS]:
            raise UsageError(
                f"--{refused[0]} is for recipes, and {path} is a Python project. Leave it out. "
                "A recipe that the project links against takes its options in [tool.wheelforge-link]."
            )
        self._context, self._options = context, options
        self._targets = list(dict.fromkeys(map(find_target, arches or ["aarch64"])))
        # A system that is too old is refused first, since no other Python would help there.
        self._destination.toolchain(self._targets[0], architecture(), static_libstdcxx=False)
        self._offered = self._destination.offered_pythons(pythons, self._targets)
        self._asked = list(dict.fromkeys(python_version(each, self._offered) for each in pythons))
        self._project = read_project(path, context.settings)
        self._environ = dict(os.environ)
        self._variants: dict[str, str] = {}  # of the recipe that it links against

    def plan(self, host: str) -> Planned:
        project, notes = self._project, self._destination.notes
        wheels = [wheel for target in self._targets for wheel in self._wheels(target, host, notes)]
        goals = _one_of_each(wheels, notes)
        if not goals:
            advice = "Give another --python or --arch, or set CIBW_BUILD and CIBW_SKIP."
            raise UsageError(" ".join([f"No wheel of {project.name} is left to build.", *notes, advice]))
        if ignored := sorted({name for wheel in wheels for name in wheel.options.not_honoured}):
            notes.append(f"Of cibuildwheel's options, these are not honoured: {', '.join(ignored)}.")
        notes += [note for wheel in wheels for note in wheel.notes]
        built = next((wheel.built for wheel in wheels if wheel.built), None)
        name = built.name if built else project.name
        version = built.version if built else project.version or "(version not yet known)"
        notes = list(dict.fromkeys(notes))
        return Planned(name, version, project.backend, goals, notes, self._variants, self._destination.board)

    def _wheels(self, target: Target, host: str, notes: list[str]) -> Iterator[WheelPlan]:
        # The system's libstdc++, since extensions that share state, as pybind11's do, must share a runtime.
        toolchain = self._destination.toolchain(target, host, static_libstdcxx=False)
        toolchain = replace(toolchain, libraries=("m", "pthread", "dl"))  # many count on Python to load these
        names_its_own = self._options_for(DEFAULT_PYTHONS[0], target).text("build") not in ("", "*")
        wanted = self._asked or (target.pythons() if names_its_own else DEFAULT_PYTHONS)
        selected = [each for each in wanted if self._selects(each, target, notes, say=not names_its_own)]
        pythons = pythons_with_headers(selected, toolchain, self._offered, bool(self._asked), notes)
        linked = self._linked(target, [each.version for each in pythons], host) if pythons else None
        if linked:
            self._variants = linked.variants
            notes += linked.notes
        # So that one kind of build never overwrites another, or passes for it.
        label = ".".join([*variants.label(self._variants), *self._destination.label])
        for python in pythons:
            theirs = (goal for goal in (linked.goals if linked else ()) if goal.python == python.version)
            yield WheelPlan(
                self._project,
                self._options_for(python.version, target),
                self._context,
                toolchain,
                python,
                linked=next(theirs, None),
                local=Version(f"0+{label}").local if label else None,
            )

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
        try:
            request = Request(recipe, self._context, **self._options | own)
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


def _one_of_each(wheels: list[WheelPlan], notes: list[str]) -> list[Goal]:
    """One goal for each file name. With the stable ABI, the oldest Python's wheel serves all."""
    goals: dict[object, Goal] = {}
    for wheel in sorted(wheels, key=lambda each: (each.arch, *map(int, each.python.version.split(".")))):
        if wheel.built and not wheel.machine.runs(needed := wheel.built.requires_python):
            notes.append(f"{wheel.options.identifier} is left out, since the project needs Python {needed}.")
        elif (first := goals.setdefault(wheel.file or wheel.label, wheel.goal)) is not wheel.goal:
            notes.append(f"The wheel for Python {first.python} serves {wheel.python.version} too.")
    return list(goals.values())
