"""Gather the licence texts that an output must carry."""

import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wheelforge.engine.step import Job, Step
from wheelforge.errors import WheelforgeError


@dataclass(frozen=True)
class Licenses:
    component: str
    tree: Step
    files: tuple[str, ...]


def copy_licenses(job: Job, components: Iterable[Licenses], folder: Path) -> None:
    """Copy each file under its base name, or its whole path if its component has two of that name."""
    for licenses in components:
        counts = Counter(Path(name).name.lower() for name in licenses.files)
        for name in licenses.files:
            file = job.path(licenses.tree) / name
            if not file.is_file():
                raise WheelforgeError(
                    f"{licenses.component} has no file {name}. Correct its `licenses` list."
                )
            # Not in a folder of its own, which a wheel's `third-party/*/*` would pass over.
            whole = "-".join(Path(name).parts)
            copy = folder / licenses.component / (whole if counts[file.name.lower()] > 1 else file.name)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
