"""The files that stand in for a board's own: a copy of its root if there is one, or else pinned packages."""

import contextlib
import functools
import sys
from pathlib import Path

from wheelforge._util.elf import Elf
from wheelforge._util.paths import resolve_inside
from wheelforge._util.versions import numbers
from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.boards import Board
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import targets
from wheelforge.verify.audit.system import find_library
from wheelforge.verify.probing.files import RootFiles, library_folders


class CannotEmulate(Exception):
    """No emulated system can be set up for the board. The message is the reason."""


class CachedTrees(contextlib.ExitStack):
    """One command's pinned trees. The cache is held from the first that is asked for until the exit."""

    def __init__(self, context: Context) -> None:
        super().__init__()
        self.cache, self._context = context.cache, context
        self.settings = context.settings
        self.trouble: str | None = None  # why a tree could not be had
        self._error: str | None = None  # after one, the cache is only read
        self._hold = functools.cache(lambda: self.enter_context(self.cache.in_use()))
        self.get = functools.cache(self._get)

    def _get(self, tree: Step) -> Path | None:
        if not self._error:
            try:
                self._hold()
                make([tree], self._context)
            except (WheelforgeError, OSError) as error:
                self._error = str(error).splitlines()[0]
        if self._error and (not self.cache.has(tree.key) or self.cache.damage(tree.key, quick=True)):
            self.trouble = self._error
            return None
        return self.cache.files(tree.key)


class StandIn:
    def __init__(self, board: Board, trees: CachedTrees) -> None:
        self._board, self._target, self.trees = board, board.target, trees
        # The profile may have been made on another machine.
        self.own_root = board.root if board.root and board.root.is_dir() else None
        self.other_libc = board.libc if board.libc != board.target.libc else None  # than the pinned trees'
        self.python = None if self.other_libc else targets()[board.target.arch].python_root(board.python)
        self.library = functools.cache(self._library)

    def system(self, *others: Tree) -> Tree:
        """The oldest set of libraries that is as new as the board's, and as those of `others`."""
        wanted = max([numbers(self._board.libc_version or "")[:2], *map(self._release, others)])
        trees = self._target.libraries()
        return next((tree for tree in trees if self._release(tree) >= wanted), trees[-1])

    def _release(self, tree: Tree) -> tuple[int, ...]:
        return numbers(self._target.libc.release(tree))[:2]

    @functools.cached_property
    def libc_version(self) -> tuple[int, ...]:
        return self._release(self.system())

    def folders(self, root: Path) -> list[Path]:
        """Where the loader looks in a root. Their links may lead out of it."""
        configured = [root / folder.lstrip("/") for folder in library_folders(RootFiles(root), self._target)]
        return list(dict.fromkeys(configured + self._target.library_folders(root)))

    @functools.cached_property
    def _library_root(self) -> tuple[Path, list[Path]] | None:
        root = self.own_root or (None if self.other_libc else self.trees.get(self.system()))
        return (root, self.folders(root)) if root else None

    def _library(self, name: str) -> Elf | None:
        if not self._library_root:
            return None
        root, folders = self._library_root
        return find_library(name, folders, self._target.elf_machine, root)

    def python_root(self) -> Path | None:
        """The root that has the board's version of Python."""
        if not self.own_root:
            return self.trees.get(self.python) if self.python else None
        program = resolve_inside(self.own_root, f"usr/bin/python{self._board.python}")
        return self.own_root if program and program.is_file() else None

    def to_emulate(self) -> tuple[Path, Path, Path]:
        """The root with Python, the root with the system's libraries, and QEMU."""
        board, trees = self._board, self.trees
        if sys.platform != "linux":
            raise CannotEmulate("QEMU's user mode needs Linux")
        if not self.own_root and (self.other_libc or not board.target.pinned):
            kind = self.other_libc.name if self.other_libc else board.target.title
            raise CannotEmulate(f"no {kind} system is pinned, so it takes a profile of a root folder")
        python = self.python_root()
        if not python and not trees.trouble:
            version = board.python or "of a known version"
            raise CannotEmulate(f"no Python {version} for {board.arch} is at hand")
        system = self.own_root or (self.python and trees.get(self.system(self.python)))
        qemu = trees.get(Emulator.of(board.target, host.architecture()).qemu)
        if not (python and system and qemu):
            raise CannotEmulate(str(trees.trouble).rstrip("."))
        return python, system, qemu

    def link_libraries(self, roots: list[Path], top: Path) -> Path:
        """Make `top` a root of links to their libraries, since their own absolute links would lead out."""
        links = top / "lib"
        links.mkdir(parents=True)
        links.with_name("lib64").symlink_to("lib")
        for root in dict.fromkeys(roots):
            for folder in self.folders(root):
                place = resolve_inside(root, folder.relative_to(root))
                for file in place.glob("*.so*") if place else ():
                    real = resolve_inside(root, file.relative_to(root))
                    if real and real.is_file() and not (links / file.name).exists():
                        (links / file.name).symlink_to(real)
        return top
