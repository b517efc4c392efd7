"""Scripts that stand in for the target's programs, so that these can be started with no binfmt_misc."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Step
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.pipeline.projects.workspace import Venv, quote, write_script
from wheelforge.targets.emulator import Emulator


@dataclass(frozen=True)
class TargetPython:
    version: str
    root: Tree
    libraries: tuple[Step, ...]  # the roots to look in
    emulator: Emulator

    def packages(self, job: Job) -> Path:
        """The folder of the packages that come with the root."""
        return job.path(self.root) / SITE_PACKAGES

    def command(self, job: Job) -> list[str | Path]:
        return self.emulator.root(job, self.libraries).for_script()

    def make_venv(self, job: Job, sites: Sequence[Path]) -> Venv:
        """`sites` stay where they are, so that all builds share their bytecode, which is slow to make."""
        venv, home = Venv(job.work / "target", self.version), job.path(self.root) / "usr/bin"
        # The loader has read the variable, and the build machine's programs must not.
        startup = ["import os, site", "os.environ.pop('LD_LIBRARY_PATH', None)"]
        venv.create(home, "; ".join(startup + [f"site.addsitedir({str(site)!a})" for site in sites]))
        # -0 makes the script sys.executable.
        python = quote(*self.command(job), "-0", venv.python, home / venv.python.name)
        write_script(venv.python, f'exec {python} "$@"')
        return venv
