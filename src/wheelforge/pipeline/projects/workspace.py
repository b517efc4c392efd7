"""What building and testing both lay out in their scratch folder: the project, venvs and shell scripts."""

import codecs
import contextlib
import os
import re
import shlex
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Step
from wheelforge.errors import CommandError
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.pipeline.projects import failures, outside
from wheelforge.pipeline.projects.folder import ProjectFiles
from wheelforge.targets.emulator import Emulator

_SHEBANG = b"#!python3"  # as `install` writes it
# All that a project gets of the build machine's programs. Its Python, compilers or uname would mislead.
_UTILITIES = """
    awk basename bash bzip2 cat chmod cmp comm cp cut date dd diff dirname echo egrep env expr false fgrep
    find getconf git grep gzip head hostname id install ln ls mkdir mktemp mv nproc od paste perl printf pwd
    readlink realpath rm rmdir sed seq sh sha256sum sleep sort stat tail tar tee test timeout touch tr true
    uniq unzip wc which xargs xz
"""


def copy_project(job: Job, files: ProjectFiles, folder: Path) -> Path:
    """Copy a project with new dates, or Python would trust old bytecode for a file of the same size."""
    now = time.time()

    def copy(source: str, name: str) -> None:
        if "/.git/objects/" in name.removeprefix(str(folder)):  # large, and never changed
            os.link(source, name)
            return
        file = Path(shutil.copy(source, name))
        file.chmod(file.stat().st_mode | 0o200)
        # Or Cython would keep C files that are older than their sources.
        date = now if file.suffix in (".pyx", ".pxd", ".pxi") else now - 1
        os.utime(file, (date, date))

    project = shutil.copytree(job.path(files.step), folder, symlinks=True, copy_function=copy) / files.inside
    for file in (project / "pyproject.toml", project / "setup.cfg"):  # the backends take no byte order mark
        if file.is_file() and (data := file.read_bytes()).startswith(codecs.BOM_UTF8):
            file.write_bytes(data.removeprefix(codecs.BOM_UTF8))
    return project


@contextlib.contextmanager
def plain_path(folder: Path) -> Iterator[Path]:
    """A way to `folder` that stays one word in a command, whether or not the project quotes it."""
    if shlex.quote(str(folder)) == str(folder):
        yield folder
        return
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        link = Path(scratch, "work")
        link.symlink_to(folder)
        yield link


def fill_in(template: str, **values: Path) -> str:
    """Fill in cibuildwheel's placeholders. `#{name}` stands for `{name}`; other braces stay."""
    pattern = rf"(#?)(\{{({'|'.join(values)})\}})"
    return re.sub(pattern, lambda found: found[2] if found[1] else str(values[found[3]]), template)


def quote(*words: str | Path) -> str:
    return shlex.join(map(str, words))


def write_script(file: Path, code: str) -> Path:
    file.unlink(missing_ok=True)  # it may be a link into the cache
    file.write_text(f"#!/bin/sh\n{code}\n", encoding="utf-8", errors="surrogateescape")
    file.chmod(0o755)
    return file


@dataclass(frozen=True)
class ProjectShell:
    """Runs a command in the environment that the project asks for."""

    passed: Mapping[str, str]  # may be secrets, so they stay out of the script and the log
    assignments: tuple[str, ...]  # shell code
    tools: Tree

    def run(
        self,
        job: Job,
        name: str,
        command: Sequence[str | Path],
        env: Mapping[str, str],
        cwd: Path,
        *,
        under: Sequence[str | Path] = (),
    ) -> None:
        """Run `command` from a script, which messages call `name`. `under` starts it, and is not watched."""
        script = write_script(
            job.work / name, "\n".join(["set -ae", *self.assignments, f"exec {quote(*command)}"])
        )
        # The project is the copy alone, though the cache may lie in some repository.
        env = {**self.passed, **env, "GIT_CEILING_DIRECTORIES": str(job.work)}
        lines: list[str] = []
        try:
            job.run(
                [*under, *outside.watching(job, job.path(self.tools)), script], env, cwd, follow=lines.append
            )
        except CommandError as error:
            raise failures.explain(name, error, lines) from error


@dataclass(frozen=True)
class Venv:
    folder: Path
    version: str

    @property
    def bin(self) -> Path:
        return self.folder / "bin"

    @property
    def python(self) -> Path:
        return self.bin / f"python{self.version}"

    @property
    def site(self) -> Path:
        return self.folder / f"lib/python{self.version}/site-packages"

    def create(self, home: Path, startup: str) -> None:
        """Lay out all but `python`, which will run the one line of `startup` whenever it starts."""
        self.site.mkdir(parents=True)
        self.bin.mkdir()
        configuration = f"home = {home}\ninclude-system-site-packages = false\n"
        (self.folder / "pyvenv.cfg").write_text(configuration, encoding="utf-8")
        (self.site / "_wheelforge.pth").write_text(f"{startup}\n", encoding="ascii")
        for name in ("python", "python3"):
            (self.bin / name).symlink_to(self.python.name)
        for name in _UTILITIES.split():
            # Without git, a backend would silently take other files.
            if found := shutil.which(name, path="/usr/bin:/bin") or (name == "git" and shutil.which(name)):
                (self.bin / name).symlink_to(found)

    def add_scripts(self, site: Path, emulator: Sequence[str | Path] = ()) -> None:
        """Put the programs of the wheels that are installed in `site` on the path."""
        for file in site.glob("scripts/*"):
            with file.open("rb") as stream:
                start = stream.read(len(_SHEBANG))
            if start == _SHEBANG:  # for both sh and Python, since programs start sys.argv[0] again
                code = f"exec(compile(open({str(file)!a}, 'rb').read(), {str(file)!a}, 'exec'))"
                write_script(self.bin / file.name, f'"exec" "{self.python}" "$0" "$@"\n{code}')
            else:
                through = emulator if start.startswith(b"\x7fELF") else []
                write_script(self.bin / file.name, f'exec {quote(*through, file)} "$@"')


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
        """Make a venv that runs under QEMU. `sites` stay in place, so that builds share their bytecode."""
        venv, home = Venv(job.work / "target", self.version), job.path(self.root) / "usr/bin"
        # The loader has read the variable, and the build machine's programs must not.
        startup = ["import os, site", "os.environ.pop('LD_LIBRARY_PATH', None)"]
        venv.create(home, "; ".join(startup + [f"site.addsitedir({str(site)!a})" for site in sites]))
        # -0 makes the script sys.executable.
        python = quote(*self.command(job), "-0", venv.python, home / venv.python.name)
        write_script(venv.python, f'exec {python} "$@"')
        return venv
