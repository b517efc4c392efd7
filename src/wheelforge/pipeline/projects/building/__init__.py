"""Run a project's backend on the build machine's Python, which passes for the target's."""

import hashlib
import json
import re
from collections import defaultdict
from dataclasses import field
from pathlib import Path

from wheelforge._util.documents import Document
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.unpack import SITE_PACKAGES
from wheelforge.pipeline.projects import outside
from wheelforge.pipeline.projects.building.cross import MESON_FILE, Cross
from wheelforge.pipeline.projects.building.programs import NEEDS_GCC
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.pipeline.projects.hooks import run_hooks
from wheelforge.pipeline.projects.workspace import ProjectShell, copy_project, fill_in, plain_path

LIBRARIES = "libraries"  # in a build's output: the shared libraries beside its wheel, as NAME/HASH
# Scripts use these, and what pkg-config says, as they would use /usr/local: with no quotes.
_UNQUOTED = ("PKG_CONFIG_LIBDIR", "CMAKE_INSTALL_PREFIX", "WHEELFORGE_PREFIX", "WHEELFORGE_SYSROOT")
_LIBRARY = re.compile(r"[^.]+([.-][\d.]+)?\.so[.\d]*")
_FRONTEND = Path(__file__).with_name("frontend.py")
# What clang and lld say of code that GCC takes, and of what Debian 11's C and C++ libraries lack.
_ONLY_GCC = re.compile(
    r"error: (function definition is not allowed|unknown argument|unsupported (option|argument)"
    r"|the clang compiler|fields must have a constant size|invalid (instruction|operand|argument)"
    r"|instruction requires|.*\[-W[\w+=-]+\]$|.*\[-Werror,"
    r"|.* in namespace 'std|'(omp\.h|[a-z_]+)' file not found)"
    r"|ld\.lld: error: (unknown|unable to find library -l(gomp|gfortran|atomic)|relocation)"
    r"|error: there is no gfortran|Unknown compiler.*gfortran",
    re.MULTILINE,
)
# Programs that scripts call and forget to require, and that their makers publish on the package index.
_TAKEN_FOR_GRANTED = re.compile(
    r"(?:No such file or directory: '|: )(meson|cython|scons)(?:'|: not found|: No such)"
)


class Wants(Document):
    """What a build needs before it can give a wheel."""

    requires: tuple[str, ...] = ()  # beyond what pyproject.toml says
    gcc: bool = False


class Build(outside.Watched):
    phase = Phase.BIND
    kind = "bind"
    compiles = True

    files: ProjectFiles
    cross: Cross
    shell: ProjectShell
    hooks: dict[str, str]
    config_settings: dict[str, list[str]]
    with_meson: bool
    wanted: tuple[str, ...]  # the `requires` of earlier runs, which are installed now
    planned_by: tuple[Step, ...] = field(compare=False)  # so that pruning keeps them, and exports carry them

    def instructions(self, job: Job) -> object:
        return self.cross.instructions(job), self.cross.sysconfig(job), self.cross.programs.scripts(job)

    def run(self, job: Job) -> Wants:
        # Under recipe/, where the toolchain looks for headers that would mislead ccache.
        project = copy_project(job, self.files, job.work / "recipe/project")
        try:
            with plain_path(job.work) as work:
                wants = Wants(requires=self._build(job, project, work))
        except WheelforgeError:
            wants = Wants(requires=tuple(set(_TAKEN_FOR_GRANTED.findall(_said(job))) - set(self.wanted)))
            if not (wants.requires or self._is_for_gcc(job)):
                raise
        # An optional extension or feature may have failed, and the build have gone on without it.
        if self._is_for_gcc(job):
            wants = Wants(gcc=True)
        elif not wants.requires:
            self._keep(job, project)
        outside.note_files_read(job)
        return wants

    def _build(self, job: Job, project: Path, work: Path) -> tuple[str, ...]:
        venv, environment = self.cross.prepare(job)
        environment |= {name: environment[name].replace(str(job.work), str(work)) for name in _UNQUOTED}
        if self.files.edited_on:  # the version of an edited checkout has the date
            environment["SOURCE_DATE_EPOCH"] = str(self.files.edited_on)
        run_hooks(job, self.hooks, self.shell, environment, project)
        settings = {
            key: [fill_in(value, project=project, package=project) for value in values]
            for key, values in self.config_settings.items()
        }
        if self.with_meson:
            settings["setup-args"] = [
                f"--cross-file={job.work / MESON_FILE}",
                *settings.get("setup-args", ()),
            ]
            settings["compile-args"] = [f"-j{job.jobs}", *settings.get("compile-args", ())]
            # Under a name of its own choosing, ccache would never get a hit.
            settings = (
                settings if "builddir" in settings else {"build-dir": [str(job.work / "build")]} | settings
            )
        request = {
            "installed": self.wanted,
            "settings": {key: values if values[1:] else values[0] for key, values in settings.items()},
            "libraries": str(job.path(self.cross.python.backend) / SITE_PACKAGES),
            "out": str(job.work / "dist"),
        }
        (file := job.work / "hook.json").write_text(json.dumps(request), encoding="utf-8")
        self.shell.run(
            job, "backend", [venv.python, job.copy_in(_FRONTEND, "frontend"), file], environment, project
        )
        return tuple(json.loads(file.read_bytes()))

    def _is_for_gcc(self, job: Job) -> bool:
        return self.cross.programs.gcc_at_hand and bool(
            (job.work / NEEDS_GCC).exists() or _ONLY_GCC.search(_said(job))
        )

    def _keep(self, job: Job, project: Path) -> None:
        """Keep the wheel, and the libraries that hooks or scripts built, which it may need."""
        from wheelforge._util.elf import machine_of  # slow to import

        (wheel,) = (job.work / "dist").glob("*.whl")
        wheel.rename(job.out / wheel.name)
        machine, found = self.cross.toolchain.target.elf_machine, dict[str, dict[str, bytes]]()
        for top in (project, job.work / "local"):  # what was installed stands for its copies in the project
            copies = defaultdict[str, dict[str, bytes]](dict)
            for file in filter(Path.is_file, top.rglob("lib*.so*")):
                if _LIBRARY.fullmatch(file.name) and machine_of(data := file.read_bytes()) == machine:
                    copies[file.name][hashlib.sha256(data).hexdigest()] = data
            found |= copies
        for name, by_hash in found.items():
            (job.out / LIBRARIES / name).mkdir(parents=True)
            for sha256, data in by_hash.items():
                (job.out / LIBRARIES / name / sha256).write_bytes(data)


def _said(job: Job) -> str:
    return job.log.read_text("utf-8", "replace") if job.log.exists() else ""
