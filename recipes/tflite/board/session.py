"""Runs on the board. Loads a model into TFLite or LiteRT, for `check --run` and `bench`."""

# ruff: noqa: B905 (the board may have Python 3.7)
from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np


def import_runtime(modules: list[str]) -> Any:
    return import_module(
        ("tflite_runtime" if "tflite_runtime" in modules else "ai_edge_litert") + ".interpreter"
    )


class Session:
    def __init__(self, lite: Any, request: dict[str, Any], inputs: list[Any] | None) -> None:
        backend, options = request["backend"], {"num_threads": request["threads"]}
        if backend == "builtin":
            options["experimental_op_resolver_type"] = lite.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        elif backend != "xnnpack":
            options["experimental_delegates"] = [lite.load_delegate(request["library"], request["options"])]
        self._backend, self._interpreter = backend, lite.Interpreter(request["model"], **options)
        # Now, since XNNPACK takes what a delegate has left only when the tensors are allocated.
        self._before = self._interpreter._get_ops_details() if "experimental_delegates" in options else None
        wanted = self._interpreter.get_input_details()
        arrays = inputs or [np.zeros(each["shape"], each["dtype"]) for each in wanted]
        self._feed = [(each["index"], array) for each, array in zip(wanted, arrays)]
        for each, array in zip(wanted, arrays):
            if tuple(each["shape"]) != array.shape:
                self._interpreter.resize_tensor_input(each["index"], array.shape)
        self._interpreter.allocate_tensors()
        self._outputs = [each["index"] for each in self._interpreter.get_output_details()]

    def run(self) -> list[Any]:
        for index, array in self._feed:
            self._interpreter.set_tensor(index, array)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]

    def fallback(self) -> str | None:
        if self._before is None:
            return None
        # The list keeps the operators that a delegate replaced, and has the delegates' nodes after them.
        makers = {int(index): node for node in self._before for index in node["outputs"]}
        flex = {int(index): node for node in self._before if _is_flex(node) for index in node["outputs"]}
        makers.update(flex)  # the flex delegate is the CPU too
        running, wanted = {}, list(self._outputs)
        while wanted:
            node = makers.get(int(wanted.pop()))
            if node and node["index"] not in running:
                running[node["index"]] = node["op_name"]
                wanted += list(node["inputs"])
        left = [name for name in running.values() if name != "DELEGATE"]
        if len(left) == len(running):
            return f"{self._backend} took no operator, so all ran on the CPU"
        return (
            f"Left to the CPU: {', '.join(f'{n} x{left.count(n)}' for n in sorted(set(left)))}"
            if left
            else None
        )


def _is_flex(node: dict[str, Any]) -> bool:
    return node["op_name"].startswith("Flex")
