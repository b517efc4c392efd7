"""A bare system under QEMU: the board's Python and C libraries, with no NumPy, pip or network."""

import re
import shlex
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from os import utime
from pathlib import Path

from wheelforge._util.paths import resolve_inside
from wheelforge.engine.step import Job
from wheelforge.errors import CommandError
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.boards import Board
from wheelforge.targets.emulator import EmulatedRoot
from wheelforge.verify.checking import trials
from wheelforge.verify.checking.stand_in import CachedTrees, StandIn

_OF_NUMPY = re.compile("numpy|blas|lapack|gfortran|quadmath")
# This machine's own, for a test's shell. With all its programs, `pytest` or `pip` would run its own Python.
_TOOLS = (
    "awk basename bash cat cmp cp cut diff dirname env find grep head ls mkdir mktemp mv rm sed sh sleep "
)
_TOOLS += "sort tail tee timeout touch tr wc"


def without_numpy(root: Tree) -> Tree:
    packages = tuple(each for each in root.packages if not _OF_NUMPY.search(each.label))
    return replace(root, label=f"{root.label}-bare", packages=packages)


class BareRoot:
    """Raises CannotEmulate. `added` are roots with more libraries, and `absent` the libraries to hide."""

    def __init__(
        self, board: Board, trees: CachedTrees, job: Job, added: Sequence[Path], absent: Iterable[str]
    ) -> None:
        self._board, self._job = board, job
        self.env, self._programs = job.work / "env", job.work / "usr/bin"
        stand_in = StandIn(board, trees)
        stand_in.python = stand_in.python and without_numpy(stand_in.python)
        python, system, qemu = stand_in.to_emulate()
        links = stand_in.link_libraries([system, python, *added], job.work / "links")
        for root in added:  # for their data, and the libraries that they find by a full path
            (links / "usr").symlink_to(root / "usr")
        self._add_library(python / "usr", sorted(file.name for file in (links / "lib").iterdir()))
        # QEMU looks on this machine for what a root lacks, and on a PC the loader would take that.
        (links / "lib" / board.target.triple).symlink_to(".")
        self.absent = {name for name in absent if not (links / "lib" / name).exists()}
        view = job.work / "root"
        emulated = EmulatedRoot.of(board.own_target, qemu, [links], view)
        (view / "etc").mkdir()
        for file in (view / "etc/ld.so.cache", *(links / "lib" / name for name in self.absent)):
            file.touch()
        self._add_programs(emulated, python)

    def _add_programs(self, emulated: EmulatedRoot, root: Path) -> None:
        """Python is a script that starts QEMU, so that environments and child processes work."""
        name = f"python{self._board.python}"
        self._programs.mkdir()
        start, real = shlex.join(map(str, emulated.command)), resolve_inside(root, f"usr/bin/{name}")
        python = shlex.join([str(real), "-X", f"pycache_prefix={self._job.cache.bytecode}"])
        (self._programs / name).write_text(f'#!/bin/sh\nexec {start} -0 "$0" {python} "$@"\n', "utf-8")
        (self._programs / name).chmod(0o755)
        for tool in filter(None, map(shutil.which, _TOOLS.split())):
            (self._programs / Path(tool).name).symlink_to(tool)

    def _add_library(self, prefix: Path, libraries: list[str]) -> None:
        """Python finds it from the script's place, and looks in a zip file there first."""
        name, library = f"python{self._board.python}", self._programs.with_name("lib")
        library.mkdir(parents=True)
        library.with_name("lib64").symlink_to("lib")
        own = prefix / "lib64" / name
        (library / name).symlink_to(own if (own / "os.py").exists() else prefix / "lib" / name)
        with zipfile.ZipFile(library / f"{name.replace('.', '')}.zip", "w") as first:
            code = Path(__file__).with_name("startup.py").read_text(encoding="utf-8")
            first.writestr("sitecustomize.py", f"{code}LIBRARIES += {libraries!a}\n")

    def run(self, *command: str | Path, cwd: Path | None = None) -> list[str]:
        offline = [sys.executable, "-I", "-S", str(Path(__file__).with_name("offline.py"))]
        env = {"PATH": f"{self.env / 'bin'}:{self._programs}", "VIRTUAL_ENV": str(self.env)}
        try:
            return self._job.run([*offline, *command], env | trials.ENVIRONMENT, cwd)
        except CommandError as error:  # which names the program that only starts the command
            error.args = ("it" + str(error).removeprefix(Path(sys.executable).name),)
            raise

    def install(self, script: Path) -> None:
        self.run("/bin/sh", script, self.env)
        # Dated by their contents, the sources keep their bytecode from proof to proof. QEMU compiles slowly.
        for file in self.env.rglob("*.py"):
            if file.is_file():
                utime(file, (0, zlib.crc32(file.read_bytes()) >> 1))

    def python(self, *arguments: str | Path) -> list[str]:
        return self.run(self.env / "bin/python", *arguments)
