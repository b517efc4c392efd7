"""Whether a runtime is in step with the vendor's libraries on the board."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from wheelforge.runtimes.adapters import Opened, opened_libraries
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.profile import NO_STACK
from wheelforge.verify.audit.findings import Finding, listed
from wheelforge.verify.audit.system import System
from wheelforge.verify.checking.board_system import PROBE
from wheelforge.verify.checking.subjects import Subject


def vendor_findings(subject: Subject, board: Board, system: System) -> Iterator[Finding]:
    for name, opened in subject.runtime.opens.items() if subject.runtime else ():
        made_for_it = subject.distribution in [canonicalize_name(each) for each in opened.distributions]
        if made_for_it or (opened.distributions and subject.mentions(name)):
            symbols = {*opened.symbols, *filter(subject.mentions, opened.other_symbols)}
            yield from opened_findings(name, symbols, board, system)
            if opened.tidl and board.tidl != NO_STACK:
                yield from _release(subject, board)
    for path, elf in subject.contents.binaries.items():
        opened_itself = opened_libraries().get(posixpath.basename(path))
        if opened_itself and (missing := set(opened_itself.symbols) - elf.exports):
            yield Finding("no", "accelerator", f"lacks {listed(missing)}.", _take(opened_itself), path)
    for module in sorted(board.runtimes.keys() & set(subject.modules)):
        yield Finding(
            "warning",
            "shadow",
            f"installs {module}, and would hide or overwrite the board's {board.runtimes[module]}.",
            "If that is the vendor's, its accelerator may be lost. Use a virtual environment.",
        )


def opened_findings(name: str, symbols: set[str], board: Board, system: System) -> Iterator[Finding]:
    """Whether dlopen gives the library `name`, with `symbols`."""
    opened, delegate = opened_libraries()[name], board.delegates.get(name)
    if isinstance(library := system.library(name), Finding):
        yield replace(library, level="no") if opened.tidl and board.tidl == NO_STACK else library
        return
    seen = {name}
    for user, needs in (queue := [(name, (*library.needed, *opened.needs))]):
        for other in (each for each in needs if each not in seen):
            seen.add(other)
            if isinstance(found := system.library(other), Finding):
                yield replace(found, cause=f"opens {user}, which {found.cause}")
            else:
                queue.append((other, found.needed))
    offered = library.exports if library.complete else delegate and delegate.symbols
    if offered is None:
        yield Finding(
            "not known", "accelerator", f"opens {name}, whose symbols are not in the profile.", PROBE
        )
    elif missing := symbols.difference(offered):
        cause = (
            f"looks up {listed(missing)}, which the board's {name} lacks: they are from different releases."
        )
        yield Finding("no", "accelerator", cause, _take(opened))


def _take(opened: Opened) -> str:
    return f"Take the library from {opened.source}."


def _release(wheel: Subject, board: Board) -> Iterator[Finding]:
    assert wheel.runtime
    remedy = (
        "Both must be of one release: build with --tidl and the board's, as `tidl` in its profile gives it."
    )
    has = f"{board.name} has TIDL {board.tidl}"
    if found := re.search(r"\btidl((\.\d+){4})", wheel.label):
        release = "_".join(part.zfill(2) for part in found[1][1:].split("."))
        fits, cause = board.has_release("tidl", release), f"is for TIDL {release}"
    else:
        version = ".".join(map(str, wheel.version.release[:2])) if wheel.version else ""
        sdks = wheel.runtime.tidl.get(version, ())
        fits = False if sdks and all(board.has_release("tidl", str(sdk)) is False for sdk in sdks) else None
        cause = f"is for TIDL {' or '.join(map(str, sdks))}" if sdks else "does not name its TIDL release"
    if fits is False:
        yield Finding("no", "accelerator", f"{cause}, and {has}, so it would crash or use the CPU.", remedy)
    elif fits is None:
        told = f"{has}, which is not exact enough to compare" if board.tidl else "the board's is not known"
        yield Finding("not known", "accelerator", f"{cause}, and {told}.", remedy)
