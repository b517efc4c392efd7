"""Plan the proof of a project's wheel. This touches nothing."""

import re
from dataclasses import replace

from packaging.dependency_groups import resolve_dependency_groups

from wheelforge._util.versions import numbers
from wheelforge._util.wheels import Distribution
from wheelforge.errors import UsageError
from wheelforge.pipeline.planning import Goal
from wheelforge.pipeline.projects.platforms import release_of
from wheelforge.pipeline.projects.testing import NotProved, ProveProject, Tests
from wheelforge.pipeline.projects.wheel import WheelPlan, install
from wheelforge.pipeline.projects.workspace import ProjectShell
from wheelforge.targets.requirements import Machine, Resolve
from wheelforge.verify.audit import Audit

_IN_EVERY_ROOT = re.compile(r"lib(c|m|dl|rt|util|pthread|resolv|anl|z|gcc_s|stdc\+\+|atomic)\.so.*")


def plan_proof(wheel: WheelPlan, linked: Goal | None, notes: list[str]) -> ProveProject | NotProved | None:
    """The proof, or None where the target has no Python. `linked` is a recipe's wheel, which it may need."""
    platform, options, answers = wheel.platform, wheel.options, wheel.platform.answers
    # The system packages are left out where that can be, so that the proof shows the wheel to be whole.
    left = [
        name for name in (*wheel.finished.common, *wheel.needed_on_board) if not _IN_EVERY_ROOT.match(name)
    ]
    if not (python := platform.target_python(*([wheel.toolchain.sysroot] if left else []))):
        return None
    if wheel.needs_hardware:
        return NotProved(wheel.label, wheel.audit, "it needs the board's own hardware", answers.asked)
    target, tests = platform.toolchain.target, _tests(wheel)
    libc = max(target.libc.release(python.root), wheel.toolchain.sysroot.release, key=numbers)
    machine = Machine(release_of(python.root, "python"), target.machine, libc)
    own = replace(wheel.built or Distribution(wheel.project.name, ""), version="")
    theirs = answers.distribution(linked.audit) if linked else None
    resolve = Resolve(
        f"test requirements {target.arch} {python.version}",
        machine.select(_test_requirements(wheel, own.name) if isinstance(tests, Tests) else [own.name]),
        machine,
        platform.index,
        built=(own, theirs) if theirs else (own,),
        installed=(Distribution("numpy", release_of(python.root, "numpy")),),
        sdists=True,
    )
    try:
        found, site = install(resolve, platform, target.arch)
    except UsageError as error:  # one that we cannot build, as for its Rust
        return NotProved(wheel.label, wheel.audit, str(error).rstrip("."), answers.asked)
    if found.problem:
        return NotProved(wheel.label, wheel.audit, found.problem, answers.asked)
    others = [linked.audit] if linked and theirs and theirs.name in found.present else []
    if theirs and others:
        notes.append(
            f"It needs {theirs.name} {theirs.version}. Build the recipe that it links against, with the "
            "same options, and give pip both wheels at once."
        )
    if built := sorted(each.label.split()[0] for each in site.needs if isinstance(each, Audit)):
        notes.append(
            f"The proof had {', '.join(built)} built, since the index has no wheel for {target.arch}. "
            "For any that the board needs too, run `wheelforge build pypi:NAME`, and give pip all at once."
        )
    assignments = tuple(map(options.assignments, ("environment", "test-environment")))
    proof = ProveProject(
        wheel.label,
        outside="",
        wheel=wheel.audit,
        others=tuple(others),
        site=site,
        python=python,
        with_its_packages="numpy" in found.present and own.name != "numpy",
        identifier=options.identifier,
        shell=ProjectShell(options.passed, assignments, wheel.build.shell.tools),
        tests=tests,
        planned_by=answers.asked,
    )
    return answers.current(proof)


def _tests(wheel: WheelPlan) -> Tests | str:
    options = wheel.options
    if not (command := options.text("test-command").strip()):
        return "the project has none; give one in CIBW_TEST_COMMAND"
    if options.skips_tests:
        return "test-skip leaves it out"
    return Tests(command, wheel.project.files, options.words("test-sources"), wheel.hooks("before-test"))


def _test_requirements(wheel: WheelPlan, name: str) -> list[str]:
    options = wheel.options
    try:
        groups = resolve_dependency_groups(wheel.project.groups, *options.words("test-groups"))
    except (ExceptionGroup, ValueError, TypeError, LookupError) as error:
        cause = error.exceptions[0] if isinstance(error, ExceptionGroup) else error
        raise UsageError(f"test-groups cannot be read: {cause}. Check [dependency-groups].") from error
    return [f"{name}[{options.text('test-extras')}]", *options.words("test-requires"), *groups]
