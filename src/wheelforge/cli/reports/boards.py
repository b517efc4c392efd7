"""The reports of `list boards` and `check`, as text for people."""

from collections.abc import Iterator, Sequence

from wheelforge._util.printing import printable, table
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking import CheckResult


def boards(found: Sequence[Board]) -> str:
    rows = [["Board", "Arch", "CPU", "Python", "libc", "Description"]]
    for each in found:
        libc = f"{each.libc.name} {each.libc_version}" if each.libc else "?"
        rows.append([each.name, each.arch, each.cpu or "?", each.python or "?", libc, each.description])
    return "\n".join(table(rows))


def verdicts(result: CheckResult) -> str:
    lines = []
    for each in result.files:
        lines.append(f"{each.file}: {each.verdict} on {result.board}")
        lines += findings(each.findings)
        if each.ran:
            lines.append(f"  under QEMU: {'; '.join(each.ran)}")
    return "\n".join(map(printable, lines))


def findings(found: Sequence[Finding]) -> Iterator[str]:
    """Two lines for each finding. One that many files share is told once."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for each in found:
        groups.setdefault((each.level, each.cause, each.remedy), []).append(each.subject or "It")
    for (level, cause, remedy), subjects in groups.items():
        others = f" (and {len(subjects) - 1} more)" if subjects[1:] else ""
        yield f"  {level}: {subjects[0]}{others} {cause}"
        yield f"      {remedy}"
