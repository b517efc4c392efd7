"""Run cibuildwheel's `before-` commands. They are written for a container that is thrown away afterwards."""

import errno
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from wheelforge.engine.step import Job
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.pipeline.projects.workspace import ProjectShell, fill_in, plain_path, quote, write_script

_SYSTEM_INSTALLERS = ("apt", "apt-get", "yum", "dnf", "microdnf", "apk", "zypper")
_PYTHON_INSTALLERS = ("pip", "pip3", "pipx", "uv")


def run_hooks(
    job: Job, hooks: Mapping[str, str], shell: ProjectShell, environment: Mapping[str, str], project: Path
) -> None:
    if not hooks:
        return
    called, stand_ins = job.work / "installer", job.work / "stand-ins"
    stand_ins.mkdir()
    for name in (*_SYSTEM_INSTALLERS, *_PYTHON_INSTALLERS):
        write_script(stand_ins / name, f"echo {name} > {quote(called)}\nexit 1")
    write_script(
        stand_ins / "sudo", 'while case $1 in -*) shift;; *) false;; esac; do :; done\nexec env "$@"'
    )
    (stand_ins / "pip.py").write_text(f"open({str(called)!a}, 'w').write('pip')\nraise SystemExit(1)\n")
    path = f"{stand_ins}:{environment['PATH']}"
    environment = {**environment, "PATH": path, "PYTHONPATH": str(stand_ins)}
    guard = job.copy_in(Path(__file__).with_name("confined.py"), "hooks")
    confined: list[str | Path] = [sys.executable, "-I", "-S", "-B", guard, job.cache.root]
    with plain_path(job.work) as work:
        top = work / project.relative_to(job.work)
        for name, command in hooks.items():
            words = ["/bin/sh", "-c", fill_in(command, project=top, package=top)]
            try:
                shell.run(job, name, words, environment, project, under=confined)
            except CommandError as error:
                _refuse_installer(name, called)
                raise WheelforgeError(f"{error}\n{_advice(error)}, or {_how_to_skip(name)}.") from error
            _refuse_installer(name, called)  # the hook may have gone on without it


def _refuse_installer(hook: str, called: Path) -> None:
    if not called.exists():
        return
    program = called.read_text("ascii").strip()
    place = "test-requires" if hook == "before-test" else "the `requires` of [build-system]"
    instead = "Give each library with --system-package, by its Debian name"
    raise WheelforgeError(
        f"{hook} calls {program}, which cannot install for the target here. "
        f"{instead if program in _SYSTEM_INSTALLERS else f'Name the packages in {place}'}, "
        f"and {_how_to_skip(hook)}."
    )


def _advice(error: CommandError) -> str:
    denied = os.strerror(errno.EACCES) in str(error)
    return "A hook may not write to the system. Install to $WHEELFORGE_PREFIX" if denied else "Mend the hook"


def _how_to_skip(hook: str) -> str:
    return f"skip it by setting CIBW_{hook.upper().replace('-', '_')}=''"
