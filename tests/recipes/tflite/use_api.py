"""use_api.py MODEL: use the Python API as programs do, and print what it answers as JSON."""

import json
import sys
from pathlib import Path

import flatbuffers
import numpy as np
from ai_edge_litert.interpreter import Interpreter, load_delegate


def string_model():
    """A model without operators, whose output is its input: two strings. The slots are schema.fbs's."""
    builder = flatbuffers.Builder()

    def table(*offsets, tensor_type=None):
        builder.StartObject(5)
        for slot, offset in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        if tensor_type:
            builder.PrependInt8Slot(1, tensor_type, 0)
        return builder.EndObject()

    def tables(*items):
        builder.StartVector(4, len(items), 4)
        for item in items:
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()

    shape, first = (builder.CreateNumpyVector(np.array([n], np.int32)) for n in (2, 0))
    graph = table((0, tables(table((0, shape), tensor_type=5))), (1, first), (2, first), (3, tables()))
    codes, graphs, buffers = tables(), tables(graph), tables(table())
    builder.StartObject(5)
    builder.PrependUint32Slot(0, 3, 0)  # the schema's version
    for slot, offset in (1, codes), (2, graphs), (4, buffers):
        builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
    builder.Finish(builder.EndObject(), b"TFL3")
    return bytes(builder.Output())


def strings():
    interpreter = Interpreter(model_content=string_model())
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, np.array([b"wheel", "förge".encode()]))
    interpreter.invoke()
    return [item.decode() for item in interpreter.get_tensor(0)]


def error_of(action):
    try:
        action()
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    raise AssertionError("no error")


content = Path(sys.argv[1]).read_bytes()
images = np.random.RandomState(0).uniform(-1, 1, (3, 24, 24, 3)).astype(np.float32)

signed = Interpreter(model_content=content)
signatures = signed.get_signature_list()
(name,) = signatures["serving_default"]["inputs"]
(by_signature,) = signed.get_signature_runner()(**{name: images}).values()

plain = Interpreter(sys.argv[1])
(source,), (result,) = plain.get_input_details(), plain.get_output_details()
too_early = error_of(plain.invoke)
plain.resize_tensor_input(source["index"], images.shape)
plain.allocate_tensors()
plain.tensor(source["index"])()[:] = images
plain.invoke()

answers = {
    "numbers": [by_signature, plain.get_tensor(result["index"])],
    "signatures": signatures,
    "details": repr([source, result]),
    "strings": strings(),
    "errors": [
        too_early,
        error_of(lambda: Interpreter("missing.tflite")),
        error_of(lambda: Interpreter(model_content=b"this is not a model")),
        error_of(lambda: Interpreter(model_content=content[:4])),
        error_of(lambda: plain.set_tensor(source["index"], images[:1])),
        error_of(lambda: plain.set_tensor(source["index"], images.astype(np.float64))),
        error_of(lambda: plain.get_tensor(9999)),
        error_of(lambda: signed.get_signature_runner("missing")),
        error_of(lambda: load_delegate("libmissing.so")),
    ],
}
print(json.dumps(answers, default=np.ndarray.tolist))
