"""Say whether a wheel of TI's fork is for the board's release of TIDL."""

import re
from collections.abc import Iterator
from pathlib import Path

from wheelforge import Board
from wheelforge.verify.checking.subjects import Subject

# The SDKs that took each version of ONNX Runtime.
_SDKS = {(1, 7): ("8", "9"), (1, 14): ("9", "10"), (1, 15): ("10", "11"), (1, 23): ("11", "12")}
_REMEDY = "Both must be of one release: build with --tidl and the board's, as `tidl` in its profile gives it."


def judge(wheel: Subject, board: Board) -> Iterator[tuple[str, str, str, str]]:
    """Gives the level, the kind, the cause and the remedy of each finding."""
    labelled = re.search(r"\btidl((\.\d+){4})", wheel.label)
    if labelled:
        release = "_".join(part.zfill(2) for part in labelled[1][1:].split("."))
        answers = {board.has_release("tidl", each) for each in _of_one_commit(release)}
        fits, cause = max(answers, key=[False, None, True].index), f"is for TIDL {release}"
    else:
        sdks = _SDKS.get(wheel.version.release[:2], ()) if wheel.version else ()
        fits = False if sdks and all(board.has_release("tidl", sdk) is False for sdk in sdks) else None
        cause = f"is for TIDL {' or '.join(sdks)}" if sdks else "does not name its TIDL release"
    has = f"{board.name} has TIDL {board.tidl}"
    if fits is False:
        yield "no", "accelerator", f"{cause}, and {has}, so it would crash or use the CPU.", _REMEDY
    elif fits is None:
        told = f"{has}, which is not exact enough to compare" if board.tidl else "the board's is not known"
        yield "not known", "accelerator", f"{cause}, and {told}.", _REMEDY


def _of_one_commit(release: str) -> list[str]:
    """The releases that get the same build as this one."""
    folder = Path(__file__).parents[1] / "variants/tidl"
    pins = {file.stem: file.read_bytes() for file in folder.glob("*.toml")}
    return [release, *(each for each in pins if pins[each] == pins.get(release))]
