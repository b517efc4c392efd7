"""Runs on the target. Gives a model's outputs with and without graph optimisation."""

from __future__ import annotations

import re
from importlib import metadata
from typing import Any

import numpy as np
import onnxruntime

LEVELS = {
    "optimised graph": onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL,
    "graph as written": onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL,
}
_TYPES = {"float": "float32", "double": "float64", "string": "str"}

if any(metadata.distributions(name="onnxruntime_tidl")):
    _providers = onnxruntime.get_available_providers()
    if "TIDLExecutionProvider" not in _providers:
        raise SystemExit(
            f"error: the wheel lists no TIDLExecutionProvider, only {', '.join(_providers)}. "
            "Build it from TI's fork."
        )


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]] | str:
    sessions = {way: _session(model, level) for way, level in LEVELS.items()}
    try:
        return {way: _run(session, inputs) for way, session in sessions.items()}
    except Exception as error:  # ONNX Runtime's errors have no common class
        if inputs is None:
            return str(error)
        raise


def _session(model: str, level: Any) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.intra_op_num_threads = 2
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def _run(session: Any, inputs: list[Any] | None) -> list[Any]:
    wanted = session.get_inputs()
    arrays = map(_zeros, wanted) if inputs is None else inputs
    feed = {
        each.name: np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
        for each, array in zip(wanted, arrays)
    }
    return [_plain(output) for output in session.run(None, feed)]


def _zeros(wanted: Any) -> Any:
    kind = re.sub(r"^tensor\((\w+)\)$", r"\1", wanted.type)
    fill = np.ones if "int" in kind else np.zeros  # dividing integers by zero would kill the process
    return fill([n if isinstance(n, int) else 1 for n in wanted.shape], _TYPES.get(kind, kind))


def _plain(output: Any) -> Any:
    """An array that can be saved. Sequences and maps become their text."""
    array = output if isinstance(output, np.ndarray) else np.array(repr(output))
    return np.char.encode(array.astype(str), "utf-8") if array.dtype.kind in "OU" else array
