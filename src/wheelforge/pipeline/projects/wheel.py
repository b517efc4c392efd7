"""Plan the build of one wheel, and of the wheels that it requires and no index has. This touches nothing."""

from collections.abc import Sequence
from dataclasses import replace

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.engine.step import Step
from wheelforge.errors import UsageError
from wheelforge.inputs.debian import Chosen
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline.planning import audit_of
from wheelforge.pipeline.projects.building import Build, Wants
from wheelforge.pipeline.projects.building.cross import Cross
from wheelforge.pipeline.projects.building.finish import Finish, Finished
from wheelforge.pipeline.projects.building.programs import Programs
from wheelforge.pipeline.projects.options import Cibuildwheel
from wheelforge.pipeline.projects.platforms import Platform
from wheelforge.pipeline.projects.project import MESON, Project
from wheelforge.pipeline.projects.published import PackageRecipe, from_index
from wheelforge.pipeline.projects.workspace import ProjectShell
from wheelforge.settings import PackageKeys
from wheelforge.targets.requirements import Resolve, Resolved, Site, is_sdist, project_of
from wheelforge.targets.tags import identifier
from wheelforge.targets.toolchain.sysroot import OwnSysroot
from wheelforge.verify.audit import Audit


class WheelPlan:
    """Plans one wheel as far as its audit. If it needs an answer that the cache lacks, that is awaited."""

    def __init__(
        self,
        project: Project,
        options: Cibuildwheel,
        platform: Platform,
        *,
        core: Step | None = None,
        local: str | None = None,
        may_be_pure: bool = False,
    ) -> None:
        self.project, self.options, self.platform = project, options, platform
        self._answers, self._core = platform.answers, core
        self.label = f"{project.name} {platform.toolchain.target.arch} {platform.python.version}"
        keys = project.keys, platform.given
        self.system_packages = sorted({name for each in keys for name in each.system_packages})
        self.on_board = tuple(sorted({name for each in keys for name in each.board_libraries}))
        self.needs_hardware = any(each.needs_hardware for each in keys)

        self.build = self._settled_build()
        self.toolchain, tools = self.build.cross.toolchain, self.build.shell.tools
        finish = Finish(self.label, self.build, self.toolchain, tools, core, self.on_board, may_be_pure)
        self.finished = self._answers.facts(finish, Finished)
        self.audit = replace(self._audit(finish, local), may_be_pure=may_be_pure)
        wheel = self._answers.wheel(self.audit)
        self.file = wheel.name if wheel else None
        self.built = Distribution.of(wheel) if wheel else None

    def hooks(self, *names: str) -> dict[str, str]:
        """Those that run. An sdist's own are for its makers' machines, and pip runs none of them either."""
        return (replace(self.options, table={}) if self.project.is_sdist else self.options).hooks(*names)

    def _settled_build(self) -> Build:
        """The build, with all that earlier runs of it have asked for."""
        wanted, with_gcc = tuple[str, ...](), bool(self.system_packages)
        while True:
            build = self._answers.current(self._build(wanted, with_gcc))
            wants = self._answers.facts(build, Wants)
            if not (wants.requires or wants.gcc):
                return build
            wanted, with_gcc = (*wanted, *wants.requires), with_gcc or wants.gcc

    def _build(self, wanted: tuple[str, ...], with_gcc: bool) -> Build:
        project, options, platform = self.project, self.options, self.platform
        site, programs = self._build_site([*project.build_requires, *wanted]), self._programs(with_gcc)
        on_target = platform.target_python(programs.toolchain.sysroot)
        known = project.keys
        prepare = {"prepare": known.prepare} if isinstance(known, PackageRecipe) and known.prepare else {}
        return Build(
            self.label,
            outside="",
            files=project.files,
            cross=Cross(programs, platform.python, on_target, site, self._core),
            shell=ProjectShell(options.passed, (options.assignments("environment"),), programs.tools),
            hooks=prepare | self.hooks("before-all", "before-build"),
            config_settings=options.config_settings,
            with_meson=project.backend == MESON,
            wanted=wanted,
            planned_by=self._answers.asked,
        )

    def _programs(self, with_gcc: bool) -> Programs:
        toolchain, suite = self.platform.toolchain, self.platform.suite
        own_sysroot = isinstance(toolchain.sysroot, OwnSysroot)
        if not with_gcc:
            return Programs.of(toolchain, None, gcc_at_hand=not own_sysroot)
        if own_sysroot:
            raise UsageError(
                f"{self.project.name} needs Debian's {', '.join(self.system_packages)}, which would not fit "
                "--sysroot. Leave that out, and name the board with --board."
            )
        root = suite.root(self._answers.facts(suite.choose_root(self.system_packages), Chosen))
        gcc = suite.gcc(self._answers.facts(suite.choose_gcc(), Chosen))
        return Programs.of(replace(toolchain, sysroot=root), gcc, gcc_at_hand=False)

    def _build_site(self, requires: Sequence[str]) -> Site:
        """The build requirements: their markers are about the target, and their wheels for this machine."""
        platform, host = self.platform, self.platform.toolchain.host
        label = f"build requirements {platform.python.version}"
        machine = replace(platform.machine, machine=host)
        resolve = Resolve(
            label, platform.machine.select(requires), machine, platform.index, sdists=True, vital=True
        )
        return install(resolve, platform, host)[1]

    def _audit(self, finish: Finish, local: str | None) -> Audit:
        # Libraries that the board is said to have make the wheel one for that board alone.
        provided = [self.toolchain.sysroot] if self.needed_on_board else []
        audit = audit_of(self.label, finish, self.toolchain, local, *provided)
        size, board = self.finished.page_size, self.platform.board
        if size and size < audit.target.page_size:  # Debian's own libraries load with no larger pages either
            size = max(size, (board and board.page_size) or 0)
            audit = replace(audit, target=audit.target.model_copy(update={"page_size": size}))
        return audit

    @property
    def needed_on_board(self) -> tuple[str, ...]:
        return self.finished.on_board


def install(resolve: Resolve, platform: Platform, arch: str) -> tuple[Resolved, Site]:
    """Choose the wheels for a machine of `arch`, and build those that the index has only as sdists."""
    built: dict[str, Step] = {}
    while True:
        found = platform.answers.facts(resolve, Resolved)
        plans = [_requirement(pin, platform.portable(arch)) for pin in found.pins if is_sdist(pin)]
        if not plans or platform.answers.awaits:
            break
        # Only a wheel says for certain what it requires, so the choice is made again with these at hand.
        built |= {each.built.name: each.audit for each in plans if each.built}
        new = {each.built.name: each.built for each in plans if each.built}
        if all(each in resolve.installed for each in new.values()):
            raise UsageError(f"The sdist of {plans[0].label} gives another name or version. Require another.")
        resolve = replace(
            resolve,
            installed=(*new.values(), *(each for each in resolve.installed if each.name not in new)),
        )
    wheels = [Download.of(pin) for pin in found.pins if not is_sdist(pin)]
    ours = {name: built[name] for name in found.present if name in built}
    found = found.model_copy(update={"present": tuple(name for name in found.present if name not in ours)})
    return found, Site(resolve.label, (*wheels, *ours.values()))


def _requirement(pin: Pin, platform: Platform) -> WheelPlan:
    if (name := project_of(pin)) in platform.building:
        raise UsageError(
            f"{name} needs itself, through {', '.join(platform.building)}. Require a wheel of one."
        )
    project = from_index(pin, platform.answers)
    options = Cibuildwheel(
        project.cibuildwheel, {}, identifier(platform.python.version, platform.toolchain.target)
    )
    unknown = not project.keys.model_fields_set
    given = PackageKeys(system_packages=platform.given.system_packages if unknown else ())
    return WheelPlan(
        project,
        options,
        replace(platform, given=given, building=(*platform.building, name)),
        may_be_pure=True,
    )
