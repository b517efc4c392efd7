"""Whether a wheel's modules work with the NumPy that they will meet, by the NumPy messages in them."""

import re
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from wheelforge._util.elf import Data
from wheelforge._util.versions import numbers
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking.subjects import Subject

_OLDEST = re.compile(rb"C-API version 0x%x \(NumPy (\d\.\d+)")
_RELEASES = [f"1.{minor}.4" for minor in range(16, 27)] + [f"2.{minor}.1" for minor in range(10)]
_FIRST_PYTHON_OF_NUMPY_2 = (3, 9)
_LAST_API_OF_NUMPY_1 = (1, 25)


def numpy_bound(wheel: Subject, board: Board) -> SpecifierSet:
    bounds = (each.specifier for each in wheel.requirements(board) if each.name == "numpy")
    return SpecifierSet(",".join(filter(None, map(str, bounds))), prereleases=True)


def numpy_findings(wheel: Subject, board: Board) -> Iterator[Finding]:
    if wheel.distribution == "numpy":
        return
    bound = numpy_bound(wheel, board)
    kept = board.numpy if board.numpy and board.numpy in bound else None
    if board.numpy and not kept:
        cause = f"requires NumPy {bound}, and {board.name} has {board.numpy}."
        remedy = "pip will fetch another, so use a virtual environment."
        if not board.target.numpy_wheels:
            remedy = f"PyPI has no NumPy wheel for {board.target.machine}, so pip may have to compile one."
        yield Finding("warning", "NumPy", cause, remedy)
    python_has_2 = numbers(board.python or "3.99") >= _FIRST_PYTHON_OF_NUMPY_2
    may_get_2 = python_has_2 and any(each.startswith("2.") for each in bound.filter(_RELEASES))
    for path, data in _users(wheel):
        if _is_for_1(data):
            if may_get_2 or (kept and numbers(kept) >= (2,)):
                yield _built_for_1(path, board, kept)
            # The API that it was built against is a number in its code. Only a bound can vouch for it.
            checks = data.find(b"compiled against API version") >= 0
            if checks and kept and numbers(kept) < _LAST_API_OF_NUMPY_1 and "1.0" in bound:
                cause = f"is built against some NumPy 1, which may be newer than the board's {kept}."
                remedy = "Its metadata sets no lower bound. Try --run."
                yield Finding("not known", "NumPy API", cause, remedy, path)
        elif kept and (found := _OLDEST.search(data)) and numbers(found[1].decode()) > numbers(kept):
            oldest = found[1].decode()
            cause = f"needs NumPy {oldest} or later, and pip will keep the board's {kept}."
            yield Finding("no", "NumPy", cause, f"Install 'numpy>={oldest}' with it.", path)


def numpy_needed(wheel: Subject) -> str:
    """The releases of NumPy that its modules load with, whatever its metadata says. Empty for any."""
    bounds = set()
    for _, data in _users(wheel) if wheel.distribution != "numpy" else ():
        if _is_for_1(data):
            bounds.add("<2")
        elif found := _OLDEST.search(data):
            bounds.add(f">={found[1].decode()}")
    return ",".join(sorted(bounds))


def _users(wheel: Subject) -> Iterator[tuple[str, Data]]:
    """The binaries that use NumPy's C API."""
    for path, data in wheel.contents.data.items():
        if "PyCapsule_GetPointer" in wheel.contents.binaries[path].imports and data.find(b"_ARRAY_API") >= 0:
            yield path, data


def _is_for_1(data: Data) -> bool:
    return data.find(b"numpy._core") < 0 and data.find(b"numpy.core") >= 0


def _built_for_1(path: str, board: Board, kept: str | None) -> Finding:
    cause, remedy = "is compiled using NumPy 1.x and fails with NumPy 2", "Install 'numpy<2' with it."
    if numbers(board.python or "") >= (3, 13):
        remedy = "NumPy 1 does not support this Python. Get a build against NumPy 2."
    if kept and numbers(kept) < (2,):
        return Finding("warning", "NumPy", f"{cause}, which pip picks in a new environment.", remedy, path)
    if kept:
        return Finding("no", "NumPy", f"{cause}, and {board.name} has {kept}.", remedy, path)
    if board.numpy:
        return Finding("no", "NumPy", f"{cause}, which pip will put in place of {board.numpy}.", remedy, path)
    return Finding("not known", "NumPy", f"{cause}, which pip picks if {board.name} has none.", remedy, path)
