"""Paths as users type them, and as a copied root holds them."""

import fnmatch
import os
import re
from collections.abc import Callable
from pathlib import Path, PurePosixPath

_MAX_LINKS = 40  # as in Linux


def user_path(given: str | Path) -> Path:
    return Path(os.path.expanduser(given))  # noqa: PTH111 (Path's own raises for a name such as ~old.bin)


def matcher(keep: tuple[str, ...]) -> Callable[[str], object]:
    """Tells whether a path is kept. With no patterns, all are."""
    return re.compile("|".join(fnmatch.translate(pattern) for pattern in keep)).match


def resolve_inside(root: Path, path: str | PurePosixPath | Path) -> Path | None:
    """Follow links as if `root` were `/`, so that none leads to this machine's files. None for a loop."""
    done: list[str] = []
    left, links = list(PurePosixPath(path).parts), 0
    while left:
        part = left.pop(0)
        if part.startswith("/") or part == "..":
            done = done[:-1] if part == ".." else []
        elif os.path.islink(here := root.joinpath(*done, part)):  # noqa: PTH114 (Path's own can raise)
            if (links := links + 1) > _MAX_LINKS:
                return None
            left = [*PurePosixPath(here.readlink()).parts, *left]
        elif not done and part in ("lib", "lib64") and not os.path.lexists(here):
            left = ["usr", part, *left]  # a copy of /usr alone lacks these links
        else:
            done.append(part)
    return root.joinpath(*done)
