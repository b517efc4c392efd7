"""Runs a model with TFLite or LiteRT on the target, for the proof, `check --run` and `bench`."""

from __future__ import annotations

import sys
from collections import Counter
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_UNRESOLVED = "unresolved custom op"
LACKING = ("not supported by this interpreter", "didn't find op", _UNRESOLVED)
# A board may have the other package too. The wheel under test comes first on the path.
_NAMES = ("tflite_runtime", "ai_edge_litert", "tensorflow.lite.python")
_PACKAGES = [name for at in sys.path for name in _NAMES if Path(at, *name.split(".")).is_dir()]
lite = import_module(f"{(_PACKAGES or _NAMES)[0]}.interpreter")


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
        self._signature = request.get("signature")
        self._graph, wanted, outputs = self._details()
        arrays = inputs or [np.zeros(each["shape"], each["dtype"]) for each in wanted]
        self._feed = [(each["index"], array) for each, array in zip(wanted, arrays)]
        self._outputs = [each["index"] for each in outputs]
        # The public SignatureRunner would resize and allocate in every timed run.
        self._wrapper = self._interpreter._interpreter
        for each, array in zip(wanted, arrays):
            if tuple(each["shape"]) != array.shape:
                self._wrapper.ResizeInputTensor(each["index"], np.int32(array.shape), False, *self._graph)
        self._wrapper.AllocateTensors(*self._graph)

    def _details(self) -> tuple[list[int], list[Any], list[Any]]:
        """The graph's number, its inputs and its outputs. A signature's go by their names.

        The first graph has no number, since older wheels, such as 2.5, take none.
        """
        if self._signature is None:
            return [], self._interpreter.get_input_details(), self._interpreter.get_output_details()
        runner = self._interpreter.get_signature_runner(self._signature)
        inputs, outputs = (
            [side[name] for name in sorted(side)]
            for side in (runner.get_input_details(), runner.get_output_details())
        )
        return [runner._subgraph_index], inputs, outputs

    def run(self) -> list[Any]:
        for index, array in self._feed:
            self._wrapper.SetTensor(index, array, *self._graph)
        self._wrapper.Invoke(*self._graph)
        try:
            return [self._wrapper.GetTensor(index, *self._graph) for index in self._outputs]
        except ValueError:  # it refuses an empty one; asking for the shapes first would slow every run
            return [
                self._wrapper.GetTensor(each["index"], *self._graph)
                if all(each["shape"])
                else np.zeros(each["shape"], each["dtype"])
                for each in self._details()[2]
            ]

    def delegated(self) -> int:
        return sum(node["op_name"] == "DELEGATE" for node in self._interpreter._get_ops_details())

    def fallback(self) -> str | None:
        if self._backend == "builtin" or self._graph:  # only the first graph's operators can be listed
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


def infer(model: str, inputs: list[Any] | None, signature: str | None = None) -> dict[str, list[Any]] | str:
    """The outputs from each set of kernels in the wheel."""
    request, ways = {"model": model, "signature": signature}, {}
    # A model that is meant to be resized may not even allocate as it is.
    wanted = lite.Interpreter(model).get_input_details()
    excusable = inputs is None and (signature or any(-1 in each["shape_signature"] for each in wanted))
    try:
        default = Session({**request, "backend": "xnnpack", "threads": 2}, inputs)
        plain = _without_xnnpack(request, inputs)
        excusable = inputs is None
        if signature or default.delegated() > (plain.delegated() if plain else 0):
            ways["XNNPACK"] = default.run()
        if plain:
            ways["built-in kernels"] = plain.run()
        return ways
    except RuntimeError as error:
        if excusable:
            return str(error)
        raise


def _without_xnnpack(request: dict[str, Any], inputs: list[Any] | None) -> Session | None:
    """None for a model with MediaPipe's operators, which are XNNPACK's alone."""
    try:
        return Session({**request, "backend": "builtin", "threads": 1}, inputs)
    except RuntimeError as error:
        if _UNRESOLVED not in str(error):
            raise
        return None
