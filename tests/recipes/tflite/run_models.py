"""run_models.py FOLDER MODES MODEL...: run models twice, and write MODEL.MODE.npz to FOLDER.

The inputs are those of MODEL.npz if there is one, and otherwise seeded.
"""

import contextlib
import io
import os
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path

import numpy as np

if find_spec("ai_edge_litert"):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType
else:
    from tflite_runtime.interpreter import Interpreter, OpResolverType

MODES = {
    "default": {},
    "threads": {"num_threads": 2},
    "resized": {},
    "builtin": {"experimental_op_resolver_type": OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES},
}


def invoke(interpreter, random, given):
    for number, detail in enumerate(interpreter.get_input_details()):
        if given:
            values = given[f"in{number}"]
        elif detail["dtype"] == np.float32:
            values = random.uniform(-1, 1, detail["shape"])
        else:
            values = random.randint(0, 256, detail["shape"], np.int32)
        interpreter.set_tensor(detail["index"], values.astype(detail["dtype"]))
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def run(model, mode):
    interpreter = Interpreter(str(model), **MODES[mode])
    if model.stem == "melspectrogram":  # openWakeWord's, which it resizes so
        interpreter.resize_tensor_input(0, [1, 1280])
    interpreter.allocate_tensors()
    # When the delegate fails, TFLite goes on without it: the numbers are right, but they come slowly.
    partitions = sum(op["op_name"] == "DELEGATE" for op in interpreter._get_ops_details())
    random = np.random.RandomState(0)
    given = model.with_suffix(".npz").exists() and np.load(model.with_suffix(".npz"))
    outputs = invoke(interpreter, random, given)
    if mode == "resized":
        (detail,) = interpreter.get_input_details()
        interpreter.resize_tensor_input(detail["index"], detail["shape"] + [2, 0, 0, 0])
        interpreter.allocate_tensors()
    # The second call shows state that is wrongly kept or lost.
    return outputs + invoke(interpreter, random, given), partitions


def save(model, mode, file):
    outputs, partitions = run(model, mode)
    np.savez(file, *outputs, partitions=partitions)


def main(folder, modes, *models):
    # What QEMU has translated passes to each child, which would otherwise spend most of its time on that.
    if len(models) > 1:
        with contextlib.suppress(Exception):  # its own run will report that
            save(Path(min(models, key=os.path.getsize)), "builtin", io.BytesIO())
    for model in map(Path, models):
        for mode in modes.split(","):
            # A process each, so that a crash costs one result and cannot spoil the next.
            if os.fork() == 0:
                try:
                    save(model, mode, Path(folder, f"{model.stem}.{mode}.npz"))
                except Exception:
                    Path(folder, f"{model.stem}.{mode}.error").write_text(traceback.format_exc())
                os._exit(0)
            if status := os.wait()[1]:
                Path(folder, f"{model.stem}.{mode}.error").write_text(f"wait status {status}")


if __name__ == "__main__":
    main(*sys.argv[1:])
