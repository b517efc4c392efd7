"""Run a project's backend on the build machine's Python, which passes for the target's."""

import json
import re
import zipfile
from dataclasses import field
from pathlib import Path
from typing import Any

from wheelforge._util.documents import Document
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.unpack import SITE_PACKAGES
from wheelforge.pipeline.projects.building.cross import Cross
from wheelforge.pipeline.projects.workspace import ProjectShell, copy_project, fill_in


class _Hook(Step):
    phase = Phase.BIND

    source: Step
    cross: Cross
    shell: ProjectShell
    config_settings: dict[str, list[str]]

    def instructions(self, job: Job) -> object:
        return self.cross.instructions(job), self.cross.sysconfig(job)

    def call(self, job: Job, hook: str) -> Any:
        # Under recipe/, where the toolchain looks for headers that would mislead ccache.
        project = copy_project(job.path(self.source), job.work / "recipe/project")
        venv, environment = self.cross.prepare(job)
        settings = {
            key: [fill_in(value, project=project, package=project) for value in values]
            for key, values in self.config_settings.items()
        }
        request = {
            "hook": hook,
            "settings": {key: values if values[1:] else values[0] for key, values in settings.items()},
            "libraries": str(job.path(self.cross.python.backend) / SITE_PACKAGES),
            "out": str(job.work / "dist"),
        }
        (file := job.work / "hook.json").write_text(json.dumps(request), encoding="utf-8")
        frontend = job.copy_in(Path(__file__).with_name("frontend.py"), "frontend")
        self.shell.run(job, "backend", [venv.python, frontend, file], environment, project)
        return json.loads(file.read_bytes())


class Asked(Document):
    requires: tuple[str, ...] = ()


class Ask(_Hook):
    """Asks the backend what it requires, beyond what pyproject.toml says."""

    kind = "ask"

    def run(self, job: Job) -> Asked:
        return Asked(requires=self.call(job, "requires"))


class Build(_Hook):
    kind = "bind"
    compiles = True

    planned_by: tuple[Step, ...] = field(compare=False)  # so that pruning keeps them, and exports carry them

    def run(self, job: Job) -> None:
        from wheelforge.verify.audit.retag import copy_with_licenses  # slow to import

        wheel, core = Path(self.call(job, "wheel")), self.cross.core
        self._check(wheel)
        if core:
            copy_with_licenses(wheel, job.path(core) / "share/licenses", job.out)
        else:
            wheel.rename(job.out / wheel.name)

    def _check(self, wheel: Path) -> None:
        """Refuse a pure wheel, or modules with another suffix. The audit can tell neither."""
        from wheelforge.verify.audit.contents import binaries_in  # slow to import

        # An optional extension that fails to compile leaves the platform's tag.
        if wheel.name.endswith("-none-any.whl") or not binaries_in(wheel):
            raise WheelforgeError(
                f"{wheel.name} is pure Python. If it should have an extension, the log says why not. "
                "Otherwise it needs no cross-compiling: use `python -m build`."
            )
        with zipfile.ZipFile(wheel) as archive:
            for name in archive.namelist():
                if re.search(r"\.cpython-[\w-]+\.so$", name) and not name.endswith(self.cross.suffix):
                    raise WheelforgeError(
                        f"the target would not import {name}, since its modules end in {self.cross.suffix}. "
                        "Take the suffix from sysconfig's EXT_SUFFIX, and ship no module of another build."
                    )
