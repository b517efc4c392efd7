"""cibuildwheel's build identifiers and selectors. It has no stable API, so a test compares with it."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from wheelforge.errors import UsageError
from wheelforge.targets.target import Target


def identifier(python: str, target: Target) -> str:
    return f"cp{python.replace('.', '')}-{target.libc.tag}_{target.machine}"


def matches(name: str, selectors: Sequence[str]) -> bool:
    """Whether a selector matches. Each is shell patterns, which may have braces, between spaces."""
    import bracex  # most commands select nothing

    try:
        patterns = [pattern for word in " ".join(selectors).split() for pattern in bracex.expand(word)]
    except bracex.ExpansionLimitException as error:
        raise UsageError("A selector's braces give over 1,000 patterns. Use * or ? instead.") from error
    return any(fnmatchcase(name, pattern.lower()) for pattern in patterns)
