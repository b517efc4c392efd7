"""Time a cold build of ONNX Runtime or PyArmNN for aarch64, beside the same sources with Debian's cross GCC.

Needs g++-aarch64-linux-gnu. Exits 1 if a goal is missed.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import gcc
from command import conclude
from measure import Measurement, measure

from wheelforge.engine import host
from wheelforge.engine.step import Phase
from wheelforge.pipeline.drivers.cmake.steps import Bind, Core
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.recipe_files import load_recipe

PYTHON = "3.11"
RATIOS = {"onnxruntime": 4, "pyarmnn": 2}


def build(recipe: str, jobs: int, folder: Path) -> Measurement:
    options = ["--python", PYTHON, "--jobs", str(jobs), "--out", folder / "dist", "--json"]
    command = [sys.executable, "-m", "wheelforge", "build", recipe, *options]
    return measure(command, {"WHEELFORGE_CACHE": str(folder / "cache")})


def ours(recipe: str, jobs: int, folder: Path) -> tuple[float, float, dict[str, float]]:
    """The wall and CPU seconds of the whole command, fetch and proof included, and each core step's wall."""
    run = build(recipe, jobs, folder)
    result = json.loads(run.output)
    phases = ", ".join(
        f"{each} {result['seconds'][each]:.0f} s" for each in Phase if each in result["seconds"]
    )
    print(f"ours, cold: {run.wall:.0f} s ({phases}), {run.cpu:.0f} CPU s, peak {run.peak_megabytes} MB")
    for artifact in result["artifacts"]:
        print(f"  {artifact['sha256']} {Path(artifact['path']).name}")
    steps = json.loads(Path(result["artifacts"][0]["record"]).read_bytes())["steps"]
    return run.wall, run.cpu, {step["of"]: step["seconds"] for step in steps if step["step"] == "core"}


def baselines(recipe: str, cache: Path, folder: Path) -> Iterator[tuple[str, Path, Path]]:
    """Each core step's label, with the Ninja and the folder of its GCC build."""
    built = plan_goals(load_recipe(recipe), ["aarch64"], [PYTHON], "x86_64")[0][0].built
    core, bind = built.core, built.wheels[PYTHON]
    assert isinstance(core, Core)
    if not isinstance(bind, Bind):  # these projects leave out their speed-ups under GCC
        for number, step in enumerate(
            each for each in (*core.sources.values(), core) if isinstance(each, Core)
        ):
            place = folder / str(number)
            yield step.label, gcc.configure(step, step.project, {}, cache, place), place
        return
    trees = {"python": bind.python.headers, "numpy": bind.python.numpy_headers, **bind.sources}
    paths = gcc.folders_of(trees, cache)
    includes = [*bind.python.include_dirs(paths["python"]), paths["pybind11"] / "pybind11/include"]
    includes.append(next(paths["numpy"].rglob("numpy/arrayobject.h")).parents[1])
    defines = {"CORE": core.project, "PYTHON_INCLUDES": ";".join(map(str, includes))}
    yield (
        core.label,
        gcc.configure(core, Path(__file__).with_name(f"{recipe}_gcc"), defines, cache, folder),
        folder,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipe", choices=RATIOS)
    parser.add_argument("--jobs", type=int, default=host.cores())
    parser.add_argument(
        "--sample", type=int, help="compile this many files of each part with GCC, and not all"
    )
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as name:
        folder, total = Path(name), 0.0
        wall, cpu, steps = ours(options.recipe, options.jobs, folder)
        unchanged = build(options.recipe, options.jobs, folder).wall
        for label, ninja, place in baselines(options.recipe, folder / "cache", folder / "gcc"):
            total += (
                seconds := gcc.cpu_seconds(label, ninja, place, options.jobs, options.sample, options.seed)
            )
            print(f"  ours took {steps[label]:.0f} s, and GCC would at best {seconds / options.jobs:.0f} s")
    goal = RATIOS[options.recipe]
    conclude(
        {
            f"cold build: {wall:.0f} s on {options.jobs} jobs, goal 900 s": wall < 900,
            f"unchanged rebuild: {unchanged:.2f} s, goal 1 s": unchanged <= 1,
            f"against cross GCC, in CPU time: {total / cpu:.1f}x, goal {goal}x": total / cpu >= goal,
        }
    )


if __name__ == "__main__":
    main()
