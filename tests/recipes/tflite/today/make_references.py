"""Write an .npz beside every model that the official wheel runs: `python make_references.py`.

Needs ai-edge-litert 2.5.1, in a venv of its own, since the converters pin an older one.
"""

from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

IDS = 8  # Token ids and positions are below this.
# The official wheel runs these without an error, but gives infinities for one and ignores the other's scales.
WRONG = {"torch_cnn.dynamic_int2", "multi_axis_embedding_lookup"}


def sample(random, detail):
    scale, zero = detail["quantization"]
    dtype, values = detail["dtype"], random.standard_normal(detail["shape"])
    if scale:
        values = np.clip(np.round(values / scale + zero), np.iinfo(dtype).min, np.iinfo(dtype).max)
    elif dtype == np.int32:
        values = random.integers(1, IDS, detail["shape"])
    return np.asarray(values, dtype)


def run(file, **options):
    random = np.random.default_rng(1)
    interpreter = Interpreter(str(file), **options)
    interpreter.allocate_tensors()
    arrays = {}
    for number, detail in enumerate(interpreter.get_input_details()):
        arrays[f"in{number}"] = sample(random, detail)
        interpreter.set_tensor(detail["index"], arrays[f"in{number}"])
    interpreter.invoke()
    for number, detail in enumerate(interpreter.get_output_details()):
        arrays[f"out{number}"] = interpreter.get_tensor(detail["index"])
    return arrays


def main():
    for file in sorted(Path(__file__).parent.glob("*/*.tflite")):
        if file.stem in WRONG:
            continue
        try:
            np.savez(file.with_suffix(".npz"), **run(file))
        except (RuntimeError, ValueError) as error:
            file.with_suffix(".npz").unlink(missing_ok=True)
            print(f"{file.name} does not run: {error}")


if __name__ == "__main__":
    main()
