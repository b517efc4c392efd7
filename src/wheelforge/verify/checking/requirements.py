"""Whether a wheel's requirements can be met: by the board, by the other files, or by the package index."""

from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_name

from wheelforge._util.pins import without_secrets
from wheelforge._util.wheels import Distribution
from wheelforge.errors import WheelforgeError
from wheelforge.settings import Settings
from wheelforge.targets.boards import Board
from wheelforge.targets.requirements import BoardMachine, Resolve
from wheelforge.targets.requirements.index import Index
from wheelforge.targets.requirements.resolver import resolve
from wheelforge.targets.tags import marker_facts
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking.subjects import Subject

# Going through all releases would take minutes, and end at an ancient one that requires nothing.
_TRIES = 5
_GIVE = "Give its wheel too, or list it under `packages` in the profile if the board has it."


class Requirements:
    """Resolves afresh, and not as a cached step, since the index changes. `given` are newest first."""

    def __init__(self, board: Board, given: Sequence[Subject], settings: Settings) -> None:
        self._board, self._machine = board, BoardMachine(*marker_facts(board), "", board)
        self._present = (*_installed(board), *map(_distribution, given))
        self._index = Index(self._machine, settings)

    def findings(self, wheel: Subject) -> Iterator[Finding]:
        wanted = []
        for each in wheel.requirements(self._board):
            each.marker = None
            if each.url:
                each.url, is_here = None, any(other.name == each.name for other in self._present)
                if not is_here:
                    cause = f"requires {each.name} from a URL, which is not followed."
                    yield Finding("not known", "requirement", cause, _GIVE)
                    continue
            wanted.append(str(each))
        if together := self._doubt(wheel, wanted):
            # The resolver stops at the first that it cannot meet, and each is to be named.
            alone = [self._doubt(wheel, [each]) for each in wanted]
            yield from [each for each in alone if each] or [together]

    def _doubt(self, wheel: Subject, wanted: list[str]) -> Finding | None:
        step = Resolve("", tuple(wanted), self._machine, None, (_distribution(wheel),), self._present)
        try:
            problem, remedy = (
                resolve(step, self._index, _TRIES).problem,
                f"pip may try to compile it. {_GIVE}",
            )
        except (WheelforgeError, OSError) as error:
            problem, _, advice = " ".join(without_secrets(str(error)).split()).partition(". ")
            remedy = f"{_GIVE} {advice}".strip()
        cause = f"requires {', '.join(wanted)}, and {problem}."
        return Finding("not known", "requirement", cause, remedy) if problem else None


def _distribution(wheel: Subject) -> Distribution:
    return Distribution(wheel.distribution, str(wheel.version), tuple(map(str, wheel.requires)))


def _installed(board: Board) -> Iterator[Distribution]:
    """A runtime whose version is not known meets no requirement, since it may not meet the bounds."""
    runtimes = dict(each.partition(" ")[::2] for each in board.runtimes.values())
    for name, version in (runtimes | board.packages | {"numpy": board.numpy, "pip": board.pip}).items():
        if version:
            yield Distribution(canonicalize_name(name), version)
