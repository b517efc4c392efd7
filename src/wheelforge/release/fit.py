"""Which published files run on a board, and how to install one there."""

from collections.abc import Iterable

from packaging.version import Version

from wheelforge._util.printing import venv_steps
from wheelforge.release.index import Entry
from wheelforge.targets.boards import Board
from wheelforge.targets.tags import accepted_tags, sees_past_kernel
from wheelforge.targets.target import find_target


def any_board(arch: str, python: str | None) -> Board:
    """A board known only by its architecture and Python. It takes every build that is not tuned."""
    target = find_target(arch)
    recent = {target.libc.name: target.libc.release(target.libraries(since=target.stable_system)[0])}
    return Board(name=arch, arch=arch, python=python).model_copy(update=recent)


class Fit:
    def __init__(self, board: Board) -> None:
        self._board = board
        # An old pip is no bar: the install steps upgrade it.
        tags = accepted_tags(board.model_copy(update={"pip": None}))
        self._ranks = {tag: rank for rank, tag in reversed(list(enumerate(tags)))}
        self._platforms = {tag.platform for tag in tags}

    def best_first(self, entries: Iterable[Entry]) -> list[Entry]:
        """The entries that run on the board, by newest release, then built for it, then pip's order."""
        fitting = [entry for entry in entries if self._takes(entry) and self._is_meant(entry)]
        return sorted(fitting, key=lambda entry: (self.standing(entry), -self._rank(entry)), reverse=True)

    def standing(self, entry: Entry) -> tuple[bool, Version, bool]:
        its_own = bool(entry.board) and (entry.tuned or entry.bound)
        return not entry.base.is_prerelease, entry.base, its_own

    def _rank(self, entry: Entry) -> int:
        tags = entry.package[2] if entry.package else ()
        return min((self._ranks[tag] for tag in tags if tag in self._ranks), default=0)

    def _takes(self, entry: Entry) -> bool:
        if entry.package:
            return not self._ranks.keys().isdisjoint(entry.package[2])
        return (
            entry.kind == "archive"
            and entry.arch == self._board.target.arch
            and entry.platform in self._platforms
        )

    def _is_meant(self, entry: Entry) -> bool:
        """False for a file that is for another CPU or another board's libraries, which no tag says."""
        board, meant = self._board, entry.board
        if meant and entry.bound:
            return meant.name == board.name
        if not entry.tuned:
            return True
        # Nor does its tag say which libc it needs.
        own = board.libc_version if board.libc == board.target.libc else None
        new_enough = own and Version(own) >= Version(board.target.libc_version)
        return bool(meant and meant.cpu == board.cpu and new_enough)


def other_stacks(entry: Entry, board: Board) -> list[str]:
    """The vendors' stacks of which the board has another release than the file was built for."""
    return [name for name, release in entry.variants.items() if board.has_release(name, release) is False]


def install_steps(board: Board, wheel: Entry) -> list[str]:
    """Shell lines that install a wheel, whose path or URL goes after the last."""
    by_pip = board.target.numpy_wheels or not wheel.system_numpy
    *lines, install = venv_steps(wheel.recipe, board.arch, numpy_wheels=by_pip)
    if (board.pip and Version(board.pip) < Version(board.target.libc.first_pip)) or not sees_past_kernel(
        board
    ):
        lines.append(f"{install} --upgrade pip")
    return [*lines, install]
