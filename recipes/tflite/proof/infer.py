"""Runs a model with TFLite or LiteRT on the target, for the proof, `check --run` and `bench`."""

from __future__ import annotations

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_UNRESOLVED = "unresolved custom op"
LACKING = ("not supported by this interpreter", _UNRESOLVED)
# A board may have the other package too. The wheel under test comes first on the path.
_PACKAGES = [n for at in sys.path for n in ("tflite_runtime", "ai_edge_litert") if Path(at, n).is_dir()]
lite = import_module(f"{_PACKAGES[0] if _PACKAGES else 'tflite_runtime'}.interpreter")


class Session:
    def __init__(self, request: dict[str, Any], inputs: list[Any] | None) -> None:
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
        try:
            return [self._interpreter.get_tensor(index) for index in self._outputs]
        except ValueError:  # it refuses an empty one; asking for the shapes first would slow every run
            return [
                self._interpreter.get_tensor(each["index"])
                if all(each["shape"])
                else np.zeros(each["shape"], each["dtype"])
                for each in self._interpreter.get_output_details()
            ]

    def delegated(self) -> int:
        return sum(node["op_name"] == "DELEGATE" for node in self._interpreter._get_ops_details())

    def fallback(self) -> str | None:
        if self._backend == "builtin":
            return None
        # The list keeps the operators that a delegate replaced, and has the delegates' nodes after them.
        nodes = self._before or self._interpreter._get_ops_details()
        flex = [node for node in nodes if node["op_name"].startswith("Flex")]  # its delegate is the CPU too
        makers = {int(index): node for node in nodes + flex for index in node["outputs"]}
        running, wanted = {}, list(self._outputs)
        while wanted:
            node = makers.get(int(wanted.pop()))
            if node and node["index"] not in running:
                running[node["index"]] = node["op_name"]
                wanted += list(node["inputs"])
        left = Counter(name for name in running.values() if name != "DELEGATE")
        place = "TFLite's own kernels" if self._backend == "xnnpack" else "the CPU"
        if "DELEGATE" not in running.values():
            return f"{self._backend} took no operator, so all ran on {place}"
        return f"Left to {place}: {', '.join(f'{n} x{left[n]}' for n in sorted(left))}" if left else None


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]] | str:
    """The outputs from each set of kernels in the wheel."""
    wanted = lite.Interpreter(model).get_input_details()
    # A model that is meant to be resized may not even allocate as it is.
    excusable = inputs is None and any(-1 in each["shape_signature"] for each in wanted)
    try:
        default = Session({"model": model, "backend": "xnnpack", "threads": 2}, inputs)
        plain = _without_xnnpack(model, inputs)
        excusable = inputs is None
        ways = {}
        if default.delegated() > (plain.delegated() if plain else 0):
            ways["XNNPACK"] = default.run()
        if plain:
            ways["built-in kernels"] = plain.run()
        return ways
    except RuntimeError as error:
        if excusable:
            return str(error)
        raise


def _without_xnnpack(model: str, inputs: list[Any] | None) -> Session | None:
    """None for a model with MediaPipe's operators, which are XNNPACK's alone."""
    try:
        return Session({"model": model, "backend": "builtin", "threads": 1}, inputs)
    except RuntimeError as error:
        if _UNRESOLVED not in str(error):
            raise
        return None
