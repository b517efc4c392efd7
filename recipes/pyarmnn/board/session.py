"""Runs on the board. Loads a model into Arm NN, for `check --run` and `bench`."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np


def import_runtime(modules: list[str]) -> Any:
    return import_module("pyarmnn")


class Session:
    def __init__(self, ann: Any, request: dict[str, Any], inputs: list[Any] | None) -> None:
        self._ann, self._runtime = ann, ann.IRuntime(ann.CreationOptions())
        parser, graph = (
            (ann.ITfLiteParser(), [0]) if request["format"] == ".tflite" else (ann.IOnnxParser(), [])
        )
        network = parser.CreateNetworkFromBinaryFile(request["model"])
        self._network = self._runtime.LoadNetwork(self._optimise(network, request))[0]
        ins = [parser.GetNetworkInputBindingInfo(*graph, name) for name in request["input_names"]]
        outs = [parser.GetNetworkOutputBindingInfo(*graph, name) for name in request["output_names"]]
        arrays = inputs or [np.zeros_like(ann.Tensor(info).get_memory_area()) for _, info in ins]
        self._inputs, self._outputs = ann.make_input_tensors(ins, arrays), ann.make_output_tensors(outs)

    def _optimise(self, network: Any, request: dict[str, Any]) -> Any:
        """Arm NN does not say where it put each layer, so the backends are offered one more at a time."""
        ann, wanted, device = self._ann, request["backend"], self._runtime.GetDeviceSpec()
        present = {str(each) for each in device.GetSupportedBackends()}
        order = [each for each in dict.fromkeys([wanted, "CpuAcc", "CpuRef"]) if each in present]
        options = ann.OptimizerOptions()
        options.m_ModelOptions = self._backend_options(request)
        self._fallback = None if wanted in present else f"{wanted} is not available, so {order[0]} ran it"
        for count in range(1, len(order)):
            try:
                return ann.Optimize(network, list(map(ann.BackendId, order[:count])), device, options)[0]
            except RuntimeError:
                self._fallback = (
                    self._fallback or f"some layers ran on the CPU, with {' or '.join(order[1:])}"
                )
        return ann.Optimize(network, list(map(ann.BackendId, order)), device, options)[0]

    def _backend_options(self, request: dict[str, Any]) -> list[Any]:
        ann = self._ann
        own = ann.BackendOptions(ann.BackendId(request["backend"]))
        for name, text in request["options"].items():
            value = int(text) if text.isdigit() else {"true": True, "false": False}.get(text.lower(), text)
            own.AddOption(ann.BackendOption(name, value))
        cpu = ann.BackendOptions(ann.BackendId("CpuAcc"))
        cpu.AddOption(ann.BackendOption("NumberOfThreads", request["threads"]))
        # Even an empty group crashes a backend that takes no options, such as CpuRef.
        return [own, cpu] if request["options"] else [cpu]

    def run(self) -> list[Any]:
        self._runtime.EnqueueWorkload(self._network, self._inputs, self._outputs)
        return self._ann.workload_tensors_to_ndarray(self._outputs)

    def fallback(self) -> str | None:
        return self._fallback
