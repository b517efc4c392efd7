"""Time inference with our wheel and with the official one, and print a table.

    python benchmarks/inference.py OURS.whl OFFICIAL.whl MODEL.tflite...

Run it with the Python that the wheels are for, and with NumPy 1, which the official wheel needs. The
wheel of mediapipe 0.10.14 has real models inside.
"""

import argparse
import multiprocessing
import sys
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def best_time(site: Path, model: Path, threads: int, seconds: float) -> float:
    """The fastest of many runs, in milliseconds: other work on the machine can only add time."""
    sys.path.insert(0, str(site))
    from tflite_runtime.interpreter import Interpreter

    interpreter = Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    random = np.random.default_rng(0)
    for detail in interpreter.get_input_details():
        top = 1 if detail["dtype"] == np.float32 else 127
        interpreter.set_tensor(
            detail["index"], random.uniform(0, top, detail["shape"]).astype(detail["dtype"])
        )
    best = float("inf")
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        interpreter.invoke()
        best = min(best, time.perf_counter() - start)
    return best * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ours", type=Path)
    parser.add_argument("official", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each wheel in each round")
    options = parser.parse_args()

    # A new process for each measurement, because both wheels have the same module.
    pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1)
    with pool, tempfile.TemporaryDirectory() as scratch:
        sites = [Path(scratch, "ours"), Path(scratch, "official")]
        for wheel, site in zip((options.ours, options.official), sites, strict=True):
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(site)
        print(f"{'model':34} {'threads':>7} {'ours ms':>9} {'official ms':>11} {'ratio':>6}")
        for model in options.models:
            for threads in 1, 2:
                # The wheels take turns, so that a busy moment hits both.
                rounds = [
                    [pool.submit(best_time, site, model, threads, options.seconds).result() for site in sites]
                    for _ in range(options.rounds)
                ]
                ours, official = np.min(rounds, axis=0)
                print(f"{model.stem:34} {threads:7} {ours:9.3f} {official:11.3f} {ours / official:6.2f}")


if __name__ == "__main__":
    main()
