"""Print as JSON what ai_edge_litert offers: its interpreter's names, its operators' versions, its types."""

import inspect
import itertools
import json

import flatbuffers
from ai_edge_litert import interpreter
from ai_edge_litert import schema_py_generated as schema


def names(owner, prefix=""):
    for name, value in vars(owner).items():
        if name.startswith("_") and name != "__init__":
            continue
        if inspect.isfunction(value):
            yield f"{prefix}{name}{inspect.signature(value)}"
        elif inspect.isclass(value) and value.__module__ == interpreter.__name__:
            yield from names(value, f"{name}.")
        elif not inspect.ismodule(value):
            yield f"{prefix}{name}"


def has(code, version):
    """The interpreter looks up every operator that a model lists, used or not."""
    listed = schema.OperatorCodeT(min(code, 127), None, version, code)
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    model, builder = schema.ModelT(3, [listed], [graph], buffers=[schema.BufferT()]), flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    try:
        interpreter.Interpreter(model_content=bytes(builder.Output()))
    except ValueError:
        return False
    return True


def operators():
    for (name, code), version in itertools.product(vars(schema.BuiltinOperator).items(), range(1, 17)):
        if name.isupper() and has(code, version):
            yield f"{name} {version}"


types = [f"type {name}" for name in vars(schema.TensorType) if name.isupper()]
print(json.dumps([*names(interpreter), *operators(), *types]))
