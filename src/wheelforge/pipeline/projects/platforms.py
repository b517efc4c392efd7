"""The system and the Python that a project's wheel is built for."""

import re
from dataclasses import dataclass, replace
from typing import Self

from wheelforge.engine.step import Step
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers.python import Python
from wheelforge.pipeline.planning import proof_roots
from wheelforge.pipeline.projects.answers import Answers
from wheelforge.pipeline.projects.workspace import TargetPython
from wheelforge.settings import PackageKeys
from wheelforge.targets.boards import Board
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.requirements import Machine
from wheelforge.targets.target import find_target
from wheelforge.targets.toolchain import Toolchain
from wheelforge.targets.toolchain.suite import Suite
from wheelforge.targets.toolchain.sysroot import OwnSysroot

_HOST_GLIBC = "2.28"  # of the wheels that the build machine gets


def for_projects(toolchain: Toolchain) -> Toolchain:
    # The system's libstdc++, since extensions that share state, as pybind11's do, must share a runtime.
    # Many count on Python to load the libraries.
    return replace(toolchain, static_libstdcxx=False, libraries=("m", "pthread", "dl"))


@dataclass(frozen=True)
class Platform:
    """The system and the Python that a wheel is for."""

    toolchain: Toolchain
    python: Python
    board: Board | None
    index: str | None
    answers: Answers
    given: PackageKeys  # by the user, for what is asked for and for the requirements that we know nothing of
    building: tuple[str, ...] = ()  # the packages that wait for the one in hand

    @property
    def machine(self) -> Machine:
        """For markers, with the release of the Python that runs the backend."""
        return Machine(
            release_of(self.python.interpreter, "python"), self.toolchain.target.machine, _HOST_GLIBC
        )

    @property
    def suite(self) -> Suite:
        """The board's release of Debian, or else the oldest that has this Python."""
        target, root = self.toolchain.target, self.toolchain.target.python_root(self.python.version)
        libc = (self.board and self.board.libc_version) or (target.libc.release(root) if root else "0")
        return Suite(target.system_for(libc), target, self.toolchain.host)

    def target_python(self, *last: Step) -> TargetPython | None:
        """The Python that runs under QEMU, with libraries from `last` too."""
        root, newer = proof_roots(self.toolchain, self.python.version)
        if not root:
            return None
        target = self.toolchain.target
        its_own = target.system_for(target.libc.release(root))
        if isinstance(self.toolchain.sysroot, OwnSysroot):
            last = (*last, self.toolchain.sysroot)
        elif target.systems.index(self.suite.name) > target.systems.index(its_own):
            newer = self.suite.libraries
        else:  # for the C++ runtime, which some roots lack
            last = (*target.libraries(since=its_own)[:1], *last)
        libraries = tuple(filter(None, [newer, root, *last]))
        return TargetPython(self.python.version, root, libraries, Emulator.of(target, self.toolchain.host))

    def portable(self, arch: str) -> Self:
        """The same with no tuning, so that all boards share the wheels that only tests need."""
        if isinstance(self.toolchain.sysroot, OwnSysroot) and arch == self.toolchain.target.arch:
            return self
        toolchain = for_projects(Toolchain.of(find_target(arch), self.toolchain.host))
        board = self.board if arch == self.toolchain.target.arch else None
        return replace(
            self, toolchain=toolchain, python=Python.of(self.python.version, toolchain), board=board
        )


def release_of(tree: Tree, package: str) -> str:
    """A package's upstream version, under the name that Debian or conda-forge gives it."""
    names = re.compile(rf"(python3-)?{package}(3\.\d+)?")
    (version,) = (version for name, version in tree.versions.items() if names.fullmatch(name))
    return str(re.findall(r"\d+(?:\.\d+)+", version)[0])
