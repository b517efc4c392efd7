"""Runs on the target. Gives a model's outputs from each set of kernels in the wheel."""

from __future__ import annotations

from typing import Any

from tflite_runtime.interpreter import Interpreter, OpResolverType


def infer(model: str, inputs: list[Any]) -> dict[str, list[Any]]:
    default = Interpreter(model, num_threads=2)
    plain = Interpreter(model, experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES)
    outputs = {"XNNPACK": _run(default, inputs), "built-in kernels": _run(plain, inputs)}
    if not any(operator["op_name"] == "DELEGATE" for operator in default._get_ops_details()):
        raise RuntimeError("XNNPACK took no part of the model")
    return outputs


def _run(interpreter: Any, inputs: list[Any]) -> list[Any]:
    interpreter.allocate_tensors()
    for details, value in zip(interpreter.get_input_details(), inputs):
        interpreter.set_tensor(details["index"], value)
    interpreter.invoke()
    return [interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()]
