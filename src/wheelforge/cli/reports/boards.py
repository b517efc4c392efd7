"""The reports of `list boards` and `check`, as text for people."""

from collections.abc import Iterator, Sequence

from wheelforge._util.printing import printable, table
from wheelforge.targets.boards import Board
from wheelforge.verify.audit.findings import Finding
from wheelforge.verify.checking import CheckResult

_UNKNOWN = "?"


def boards(found: Sequence[Board]) -> str:
    rows = [
        [
            each.name,
            each.arch,
            *(fact or _UNKNOWN for fact in (each.cpu, each.python, each.glibc)),
            each.description,
        ]
        for each in found
    ]
    return "\n".join(table([["Board", "Arch", "CPU", "Python", "glibc", "Description"], *rows]))


def verdicts(result: CheckResult) -> str:
    lines = []
    for each in result.files:
        lines.append(f"{each.file}: {each.verdict} on {result.board}")
        lines += findings(each.findings)
        lines += [f"  under QEMU: {'; '.join(each.ran)}"] * bool(each.ran)
    return "\n".join(map(printable, lines))


def findings(found: Sequence[Finding]) -> Iterator[str]:
    """A fault that many files share is told once."""
    groups: dict[tuple[str, str, str], list[str]] = {}
    for each in found:
        groups.setdefault((each.level, each.cause, each.remedy), []).append(each.subject or "It")
    for (level, cause, remedy), subjects in groups.items():
        others = f" (and {len(subjects) - 1} more)" * (len(subjects) > 1)
        yield f"  {level}: {subjects[0]}{others} {cause}"
        yield f"      {remedy}"
