"""Time whole and trimmed flex builds through the command line. Exits 1 if a goal is missed."""

import argparse
import tempfile
from pathlib import Path

from command import build, conclude, forget_builds, heading

from wheelforge.engine.cache import Cache
from wheelforge.runtimes.recipe import FOLDER

SAMPLES = sorted(FOLDER.glob("tflite/proof/flex_*.tflite"))


def trimmed(folder: Path, common: list[str], models: list[Path]) -> dict[str, bool]:
    """Each model after the first finds the parts built, and little else."""
    cold, *others = (
        build(
            f"trimmed to {model.stem}, {'next' if n else 'cold'}", folder, *common, "--trim", "--model", model
        )
        for n, model in enumerate(models)
    )
    slowest, size = max(each.seconds for each in others), max(each.megabytes for each in (cold, *others))
    return {
        f"trimmed, cold: {cold.seconds:.0f} s, goal 420 s": cold.seconds <= 420,
        f"slowest next model: {slowest:.0f} s, goal 60 s": slowest <= 60,
        f"largest trimmed wheel: {size:.2f} MB, goal 3.5 MB": size <= 3.5,
    }


def whole(folder: Path, common: list[str]) -> dict[str, bool]:
    forget_builds(Cache(folder / "cache"))
    cold = build("whole, cold", folder, *common, "--flex")
    return {
        f"whole, cold: {cold.seconds:.0f} s, goal 1800 s": cold.seconds <= 1800,
        f"whole wheel: {cold.megabytes:.1f} MB, goal 25 MB": cold.megabytes <= 25,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "models", type=Path, nargs="*", default=SAMPLES, help="two or more; default: the samples"
    )
    parser.add_argument("--arch", default="aarch64")
    parser.add_argument("--only", choices=["trimmed", "whole"])
    parser.add_argument("--keep", type=Path, help="a new folder to leave the cache and the wheels in")
    options = parser.parse_args()
    if len(options.models) < 2 or (options.keep and options.keep.exists()):
        parser.error("give two or more models, and a folder that does not exist")
    common, goals = ["tflite", "--arch", options.arch, "--python", "3.11"], {}
    heading()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if options.only != "whole":
            goals |= trimmed(folder, common, options.models)
        if options.only != "trimmed":
            goals |= whole(folder, common)
    conclude(goals)


if __name__ == "__main__":
    main()
