"""Runs a model with Arm NN on the target, for the proof, `check --run` and `bench`."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarmnn as ann

BUNDLED = Path(ann.__file__).with_name("lib").exists()


@functools.lru_cache(maxsize=None)
def _runtime() -> Any:
    options = ann.CreationOptions()
    if not BUNDLED:
        # Debian's backends are plug-ins, in a folder that is at another path under QEMU.
        for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":"):
            for plugin in Path(folder).glob("armnn*/*_backend.so"):
                options.m_DynamicBackendsPath = str(plugin.parent)
    return ann.IRuntime(options)


def _backends() -> set[str]:
    return {str(each) for each in _runtime().GetDeviceSpec().GetSupportedBackends()}


class Network:
    """A parsed model, which runs once it is loaded onto some backends."""

    def __init__(self, model: str, inputs: list[Any] | None) -> None:
        with Path(model).open("rb") as file:
            is_tflite = file.read(8)[4:] == b"TFL3"
        parser = ann.ITfLiteParser() if is_tflite else ann.IOnnxParser()
        self._parsed = parser.CreateNetworkFromBinaryFile(model)
        if is_tflite:
            graph, names = (
                [0],
                (parser.GetSubgraphInputTensorNames(0), parser.GetSubgraphOutputTensorNames(0)),
            )
        else:
            graph, names = [], _onnx_names(Path(model).read_bytes())
        ins = [parser.GetNetworkInputBindingInfo(*graph, name) for name in names[0]]
        outs = [parser.GetNetworkOutputBindingInfo(*graph, name) for name in names[1]]
        arrays = inputs or [np.zeros_like(ann.Tensor(info).get_memory_area()) for _, info in ins]
        self._inputs, self._outputs = ann.make_input_tensors(ins, arrays), ann.make_output_tensors(outs)

    def load(self, names: list[str], options: Any) -> None:
        backends = [ann.BackendId(name) for name in names]
        optimised = ann.Optimize(self._parsed, backends, _runtime().GetDeviceSpec(), options)[0]
        self._loaded = _runtime().LoadNetwork(optimised)[0]

    def run(self) -> list[Any]:
        _runtime().EnqueueWorkload(self._loaded, self._inputs, self._outputs)
        return ann.workload_tensors_to_ndarray(self._outputs)


class Session(Network):
    """Arm NN does not say where it put each layer, so the backends are offered one more at a time."""

    def __init__(self, request: dict[str, Any], inputs: list[Any] | None) -> None:
        wanted, present = request["backend"], _backends()
        super().__init__(request["model"], inputs)
        order = [each for each in dict.fromkeys([wanted, "CpuAcc", "CpuRef"]) if each in present]
        options = ann.OptimizerOptions()
        options.m_ModelOptions = _backend_options(request)
        self._fallback = None if wanted in present else f"{wanted} is not available, so {order[0]} ran it"
        for count in range(1, len(order)):
            try:
                self.load(order[:count], options)
                return
            except RuntimeError:
                self._fallback = (
                    self._fallback or f"some layers ran on the CPU, with {' or '.join(order[1:])}"
                )
        self.load(order, options)

    def fallback(self) -> str | None:
        return self._fallback


def _backend_options(request: dict[str, Any]) -> list[Any]:
    own = ann.BackendOptions(ann.BackendId(request["backend"]))
    for name, text in request["options"].items():
        value = int(text) if text.isdigit() else {"true": True, "false": False}.get(text.lower(), text)
        own.AddOption(ann.BackendOption(name, value))
    cpu = ann.BackendOptions(ann.BackendId("CpuAcc"))
    cpu.AddOption(ann.BackendOption("NumberOfThreads", request["threads"]))
    # Even an empty group crashes a backend that takes no options, such as CpuRef.
    return [own, cpu] if request["options"] else [cpu]


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]]:
    """The outputs from each CPU backend."""
    if BUNDLED:
        ann.IDeserializer(), ann.IOnnxParser(), ann.ITfLiteParser()  # each raises if it did not load
    ways, problem = {}, "it has no CPU backend"
    for names in (["CpuAcc"], ["CpuAcc", "CpuRef"], ["CpuRef"]):
        if not _backends().issuperset(names) or (ways and names[1:]):
            continue
        try:
            network = Network(model, inputs)
        except RuntimeError as error:
            _refuse(model, error)
        try:
            network.load(names, ann.OptimizerOptions())
        except RuntimeError as error:
            problem = str(error)
            continue
        ways[" with ".join(names)] = network.run()
    return ways or _refuse(model, problem)


def _refuse(model: str, problem: object) -> NoReturn:
    if BUNDLED:
        advice = "Leave it out of --model. A TFLite model may still run through the delegate."
        raise SystemExit(f"error: Arm NN cannot run {Path(model).name}: {problem}. {advice}")
    raise NotImplementedError(f"this Arm NN cannot run it: {problem}")


def _onnx_names(model: bytes) -> tuple[list[str], list[str]]:
    """The ONNX parser cannot list them, and the target has no protobuf package. Numbers are onnx.proto's."""
    graph = next(_fields(model, 7))
    constants, ins, outs = (
        [next(_fields(each, name)).decode() for each in _fields(graph, number)]
        for number, name in ((5, 8), (11, 1), (12, 1))
    )
    return [name for name in ins if name not in constants], outs


def _fields(message: bytes, number: int) -> Iterator[bytes]:
    place = 0

    def varint() -> int:
        nonlocal place
        place += 1
        return message[place - 1] if message[place - 1] < 128 else message[place - 1] - 128 + 128 * varint()

    while place < len(message):
        field, kind = divmod(varint(), 8)
        size = {1: 8, 5: 4}.get(kind) or varint() * (kind == 2)
        place += size
        if field == number:
            yield message[place - size : place]
