"""Time Debian's cross GCC on a CMake project: all of it, or a random sample of its files."""

import math
import random
import statistics
import sys
from collections.abc import Mapping
from pathlib import Path

from measure import measure

import wheelforge
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import Step
from wheelforge.pipeline.drivers.cmake.steps import Core


def folders_of(steps: Mapping[str, Step], cache: Path) -> dict[str, Path]:
    """Runs those that the cache lacks."""
    context = Context.of(wheelforge.load_settings(cache=cache))
    with context.cache.in_use():
        make(list(steps.values()), context, jobs=2)
    return {name: Cache(cache).files(step.key) for name, step in steps.items()}


def configure(core: Core, project: Path, defines: Mapping[str, object], cache: Path, folder: Path) -> Path:
    """Configure `project` for aarch64 in `folder`, with what `core` is given. Returns Ninja."""
    (sources := folder / "sources").mkdir(parents=True)
    for name, path in folders_of(core.sources, cache).items():
        (sources / name).symlink_to(path)
    tools = folders_of({**core.tools, "": core.toolchain.tools}, cache)
    programs = tools.pop("") / "usr/bin"
    settings = {
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_MAKE_PROGRAM": programs / "ninja",
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_POSITION_INDEPENDENT_CODE": True,
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": "aarch64",
        "CMAKE_C_COMPILER": "aarch64-linux-gnu-gcc",
        "CMAKE_CXX_COMPILER": "aarch64-linux-gnu-g++",
        "Python_EXECUTABLE": sys.executable,
        "WHEELFORGE_HELPERS": core.toolchain.helpers,
        "WHEELFORGE_SOURCES": sources,
        **{f"WHEELFORGE_TOOL_{name.upper()}": tree / "usr/bin" / name for name, tree in tools.items()},
        **core.defines,
        **defines,
    }
    options = [f"-D{name}={value}" for name, value in settings.items()]
    measure([programs / "cmake", "-GNinja", "-S", project, "-B", folder, *options])
    return programs / "ninja"


def compile_commands(ninja: Path, folder: Path, target: str = "all") -> list[str]:
    """Also runs the generators whose headers they include."""
    commands = measure([ninja, "-C", folder, "-t", "commands", target]).output.splitlines()
    for command in commands:
        if any(tool in command for tool in ("bin/protoc", "bin/flatc", ".py ")):
            cpu_of(command, folder)
    return [command for command in commands if " -c " in command]


def cpu_of(command: str, folder: Path) -> float:
    if " -c " in command:
        (folder / command.split(" -o ")[1].split()[0]).parent.mkdir(parents=True, exist_ok=True)
    return measure(["env", "-C", folder, "sh", "-c", command]).cpu


def cpu_seconds(label: str, ninja: Path, folder: Path, jobs: int, sample: int | None, seed: int) -> float:
    """With `sample`, an estimate that leaves out linking."""
    if not sample:
        run = measure([ninja, "-C", folder, f"-j{jobs}"])
        print(f"cross GCC, {label}: {run.wall:.0f} s, {run.cpu:.0f} CPU s, peak {run.peak_megabytes} MB")
        return run.cpu
    commands = compile_commands(ninja, folder)
    costs = [cpu_of(command, folder) for command in random.Random(seed).sample(commands, sample)]
    total = statistics.mean(costs) * len(commands)
    error = statistics.stdev(costs) * math.sqrt((1 - sample / len(commands)) / sample) * len(commands)
    print(
        f"cross GCC, {label}, {sample} of {len(commands)} files (seed {seed}): {sum(costs):.0f} CPU s, "
        f"so {total:.0f} CPU s for all, with a standard error of {error:.0f}"
    )
    return total
