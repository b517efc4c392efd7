"""Plan one wheel of a project: resolve, ask, build, audit, resolve again and prove. This touches nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from packaging.dependency_groups import resolve_dependency_groups

from wheelforge._util.pins import without_secrets
from wheelforge._util.wheels import Distribution
from wheelforge.engine.cache import FactsT
from wheelforge.engine.context import Context
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers import Built
from wheelforge.pipeline.drivers.python import Python
from wheelforge.pipeline.planning import Goal, audit_of, proof_roots
from wheelforge.pipeline.projects.building import Ask, Asked, Build
from wheelforge.pipeline.projects.building.cross import Cross
from wheelforge.pipeline.projects.options import Cibuildwheel
from wheelforge.pipeline.projects.project import Project
from wheelforge.pipeline.projects.testing import NotProved, ProveProject, Tests
from wheelforge.pipeline.projects.workspace import ProjectShell, TargetPython
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.requirements import Machine, Resolve, Resolved, Site
from wheelforge.targets.toolchain import Toolchain
from wheelforge.verify.audit import Audit

_HOST_GLIBC = "2.28"  # of the wheels that the build machine gets


class WheelPlan:
    """Plans one wheel. If it needs an answer that the cache lacks, its goal `awaits` that step."""

    def __init__(
        self,
        project: Project,
        options: Cibuildwheel,
        context: Context,
        toolchain: Toolchain,
        python: Python,
        *,
        linked: Goal | None,
        local: str | None,
    ) -> None:
        self._project, self._toolchain, self._linked = project, toolchain, linked
        self._settings, self._cache = context.settings, context.cache
        self._emulator = Emulator.of(toolchain.target, toolchain.host)
        self._awaits: Step | None = None
        self._read: dict[str, Step] = {}  # those whose answers the plan has asked for, by key
        self.options, self.python, self.arch = options, python, toolchain.target.arch
        self.label = f"{project.name} {self.arch} {python.version}"
        self.machine = Machine(_release(python.interpreter, "python"), toolchain.target.machine, _HOST_GLIBC)
        self.notes: list[str] = []

        root, newer = proof_roots(toolchain, python.version)
        # The sysroot comes last, with the C++ runtime that some roots lack.
        libraries = tuple(filter(None, [newer, root, toolchain.sysroot]))
        on_target = TargetPython(python.version, root, libraries, self._emulator) if root else None
        build = self._build(on_target)
        audit = audit_of(self.label, build, toolchain, local)
        self.built = self._distribution(audit)
        self.file = next(self._cache.files(audit.key).iterdir()).name if self.built else None
        proof = self._prove(audit, on_target) if on_target else None
        # Names alone, since the values may come from the environment.
        told: dict[str, str | bool | int] = {"config-settings": " ".join(options.config_settings)}
        built = Built(None, {python.version: build}, told)
        self.goal = Goal(toolchain, built, python.version, audit, proof, self._awaits)

    def _build(self, on_target: TargetPython | None) -> Build:
        options, requires = self.options, self._project.build_requires
        core = self._linked.built.core if self._linked else None
        cross = Cross(
            self._toolchain, self.python, self._emulator, on_target, self._build_site(requires), core
        )
        shell = ProjectShell(options.passed, (options.assignments("environment"),))
        ask = Ask(self.label, self._project.source, cross, shell, options.config_settings)
        if more := self._facts(ask, Asked).requires:
            cross = replace(cross, site=self._build_site([*requires, *more]))
        return Build(self.label, ask.source, cross, shell, ask.config_settings, (*self._read.values(),))

    def _build_site(self, requires: Sequence[str]) -> Site:
        """The build requirements: their markers are about the target, and their wheels for this machine."""
        host = replace(self.machine, machine=self._toolchain.host)
        label = f"build requirements {self.python.version}"
        return self._site(Resolve(label, self.machine.select(requires), host, self._index, vital=True))

    def _prove(self, audit: Audit, python: TargetPython) -> ProveProject | NotProved:
        options, tests, root = self.options, self._tests(), python.root
        machine = Machine(
            _release(root, "python"), self.machine.machine, self._toolchain.target.libc.release(root)
        )
        own = replace(self.built or Distribution(self._project.name, ""), version="")
        theirs = self._distribution(self._linked.audit) if self._linked else None
        wanted = self._test_requirements(own.name) if isinstance(tests, Tests) else [own.name]
        resolve = Resolve(
            f"test requirements {self.arch} {self.python.version}",
            machine.select(wanted),
            machine,
            self._index,
            built=(own, theirs) if theirs else (own,),
            installed=(Distribution("numpy", _release(root, "numpy")),),
        )
        facts = self._facts(resolve, Resolved)
        if facts.problem:
            return NotProved(self.label, audit, facts.problem, (*self._read.values(),))
        present, others = facts.present, []
        if self._linked and theirs and theirs.name in present:
            others.append(self._linked.audit)
            self.notes.append(
                f"It needs {theirs.name} {theirs.version}. Build the recipe that it links against, with the "
                "same options, and give pip both wheels at once."
            )
        return ProveProject(
            self.label,
            wheel=audit,
            others=tuple(others),
            site=self._site(resolve),
            python=python,
            with_its_packages="numpy" in present,
            identifier=options.identifier,
            shell=ProjectShell(
                options.passed, tuple(map(options.assignments, ("environment", "test-environment")))
            ),
            tests=tests,
            planned_by=(*self._read.values(),),
        )

    def _tests(self) -> Tests | str:
        if not (command := self.options.text("test-command").strip()):
            return "the project has none; give one in CIBW_TEST_COMMAND"
        if self.options.skips_tests:
            return "test-skip leaves it out"
        return Tests(command, self._project.source, self.options.words("test-sources"))

    def _test_requirements(self, name: str) -> list[str]:
        try:
            groups = resolve_dependency_groups(self._project.groups, *self.options.words("test-groups"))
        except (ExceptionGroup, ValueError, TypeError, LookupError) as error:
            cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
            raise UsageError(f"test-groups cannot be read: {cause}. Check [dependency-groups].") from error
        return [f"{name}[{self.options.text('test-extras')}]", *self.options.words("test-requires"), *groups]

    @property
    def _index(self) -> str | None:
        return self._settings.pypi_index and without_secrets(self._settings.pypi_index)

    def _site(self, resolve: Resolve) -> Site:
        pins = self._facts(resolve, Resolved).pins
        return Site(resolve.label, tuple(map(Download.of, pins)))

    def _facts(self, step: Step, kind: type[FactsT]) -> FactsT:
        """A step's facts, or empty ones until it has run."""
        return self._cache.facts(step.key, kind) if self._is_sound(step) else kind()

    def _distribution(self, wheel: Step) -> Distribution | None:
        return Distribution.of(*self._cache.files(wheel.key).iterdir()) if self._is_sound(wheel) else None

    def _is_sound(self, step: Step) -> bool:
        """Whether the cache has the step. The goal awaits the first one that it lacks."""
        self._read[step.key] = step
        if not self._awaits and (not self._cache.has(step.key) or self._cache.damage(step.key)):
            self._awaits = step
        return not self._awaits


def _release(tree: Tree, package: str) -> str:
    """A package's upstream version, under the name that Debian or conda-forge gives it."""
    names = re.compile(rf"(python3-)?{package}(3\.\d+)?")
    (version,) = (version for name, version in tree.versions.items() if names.fullmatch(name))
    return str(re.findall(r"\d+(?:\.\d+)+", version)[0])
