"""Runs on the target. Gives a model's outputs from each CPU backend."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pyarmnn as ann

BUNDLED = Path(ann.__file__).with_name("lib").exists()

_options = ann.CreationOptions()
# Debian's backends are plug-ins, in a folder that is at another path here.
for _folder in os.environ["LD_LIBRARY_PATH"].split(":"):
    for _plugin in Path(_folder).glob("armnn*/*_backend.so"):
        _options.m_DynamicBackendsPath = str(_plugin.parent)
RUNTIME = ann.IRuntime(_options)
BACKENDS = {str(each) for each in RUNTIME.GetDeviceSpec().GetSupportedBackends()} & {"CpuAcc", "CpuRef"}

if BUNDLED:
    ann.IDeserializer(), ann.IOnnxParser(), ann.ITfLiteParser()  # each raises if it did not load


def infer(model: str, inputs: list[Any] | None) -> dict[str, list[Any]]:
    ways, problem = {}, "it has no CPU backend"
    for names in (["CpuAcc"], ["CpuAcc", "CpuRef"], ["CpuRef"]):
        if not BACKENDS.issuperset(names) or (ways and names[1:]):
            continue
        network, ins, outs = _parse(model)
        backends, options = [ann.BackendId(each) for each in names], ann.OptimizerOptions()
        try:
            loaded, _ = RUNTIME.LoadNetwork(
                ann.Optimize(network, backends, RUNTIME.GetDeviceSpec(), options)[0]
            )
        except RuntimeError as error:
            problem = str(error)
            continue
        arrays = inputs or [np.zeros_like(ann.Tensor(info).get_memory_area()) for _, info in ins]
        outputs = ann.make_output_tensors(outs)
        RUNTIME.EnqueueWorkload(loaded, ann.make_input_tensors(ins, arrays), outputs)
        ways[" with ".join(names)] = ann.workload_tensors_to_ndarray(outputs)
    return ways or _refuse(model, problem)


def _refuse(model: str, problem: object) -> NoReturn:
    if BUNDLED:
        advice = "Leave it out of --model. A TFLite model may still run through the delegate."
        raise SystemExit(f"error: Arm NN cannot run {Path(model).name}: {problem}. {advice}")
    raise NotImplementedError(f"this Arm NN cannot run it: {problem}")


def _parse(model: str) -> tuple[Any, list[Any], list[Any]]:
    """The network, and the bindings of its inputs and outputs."""
    data = Path(model).read_bytes()
    is_tflite = data[4:8] == b"TFL3"
    try:
        parser = ann.ITfLiteParser() if is_tflite else ann.IOnnxParser()
        network = parser.CreateNetworkFromBinaryFile(model)
    except RuntimeError as error:
        _refuse(model, error)
    if is_tflite:
        graph, ins, outs = [0], parser.GetSubgraphInputTensorNames(0), parser.GetSubgraphOutputTensorNames(0)
    else:
        graph, (ins, outs) = [], _onnx_names(data)
    return (
        network,
        [parser.GetNetworkInputBindingInfo(*graph, name) for name in ins],
        [parser.GetNetworkOutputBindingInfo(*graph, name) for name in outs],
    )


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
