"""Time inference with our wheel and with the official one, and print a table.

    python benchmarks/inference.py OURS.whl OFFICIAL.whl|tensorflow MODEL...

Run it with the Python that the wheels are for, and with NumPy. The
wheel of mediapipe 0.10.14 has real models inside. With `tensorflow`, the other side is that
package, as installed. A model takes its inputs from the .npz beside it, if there is one; an .onnx model
must have one. Exits 1 if ours is slower on any.
"""

import argparse
import importlib
import multiprocessing
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np


def load_onnx(model: Path, threads: int) -> Callable[[], object]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(model, options)
    arrays = np.load(model.with_suffix(".npz"))
    feed = {each.name: arrays[f"in{n}"] for n, each in enumerate(session.get_inputs())}
    return lambda: session.run(None, feed)


def load_tflite(site: Path | None, model: Path, threads: int) -> Callable[[], object]:
    package = next(site.glob("*/interpreter.py")).parent.name if site else "tensorflow.lite.python"
    module = importlib.import_module(f"{package}.interpreter")
    interpreter = module.Interpreter(str(model), num_threads=threads)
    interpreter.allocate_tensors()
    random, beside = np.random.default_rng(0), model.with_suffix(".npz")
    for number, detail in enumerate(interpreter.get_input_details()):
        if beside.exists():
            value = np.load(beside)[f"in{number}"]
        else:
            top = 1 if detail["dtype"] == np.float32 else 127
            value = random.uniform(0, top, detail["shape"]).astype(detail["dtype"])
        interpreter.set_tensor(detail["index"], value)
    return interpreter.invoke


def best_time(site: Path | None, model: Path, threads: int, seconds: float) -> float:
    """The fastest of many runs, in milliseconds: other work on the machine can only add time."""
    sys.path.insert(0, str(site))
    run = load_onnx(model, threads) if model.suffix == ".onnx" else load_tflite(site, model, threads)
    best = float("inf")
    end = time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        run()
        best = min(best, time.perf_counter() - start)
    return best * 1000


def unpack(wheel: Path, site: Path) -> Path | None:
    if wheel == Path("tensorflow"):
        return None
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    return site


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("ours", type=Path)
    parser.add_argument("official", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=0.2, help="for each wheel in each round")
    options = parser.parse_args()

    # A process each, because both wheels have the same module.
    pools = [ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) for _ in range(2)]
    slower = False
    with pools[0], pools[1], tempfile.TemporaryDirectory() as scratch:
        sites = {pools[0]: unpack(options.ours, Path(scratch, "ours"))}
        sites[pools[1]] = unpack(options.official, Path(scratch, "official"))
        print(f"{'model':34} {'threads':>7} {'ours ms':>9} {'official ms':>11} {'ratio':>6}")
        for model in options.models:
            for threads in 1, 2:
                # The wheels take turns, so that a busy moment hits both.
                rounds = [
                    [
                        pool.submit(best_time, site, model, threads, options.seconds).result()
                        for pool, site in sites.items()
                    ]
                    for _ in range(options.rounds)
                ]
                ours, official = np.min(rounds, axis=0)
                print(f"{model.stem:34} {threads:7} {ours:9.3f} {official:11.3f} {ours / official:6.2f}")
                slower |= bool(ours > official)
    sys.exit(slower)


if __name__ == "__main__":
    main()
