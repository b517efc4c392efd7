"""run_cases.py SCRIPT ROUTE FOLDER: run each model there on its .npz, and write the distances as JSON.

ROUTE is `parser`, for the recipe's proof script, or the path of the delegate.
"""

import json
import os
import runpy
import sys
from pathlib import Path

import numpy as np


def through_delegate(model, inputs):
    from tflite_runtime.interpreter import Interpreter, OpResolverType, load_delegate

    ways = {}
    for backend in ("CpuAcc", "CpuRef"):
        interpreter = Interpreter(
            model,
            experimental_delegates=[load_delegate(sys.argv[2], {"backends": backend})],
            experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
        )
        interpreter.allocate_tensors()
        for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
            interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        if any(each["op_name"] == "DELEGATE" for each in interpreter._get_ops_details()):
            ways[backend] = [
                interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()
            ]
    return ways


def distance(found, expected):
    """Floats are measured against the largest value, and integers in steps."""
    if found.size != expected.size or (expected.ndim and found.shape != expected.shape):
        return float("inf")
    error = np.abs(found.astype(float) - expected).max(initial=0)
    return float(error / (np.abs(expected).max(initial=0) or 1) if expected.dtype.kind == "f" else error)


def outcome(infer, model):
    arrays = np.load(model.with_suffix(".npz"))
    inputs, outputs = ([arrays[name] for name in arrays if name.startswith(side)] for side in ("in", "out"))
    try:
        ways = infer(str(model), inputs)
    except (RuntimeError, SystemExit, ValueError, TypeError) as error:
        return f"refused: {error}"
    return {way: max(map(distance, found, outputs)) for way, found in ways.items()}


infer = runpy.run_path(sys.argv[1])["infer"] if sys.argv[2] == "parser" else through_delegate
for model in sorted([*Path(sys.argv[3]).glob("*.onnx"), *Path(sys.argv[3]).glob("*.tflite")]):
    result = model.with_suffix(".json")
    # A process each, so that a crash costs one result.
    if os.fork() == 0:
        result.write_text(json.dumps(outcome(infer, model)))
        os._exit(0)
    if status := os.wait()[1]:
        result.write_text(json.dumps(f"crashed: wait status {status}"))
