"""Follow Ninja's output, to tell how far a build has come."""

import re

_LINE = re.compile(r"\[(\d+)/(\d+)\] (.*)")
# Rough costs. Counting files alone would promise the end while all the heavy ones are still to do.
_COSTS = ((r"/Unity/|\.pch$", 80), (r"^Building CXX", 8), (r"^Building C ", 4), ("", 1))


def parse(line: str) -> tuple[int, int, int] | None:
    """The files done, the files in all, and this file's cost, if the line reports a finished file."""
    if not (match := _LINE.match(line)):
        return None
    return (
        int(match[1]),
        int(match[2]),
        next(cost for pattern, cost in _COSTS if re.search(pattern, match[3])),
    )
