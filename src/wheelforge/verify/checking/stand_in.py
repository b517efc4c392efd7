"""The files that stand in for a board's own: a copy of its root if there is one, or else pinned packages."""

import functools
from pathlib import Path

from wheelforge._util.elf import Elf
from wheelforge._util.paths import resolve_inside
from wheelforge._util.versions import numbers
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context, Observer
from wheelforge.engine.execute import make
from wheelforge.errors import WheelforgeError
from wheelforge.inputs import catalog
from wheelforge.inputs.unpack import Tree
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.system import find_library
from wheelforge.verify.probing.files import RootFiles, library_folders

_SUITES = ("bullseye", "bookworm", "trixie", "forky")  # of the `libraries` trees, oldest first


class StandIn:
    """Each part is fetched when it is first needed. If it cannot be, `trouble` says why."""

    def __init__(self, board: Board, settings: Settings, observer: Observer) -> None:
        self._board, self._settings, self._observer = board, settings, observer
        self.cache = Cache(settings.cache)
        # The profile may have been made on another machine.
        self.own_root = board.root if board.root and board.root.is_dir() else None
        self.trouble: str | None = None
        self.library = functools.cache(self._library)
        self.fetch = functools.cache(self._fetch)

    def _fetch(self, tree: Tree) -> Path | None:
        if self.cache.has(tree.key):
            self.cache.touch([tree.key])
            return self.cache.files(tree.key)
        try:
            if not self.trouble:
                with self.cache.in_use():
                    make([tree], Context.of(self._settings, self._observer))
        except WheelforgeError as error:
            self.trouble = str(error).splitlines()[0]
        return None if self.trouble else self.cache.files(tree.key)

    def system(self, *glibcs: str | None) -> Tree:
        """The oldest set of libraries that is as new as the board's, and as each of `glibcs`."""
        wanted = max(numbers(each or "")[:2] for each in (self._board.glibc, *glibcs))
        names = [f"libraries-{suite}-{self._board.target.arch}" for suite in _SUITES]
        fitting = (name for name in names if numbers(catalog.tree(name).versions["libc6"])[:2] >= wanted)
        return Tree.named(next(fitting, names[-1]))

    @functools.cached_property
    def glibc(self) -> tuple[int, ...]:
        return numbers(self.system().versions["libc6"])[:2]

    @functools.cached_property
    def python(self) -> Tree | None:
        name = f"python-root-{self._board.python}-{self._board.target.arch}"
        return Tree.named(name) if catalog.has_tree(name) and not self._board.musl else None

    def folders(self, root: Path) -> list[Path]:
        """Where the loader looks in a root. Their links may lead out of it."""
        target = self._board.target
        configured = [root / folder.lstrip("/") for folder in library_folders(RootFiles(root), target)]
        return list(dict.fromkeys(configured + target.library_folders(root)))

    @functools.cached_property
    def _library_root(self) -> tuple[Path, list[Path]] | None:
        root = self.own_root or (None if self._board.musl else self.fetch(self.system()))
        return (root, self.folders(root)) if root else None

    def _library(self, name: str) -> Elf | None:
        if not (found := self._library_root):
            return None
        return find_library(name, found[1], self._board.target.elf_machine, found[0])

    def python_root(self) -> Path | None:
        """The root that has the board's version of Python."""
        if not self.own_root:
            return self.fetch(self.python) if self.python else None
        program = resolve_inside(self.own_root, f"usr/bin/python{self._board.python}")
        return self.own_root if program and program.is_file() else None
