"""Runs a model with ONNX Runtime on the target, for the proof, `check --run` and `bench`."""

from __future__ import annotations

import json
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime as ort

CPU = "CPUExecutionProvider"
LACKING = ("NOT_IMPLEMENTED", "is not a registered function/op")
_TYPES = {"float": "float32", "double": "float64", "string": "str"}


class Session:
    def __init__(self, request: dict[str, Any], inputs: list[Any] | None, *, optimise: bool = True) -> None:
        self._provider, self._inputs, self._feed = request["backend"], inputs, None
        options, providers = ort.SessionOptions(), {CPU: {}}
        options.intra_op_num_threads = request["threads"]
        if request.get("official"):  # or 8-bit sums saturate on a PC without VNNI
            options.add_session_config_entry("session.x64quantprecision", "1")
        if not optimise:
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        if self._provider != CPU and self._provider in ort.get_available_providers():
            options.enable_profiling = True  # only a profile says where each node ran; it ends after one run
            providers = {self._provider: request["options"], **providers}
        self._session = ort.InferenceSession(
            request["model"], options, providers=list(providers), provider_options=list(providers.values())
        )

    def run(self) -> list[Any]:
        if self._feed is None:  # not before, since a model that takes no blank inputs has still loaded
            wanted = self._session.get_inputs()
            self._feed = {
                each.name: np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
                for each, array in zip(wanted, self._inputs or map(_blank, wanted))
            }
        return self._session.run(None, self._feed)

    def fallback(self) -> str | None:
        if self._provider == CPU:
            return None
        if self._provider not in self._session.get_providers():
            return f"{self._provider} is not in this wheel, or did not start, so all ran on the CPU"
        events = json.loads(Path(self._session.end_profiling()).read_bytes())
        nodes = [event["args"] for event in events if "provider" in event.get("args", {})]
        left = Counter(node["op_name"] for node in nodes if node["provider"] == CPU)
        if sum(left.values()) == len(nodes):
            return f"{self._provider} took no operator, so all ran on the CPU"
        return f"Left to the CPU: {', '.join(f'{n} x{left[n]}' for n in sorted(left))}" if left else None


def _blank(wanted: Any) -> Any:
    kind = wanted.type[len("tensor(") : -1] if wanted.type.startswith("tensor(") else wanted.type
    fill = np.ones if "int" in kind else np.zeros  # dividing integers by zero would kill the process
    return fill([n if isinstance(n, int) else 1 for n in wanted.shape], _TYPES.get(kind, kind))


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]] | str:
    """The outputs with and without graph optimisation."""
    _require_vendors_provider()
    request = {"model": model, "backend": CPU, "threads": 2}
    optimised, as_written = Session(request, inputs), Session(request, inputs, optimise=False)
    try:
        return {"optimised graph": optimised.run(), "graph as written": as_written.run()}
    except Exception as error:  # ONNX Runtime's errors have no common class
        if inputs is None:
            return str(error)
        raise


def _require_vendors_provider() -> None:
    from importlib import metadata  # a board's Python 3.7 lacks it

    providers = ort.get_available_providers()
    if any(metadata.distributions(name="onnxruntime_tidl")) and "TIDLExecutionProvider" not in providers:
        raise SystemExit(
            f"error: the wheel lists no TIDLExecutionProvider, only {', '.join(providers)}. "
            "Build it from TI's fork."
        )
