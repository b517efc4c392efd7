"""Time `wheelforge build`, and print the rows of a table and the goals."""

import json
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from measure import measure

from wheelforge._util.files import remove
from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase


@dataclass(frozen=True)
class Timed:
    seconds: float  # the wall time of the whole command, less its fetch and its proof
    megabytes: float  # of the largest wheel


def build(label: str, folder: Path, *arguments: str | Path) -> Timed:
    command = [sys.executable, "-m", "wheelforge", "build", *arguments, "--json", "--out", folder / "dist"]
    run = measure(command, {"WHEELFORGE_CACHE": str(folder / "cache")})
    result = json.loads(run.output)
    fetch, prove = (result["seconds"].get(phase, 0) for phase in (Phase.FETCH, Phase.PROVE))
    size = max(Path(each["path"]).stat().st_size for each in result["artifacts"] if each["python"]) / 1e6
    built = run.wall - fetch - prove
    row(
        label,
        f"{built:.1f}",
        f"{fetch:.1f}",
        f"{prove:.1f}",
        f"{run.cpu:.0f}",
        run.peak_megabytes,
        f"{size:.2f}",
    )
    return Timed(built, size)


def forget_builds(cache: Cache) -> None:
    for entry in cache.store.glob("*"):
        if not entry.name.startswith(("download", "tree", "source")):
            cache.discard(entry.name)
    remove(cache.ccache)
    remove(cache.bytecode)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading() -> None:
    row("Work", "Build, s", "Fetch, s", "Proof, s", "CPU, all three, s", "Peak process, MB", "Wheel, MB")
    row(*["---"] * 7)


def conclude(goals: Mapping[str, bool]) -> None:
    print("", *(f"{'met' if met else 'MISSED':6} {goal}" for goal, met in goals.items()), sep="\n")
    sys.exit(not all(goals.values()))
