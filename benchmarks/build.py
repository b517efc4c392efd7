"""Time TFLite builds through the command line, beside upstream's route, and hold them to the goals.

Needs make and Debian's cross g++ for the architecture. Exits 1 if a goal is missed.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

import upstream
from command import build, conclude, forget_builds, heading, row

import wheelforge
from wheelforge import catalog, host
from wheelforge.cache import Cache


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
    options = parser.parse_args()
    arch, jobs = options.arch, options.jobs
    pythons = catalog.pythons(catalog.find_target(arch))[-6:]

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
        settings = wheelforge.load_settings(cache=folder / "cache")
        baseline = []
        for python in pythons[: options.upstream_runs]:
            run = upstream.build(arch, python, jobs, settings, folder / python)
            row(
                f"upstream's route ({python})",
                f"{run.wall:.1f}",
                "",
                "",
                f"{run.cpu:.0f}",
                run.peak_megabytes,
            )
            baseline.append(run.wall)

    goals = {
        f"cold wheel: {cold:.1f} s, goal 200 s": cold <= 200,
        f"slowest further Python: {max(further):.1f} s, goal 15 s": max(further) <= 15,
        f"unchanged rebuild: {unchanged:.2f} s, goal 1 s": unchanged <= 1,
    }
    if baseline:
        one, many = statistics.mean(baseline) / cold, statistics.mean(baseline) * len(pythons) / all_cold
        goals[f"one wheel against upstream's route: {one:.1f}x, goal 4x"] = one >= 4
        basis = f"{len(pythons)} times the mean of {len(baseline)} runs"
        goals[f"{len(pythons)} Pythons against {basis}: {many:.1f}x, goal 15x"] = many >= 15
    conclude(goals)


if __name__ == "__main__":
    main()
