"""Time TFLite builds through the command line, beside upstream's route, and hold them to the goals.

Needs make and Debian's cross g++ for the architecture. Exits 1 if a goal is missed.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

import upstream
from command import build, conclude, forget_builds, heading, row
from measure import measure

from wheelforge.engine import host
from wheelforge.engine.cache import Cache
from wheelforge.targets.target import find_target

WHEELFORGE = [sys.executable, "-m", "wheelforge"]
QUICK = ("--help", "list recipes", "list boards")


def ours(label: str, arch: str, pythons: list[str], jobs: int, folder: Path) -> float:
    options = ["--arch", arch, "--python", ",".join(pythons), "--jobs", str(jobs)]
    return build(label, folder, "tflite", *options).seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--arch", choices=upstream.FLAGS, default="aarch64")
    parser.add_argument("--jobs", type=int, default=host.cores())
    parser.add_argument(
        "--upstream-runs", type=int, default=6, help="Pythons to build upstream's way; 0 skips it"
    )
    parser.add_argument("--ccache-runs", type=int, default=6, help="the same, with ccache; 0, or 2 and more")
    parser.add_argument("--sample", type=int, default=40, help="files to compile under QEMU; 0 skips it")
    options = parser.parse_args()
    arch, jobs = options.arch, options.jobs
    pythons = find_target(arch).pythons()[-6:]

    heading()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cold = ours(f"one wheel and the archive, cold ({pythons[0]})", arch, pythons[:1], jobs, folder)
        further = [
            ours(f"a further Python ({python})", arch, [python], jobs, folder) for python in pythons[1:]
        ]
        unchanged = ours("unchanged rebuild", arch, pythons, jobs, folder)
        forget_builds(Cache(folder / "cache"))
        all_cold = ours(f"{len(pythons)} wheels and the archive, cold", arch, pythons, jobs, folder)
        quick = {each: min(measure([*WHEELFORGE, *each.split()]).wall for _ in range(5)) for each in QUICK}

        def theirs(count: int, *, ccache: bool) -> list[float]:
            walls = []
            for python in pythons[:count]:
                run = upstream.build(arch, python, jobs, folder / "cache", folder / "upstream", ccache=ccache)
                label = f"upstream's route{' with ccache' * ccache} ({python})"
                row(label, f"{run.wall:.1f}", "", "", f"{run.cpu:.0f}", run.peak_megabytes)
                walls.append(run.wall)
            return walls

        baseline, cached = (
            theirs(options.upstream_runs, ccache=False),
            theirs(options.ccache_runs, ccache=True),
        )
        emulating = baseline and options.sample and arch == "aarch64"
        slower = emulating and upstream.emulation_cost(
            pythons[0], options.sample, folder / "cache", folder / "qemu"
        )

    goals = {
        f"cold wheel: {cold:.1f} s, goal 200 s": cold <= 200,
        f"slowest further Python: {max(further):.1f} s, goal 15 s": max(further) <= 15,
        f"unchanged rebuild: {unchanged:.2f} s, goal 1 s": unchanged <= 1,
    }
    goals |= {f"{name}: {seconds:.2f} s, goal 0.3 s": seconds <= 0.3 for name, seconds in quick.items()}
    if baseline:
        one, many = statistics.mean(baseline) / cold, statistics.mean(baseline) * len(pythons) / all_cold
        goals[f"one wheel against upstream's route: {one:.1f}x, goal 5x"] = one >= 5
        basis = f"{len(pythons)} times the mean of {len(baseline)} runs"
        goals[f"{len(pythons)} Pythons against {basis}: {many:.1f}x, goal 15x"] = many >= 15
        if slower:
            basis = f"GCC under QEMU, {slower:.1f} times as slow on {options.sample} files"
            goals[f"one wheel against {basis}: {one * slower:.0f}x, goal 30x"] = one * slower >= 30
    if cached[1:]:
        many = (cached[0] + statistics.mean(cached[1:]) * (len(pythons) - 1)) / all_cold
        goals[f"{len(pythons)} Pythons against that route with ccache: {many:.1f}x, goal 4x"] = many >= 4
    conclude(goals)


if __name__ == "__main__":
    main()
