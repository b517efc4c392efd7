"""Runs on the target. Gives a model's outputs from each set of kernels in the wheel."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

import numpy as np

if find_spec("ai_edge_litert"):
    from ai_edge_litert.interpreter import Interpreter, OpResolverType
else:
    from tflite_runtime.interpreter import Interpreter, OpResolverType


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]] | str:
    default = Interpreter(model, num_threads=2)
    plain = Interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    # A model that is meant to be resized may not even allocate as it is.
    excusable = inputs is None and any(-1 in each["shape_signature"] for each in plain.get_input_details())
    try:
        _set_inputs(default, inputs)
        ways = {"built-in kernels": plain} if _has_every_kernel(plain, inputs) else {}
        excusable = inputs is None
        if _delegated(default) > _delegated(plain):
            ways = {"XNNPACK": default, **ways}
        return {way: _run(each) for way, each in ways.items()}
    except RuntimeError as error:
        if excusable:
            return str(error)
        raise


def _has_every_kernel(plain: Any, inputs: list[Any] | None) -> bool:
    """MediaPipe's operators are XNNPACK's alone."""
    try:
        _set_inputs(plain, inputs)
    except RuntimeError as error:
        if "unresolved custom op" not in str(error):
            raise
        return False
    return True


def _set_inputs(interpreter: Any, inputs: list[Any] | None) -> None:
    tensors = interpreter.get_input_details()
    if inputs is None:
        inputs = [np.zeros(each["shape"], each["dtype"]) for each in tensors]
    for details, value in zip(tensors, inputs):
        if tuple(details["shape"]) != value.shape:
            interpreter.resize_tensor_input(details["index"], value.shape)
    interpreter.allocate_tensors()
    for details, value in zip(tensors, inputs):
        interpreter.set_tensor(details["index"], value)


def _delegated(interpreter: Any) -> int:
    return sum(operator["op_name"] == "DELEGATE" for operator in interpreter._get_ops_details())


def _run(interpreter: Any) -> list[Any]:
    interpreter.invoke()
    outputs = [
        interpreter.get_tensor(each["index"])
        if all(each["shape"])
        else np.zeros(each["shape"], each["dtype"])
        for each in interpreter.get_output_details()  # get_tensor refuses an empty one
    ]
    return [output.astype(bytes) if output.dtype == object else output for output in outputs]
