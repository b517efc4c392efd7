"""Time a cold `build pypi:numpy` for armhf against Debian's own armhf GCC under QEMU. Exits 1 on a miss.

The baseline is a random sample of that build's compile commands, scaled up to all of them. It leaves out
configuring, Cython and linking, which an emulated build pays for too. Both sides count CPU time.
"""

import argparse
import json
import math
import os
import random
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import gcc
from command import conclude
from measure import measure

from wheelforge.engine.cache import Cache
from wheelforge.inputs.debian import ChoosePackages, Chosen
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

TARGET = find_target("armhf")
BUILD = [sys.executable, "-m", "wheelforge", "build", "pypi:numpy", "--arch", "armhf", "--python", "3.11"]


def emulated_compiler(cache: Path) -> tuple[list[str], Path]:
    """The start of a command line under QEMU, and the root that has GCC."""
    parts = r"(?!.*san\d).*/(lib|cpp|gcc|g\+\+|binutils|linux-libc|zlib).*"
    choose = ChoosePackages.of("GCC", "bookworm", TARGET.debian, ["g++"], parts, "x86_64")
    gcc.folders_of({"": choose}, cache)
    chosen = Cache(cache).facts(choose.key, Chosen)
    root = Tree("gcc-armhf", tuple(map(Download.of, chosen.pins)), chosen.versions, ())
    paths = gcc.folders_of({"qemu": Emulator.of(TARGET, "x86_64").qemu, "root": root}, cache)
    return [str(paths["qemu"] / "usr/bin" / TARGET.qemu), "-L", str(paths["root"])], paths["root"]


def emulated_seconds(cache: Path, sample: int, seed: int) -> float:
    # A build that fails at its very end leaves its folder, with all the files that it generated.
    failing = {"WHEELFORGE_CACHE": str(cache), "CIBW_CONFIG_SETTINGS": "install-args=--no-such-option"}
    subprocess.run([*BUILD, "--out", cache / "dist"], env=os.environ | failing, capture_output=True)
    folder = Cache(cache).work / "bind-numpy-armhf-3.11/build"
    commands = [each["command"] for each in json.loads((folder / "compile_commands.json").read_bytes())]
    commands = [each for each in commands if (folder / each.split(" -o ")[1].split()[0]).exists()]
    qemu, root = emulated_compiler(cache)
    costs = []
    for command in random.Random(seed).sample(commands, sample):
        compiler, *words = shlex.split(command)
        program = f"{root}/usr/bin/{TARGET.triple}-{Path(compiler).name}-12"
        # -wrapper runs the compiler proper and the assembler under QEMU too, as binfmt_misc would.
        native = [
            program,
            f"--sysroot={root}",
            "-wrapper",
            ",".join(qemu),
            f"-B{root}/usr/bin/{TARGET.triple}-",
        ]
        flags = [*TARGET.cpu_flags, *TARGET.flags]
        costs.append(
            gcc.cpu_of(shlex.join(["env", f"PATH={root}/usr/bin", *qemu, *native, *flags, *words]), folder)
        )
    total = statistics.mean(costs) * len(commands)
    error = statistics.stdev(costs) * math.sqrt((1 - sample / len(commands)) / sample) * len(commands)
    print(
        f"GCC under QEMU, {sample} of {len(commands)} files (seed {seed}): {sum(costs):.0f} CPU s, "
        f"so {total:.0f} CPU s for all, with a standard error of {error:.0f}"
    )
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=30, help="files to compile under QEMU")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        cache = Path(name)
        run = measure([*BUILD, "--out", cache / "dist"], {"WHEELFORGE_CACHE": name})
        print(f"wheelforge: {run.wall:.0f} s and {run.cpu:.0f} CPU s, with fetching and proving")
        times = emulated_seconds(cache, options.sample, options.seed) / run.cpu
    conclude({f"NumPy against GCC under QEMU: {times:.1f}x, goal 10x": times >= 10})


if __name__ == "__main__":
    main()
