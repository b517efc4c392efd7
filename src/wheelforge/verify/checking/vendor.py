"""Whether a runtime is in step with the vendor's libraries on the board."""

import posixpath
from collections.abc import Iterable, Iterator
from dataclasses import replace

from packaging.utils import canonicalize_name

from wheelforge.runtimes.model_files import function_in
from wheelforge.targets.boards import NO_STACK
from wheelforge.verify.audit.findings import Finding, listed
from wheelforge.verify.checking.board_system import PROBE, BoardSystem
from wheelforge.verify.checking.subjects import Subject

_TAKE = "Take the library from {}."


def vendor_findings(subject: Subject, system: BoardSystem) -> Iterator[Finding]:
    board, runtime = system.board, subject.runtime
    for name, opened in runtime.opens.items() if runtime else ():
        made_for_it = subject.distribution in [canonicalize_name(each) for each in opened.distributions]
        if runtime and (made_for_it or (opened.distributions and subject.mentions(name))):
            yield from opened_findings(name, system, filter(subject.mentions, opened.other_symbols))
            script = runtime.folder / "stack.py"
            if opened.stack and board.stacks.get(opened.stack) != NO_STACK and script.exists():
                yield from (Finding(*each) for each in function_in(script, "judge")(subject, board))
    for path, elf in subject.contents.binaries.items():
        itself = system.opened.get(posixpath.basename(path))
        if itself and (missing := set(itself.symbols) - elf.exports):
            yield Finding("no", "accelerator", f"lacks {listed(missing)}.", _TAKE.format(itself.source), path)
    for module in sorted(board.runtimes.keys() & set(subject.modules)):
        cause = f"installs {module}, and would hide or overwrite the board's {board.runtimes[module]}."
        remedy = "If that is the vendor's, its accelerator may be lost. Use a virtual environment."
        yield Finding("warning", "shadow", cause, remedy)


def opened_findings(name: str, system: BoardSystem, more_symbols: Iterable[str] = ()) -> Iterator[Finding]:
    """Whether dlopen gives the vendor's library `name`, with the symbols that the runtime looks up."""
    opened, delegate, library = system.opened[name], system.board.delegates.get(name), system.library(name)
    if isinstance(library, Finding):
        yield replace(library, level="no") if system.board.stacks.get(opened.stack) == NO_STACK else library
        return
    seen, queue = {name}, [(name, (*library.needed, *opened.needs))]
    for user, needs in queue:
        for other in (each for each in needs if each not in seen):
            seen.add(other)
            found = system.library(other)
            if isinstance(found, Finding):
                yield replace(found, cause=f"opens {user}, which {found.cause}")
            else:
                queue.append((other, found.needed))
    offered = library.exports if library.complete else delegate and delegate.symbols
    if offered is None:
        yield Finding(
            "not known", "accelerator", f"opens {name}, whose symbols are not in the profile.", PROBE
        )
    elif missing := {*opened.symbols, *more_symbols}.difference(offered):
        cause = (
            f"looks up {listed(missing)}, which the board's {name} lacks: they are from different releases."
        )
        yield Finding("no", "accelerator", cause, _TAKE.format(opened.source))
