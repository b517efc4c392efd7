"""Time a cold ONNX Runtime build for aarch64, beside the same sources with Debian's cross GCC.

Needs g++-aarch64-linux-gnu. Exits 1 if a goal is missed.
"""

import argparse
import json
import math
import random
import statistics
import sys
import tempfile
from pathlib import Path

from measure import measure

import wheelforge
from wheelforge import host
from wheelforge.cache import Cache
from wheelforge.drivers.cmake.bind import Bind
from wheelforge.execute import Executor, Outcome
from wheelforge.planning import plan_goals
from wheelforge.recipe import load_recipe
from wheelforge.step import Phase

PYTHON = "3.11"


def ours(jobs: int, folder: Path) -> tuple[float, float]:
    """The wall and CPU seconds of the whole command: fetch, archive, wheel, audit and proof."""
    options = ["--python", PYTHON, "--jobs", str(jobs), "--out", folder / "dist", "--json"]
    command = [sys.executable, "-m", "wheelforge", "build", "onnxruntime", *options]
    run = measure(command, {"WHEELFORGE_CACHE": str(folder / "cache")})
    seconds = json.loads(run.output)["seconds"]
    phases = ", ".join(f"{phase} {seconds[phase]:.0f} s" for phase in Phase if phase in seconds)
    print(f"ours, cold: {run.wall:.0f} s ({phases}), {run.cpu:.0f} CPU s, peak {run.peak_megabytes} MB")
    return run.wall, run.cpu


def configure_gcc(folder: Path) -> list[str | Path]:
    """Returns the Ninja command for the build folder."""
    bind = plan_goals(load_recipe("onnxruntime"), ["aarch64"], [PYTHON], "x86_64")[0][-1].audit.subject
    assert isinstance(bind, Bind)
    trees = {**bind.sources, **bind.core.tools, "tools": bind.toolchain.tools}
    trees |= {"python": bind.python.headers, "numpy": bind.python.numpy_headers}
    settings = wheelforge.load_settings()
    cache = Cache(settings.cache)
    with cache.in_use():
        Executor(settings, 1, lambda event: None, Outcome()).run(list(trees.values()))
    for name, tree in trees.items():
        (folder / name).symlink_to(cache.files(tree.key))

    tools = folder / "tools/usr/bin"
    includes = [*bind.python.include_dirs(folder / "python"), folder / "pybind11/pybind11/include"]
    includes.append(next((folder / "numpy/usr").rglob("numpy/arrayobject.h")).parents[1])
    defines = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_MAKE_PROGRAM": tools / "ninja",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "CORE": bind.core.project,
        "PYTHON_INCLUDES": ";".join(map(str, includes)),
        "Python_EXECUTABLE": sys.executable,
        "WHEELFORGE_HELPERS": bind.toolchain.helpers,
        "WHEELFORGE_SOURCES": folder,
        "WHEELFORGE_TOOL_PROTOC": folder / "protoc/usr/bin/protoc",
    }
    project, options = Path(__file__).with_name("onnxruntime_gcc"), [f"-D{k}={v}" for k, v in defines.items()]
    measure([tools / "cmake", "-GNinja", "-S", project, "-B", folder / "build", *options])
    return [tools / "ninja", "-C", folder / "build"]


def gcc_whole(jobs: int, folder: Path) -> float:
    run = measure([*configure_gcc(folder), f"-j{jobs}"])
    print(f"cross GCC, whole: {run.wall:.0f} s, {run.cpu:.0f} CPU s, peak {run.peak_megabytes} MB")
    return run.cpu


def gcc_sample(size: int, seed: int, folder: Path) -> float:
    """An estimate of the CPU seconds that compiling takes. It leaves out configuring and linking."""
    ninja = configure_gcc(folder)
    measure(
        [
            *ninja,
            "gen_onnx_proto",
            "gen_onnx_operators_proto",
            "gen_onnx_data_proto",
            "onnxruntime_generate_def",
        ]
    )
    commands = [
        line for line in measure([*ninja, "-t", "commands", "all"]).output.splitlines() if " -c " in line
    ]
    costs = []
    for command in random.Random(seed).sample(commands, size):
        (folder / "build" / command.split(" -o ")[1].split()[0]).parent.mkdir(parents=True, exist_ok=True)
        costs.append(measure(["env", "-C", folder / "build", "sh", "-c", command]).cpu)
    total = statistics.mean(costs) * len(commands)
    error = statistics.stdev(costs) * math.sqrt((1 - size / len(commands)) / size) * len(commands)
    print(
        f"cross GCC, {size} of {len(commands)} files (seed {seed}): {sum(costs):.0f} CPU s, "
        f"so {total:.0f} CPU s for all, with a standard error of {error:.0f}"
    )
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=host.cores())
    parser.add_argument("--sample", type=int, help="compile this many files with GCC, and not all")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", choices=["ours", "gcc"], help="run one side")
    options = parser.parse_args()

    goals = {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if options.only != "gcc":
            wall, cpu = ours(options.jobs, folder)
            goals[f"cold build: {wall:.0f} s on {options.jobs} jobs, goal 900 s"] = wall < 900
        if options.only != "ours":
            gcc = (
                gcc_sample(options.sample, options.seed, folder)
                if options.sample
                else gcc_whole(options.jobs, folder)
            )
        if not options.only:
            goals[f"against cross GCC, in CPU time: {gcc / cpu:.1f}x, goal 3x"] = gcc / cpu >= 3
    for goal, met in goals.items():
        print(f"{'met' if met else 'MISSED':6} {goal}")
    sys.exit(not all(goals.values()))


if __name__ == "__main__":
    main()
