"""Prove a project's wheel: under QEMU, import its modules and run its own tests."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from wheelforge._util.wheels import install
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.pipeline.projects import outside
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.pipeline.projects.hooks import run_hooks
from wheelforge.pipeline.projects.workspace import (
    ProjectShell,
    TargetPython,
    Venv,
    copy_project,
    fill_in,
    plain_path,
)
from wheelforge.targets.requirements import Site
from wheelforge.verify import on_target
from wheelforge.verify.audit import Audit
from wheelforge.verify.results import NotRun, Proof, Run
from wheelforge.verify.verification import Verification

TESTS = "test-command"  # what records call it: the command itself may come from the environment
_FINDER = "_wheelforge_wheel_first"


@dataclass(frozen=True)
class Tests:
    command: str
    project: ProjectFiles
    files: tuple[str, ...]  # of the project, for the folder that the command starts in
    hooks: dict[str, str]


class ProveProject(Verification, outside.Watched):
    phase = Phase.PROVE
    kind = "prove"

    wheel: Audit
    others: tuple[Step, ...]  # wheels of our own that it needs
    site: Site
    python: TargetPython
    with_its_packages: bool  # the root's, which a project gets only by requiring them
    identifier: str
    shell: ProjectShell
    tests: Tests | str  # or why there are none
    planned_by: tuple[Step, ...] = field(compare=False)  # as in `Build`

    def run(self, job: Job) -> Proof:
        venv, start = self._make_venv(job), job.work / "start"
        start.mkdir()
        environment = {
            "PATH": str(venv.bin),
            "VIRTUAL_ENV": str(venv.folder),
            "PYTHONPYCACHEPREFIX": str(job.cache.bytecode),
            "CIBUILDWHEEL": "1",
            "CIBUILDWHEEL_BUILD_IDENTIFIER": self.identifier,
        }
        file = job.work / "imports.json"
        file.write_text(json.dumps(_modules_in(job.file(self.wheel))))
        script = job.copy_in(Path(on_target.__file__), "script")
        self.shell.run(job, "import", [venv.python, script, "imports", file], environment, start)
        proof = Proof.model_validate(json.loads(file.read_bytes()) | {"cpu": self.python.emulator.target.cpu})
        if isinstance(self.tests, str):
            proof.not_run.append(NotRun(model=TESTS, reason=self.tests))
        else:
            self._test(job, self.tests, environment, start)
            proof.runs.append(Run(model=TESTS))
        outside.note_files_read(job)
        if proof.runs:
            return proof
        reason = "; ".join(f"{each.model}: {each.reason}" for each in proof.not_run)
        return proof.model_copy(update={"reason": reason})

    def _make_venv(self, job: Job) -> Venv:
        site = job.path(self.site)
        venv = self.python.make_venv(
            job, [site, self.python.packages(job)] if self.with_its_packages else [site]
        )
        for wheel in (*self.others, self.wheel):
            install(job.file(wheel), venv.site)
        shutil.copyfile(Path(__file__).with_name("wheel_first.py"), venv.site / f"{_FINDER}.py")
        (venv.site / f"{_FINDER}.pth").write_text(f"import {_FINDER}; {_FINDER}.install()\n")
        for folder in (site, venv.site):
            venv.add_scripts(folder, self.python.command(job))
        return venv

    def _test(self, job: Job, tests: Tests, environment: dict[str, str], start: Path) -> None:
        project = copy_project(job, tests.project, job.work / "project")
        run_hooks(job, tests.hooks, self.shell, environment, project)
        wheel = job.copy_in(job.file(self.wheel), "wheel")
        for name in tests.files:
            file = project / name
            if not (file.exists() and file.resolve().is_relative_to(project)):
                raise WheelforgeError(f"the project has no {name}. Correct its test-sources.")
            (start / name).parent.mkdir(parents=True, exist_ok=True)
            if file.is_dir():
                shutil.copytree(file, start / name, dirs_exist_ok=True)
            else:
                shutil.copy(file, start / name)
        with plain_path(job.work) as work:
            top = work / project.relative_to(job.work)
            command = fill_in(
                tests.command, project=top, package=top, wheel=work / wheel.relative_to(job.work)
            )
            try:
                self.shell.run(job, TESTS, ["/bin/sh", "-c", command], environment, start)
            except CommandError as error:
                advice = "Check the tests and test-requires, or give others in CIBW_TEST_COMMAND."
                raise WheelforgeError(f"{error}\nThe wheel is not delivered. {advice}") from error


def _modules_in(wheel: Path) -> list[str]:
    """The wheel's extensions, since tests may pass on a fallback in Python. With none, its packages."""
    from wheelforge.verify.audit.contents import is_module, module_parts, read_package  # slow to import

    contents = read_package(wheel)
    extensions = [name for name, elf in contents.binaries.items() if is_module(name, elf)]
    tops = [name for name in contents.names if name.endswith(".py") and len(module_parts(name)) == 1]
    found = map(module_parts, extensions or tops)
    return sorted(".".join(parts) for parts in found if all(map(str.isidentifier, parts)))


class NotProved(Verification):
    """Stands in for a proof that cannot be run."""

    phase = Phase.PROVE
    kind = "prove"

    wheel: Audit
    reason: str
    planned_by: tuple[Step, ...] = field(compare=False)

    def run(self, job: Job) -> Proof:
        return Proof(runs=[], reason=self.reason)
