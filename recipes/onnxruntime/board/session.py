"""Runs on the board. Loads a model into ONNX Runtime, for `check --run` and `bench`."""

# ruff: noqa: B905 (the board may have Python 3.7)
from __future__ import annotations

import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

CPU = "CPUExecutionProvider"
_TYPES = {"float": "float32", "double": "float64", "string": "str"}


def import_runtime(modules: list[str]) -> Any:
    return import_module("onnxruntime")


class Session:
    def __init__(self, ort: Any, request: dict[str, Any], inputs: list[Any] | None) -> None:
        self._provider, options = request["backend"], ort.SessionOptions()
        options.intra_op_num_threads = request["threads"]
        chosen = self._provider != CPU and self._provider in ort.get_available_providers()
        options.enable_profiling = chosen  # only a profile says where each node ran; it ends after one run
        self._session = ort.InferenceSession(
            request["model"],
            options,
            providers=[self._provider] * chosen + [CPU],
            provider_options=[request["options"]] * chosen + [{}],
        )
        wanted = self._session.get_inputs()
        self._feed = {
            each.name: np.char.decode(array, "utf-8") if array.dtype.kind == "S" else array
            for each, array in zip(wanted, inputs or map(_blank, wanted))
        }

    def run(self) -> list[Any]:
        return self._session.run(None, self._feed)

    def fallback(self) -> str | None:
        if self._provider == CPU:
            return None
        if self._provider not in self._session.get_providers():
            return f"{self._provider} is not in this wheel, or did not start, so all ran on the CPU"
        events = json.loads(Path(self._session.end_profiling()).read_bytes())
        nodes = [event["args"] for event in events if "provider" in event.get("args", {})]
        left = [node["op_name"] for node in nodes if node["provider"] == CPU]
        if len(left) == len(nodes):
            return f"{self._provider} took no operator, so all ran on the CPU"
        return (
            f"Left to the CPU: {', '.join(f'{n} x{left.count(n)}' for n in sorted(set(left)))}"
            if left
            else None
        )


def _blank(wanted: Any) -> Any:
    """Integers are ones, since dividing by zero would kill the process."""
    kind = wanted.type[len("tensor(") : -1]
    shape = [length if isinstance(length, int) else 1 for length in wanted.shape]
    return np.full(shape, int("int" in kind), _TYPES.get(kind, kind))
