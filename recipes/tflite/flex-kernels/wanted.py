"""Decide which of TensorFlow's kernels a build keeps."""

import re
import subprocess
from collections import defaultdict
from typing import Any

# For each operator, the types that each use of it gives its attributes. An attribute left out takes any.
Wanted = dict[str, list[dict[str, set[str]]]]

# The delegate wraps a subgraph in a function of these, for operators that call one.
_FOR_FUNCTIONS = ("_Arg", "_Retval", "Const", "Identity", "NoOp", "TfLiteSubgraphExecute")
_CONSTRAINT = re.compile(r'TypeConstraint<\s*(?:\w*::)*(\w+?)(?:_t)?\s*>\(\s*"(\w+)"')
_SPELLINGS = {"int": "int32", "tstring": "string", "ResourceHandle": "resource", "Variant": "variant"}
_TYPE = re.compile(r"q?u?int\d+|complex\d+|half|float|double|bool|string|resource|variant")
_UNREACHABLE = re.compile(r"Device\([^)]*(GPU|TPU)|TypeConstraint<[^>]*(bfloat16|float8)")


def everything(names: list[str]) -> Wanted:
    return {name: [{}] for name in (*names, *_FOR_FUNCTIONS)}


def of_models(kept: list[dict[str, Any]], protoc: str) -> Wanted:
    """Each flex operator of a model carries a NodeDef. Together they are read as one GraphDef."""
    nodes = [bytes.fromhex(each["details"]) for each in kept if each["kind"] == "flex"]
    graph = b"".join(
        b"\n" + bytes(len(node) >> bits & 127 | 128 for bits in (0, 7, 14, 21)) + b"\0" + node
        for node in nodes
    )
    command = [protoc, "-I.", "--decode=tensorflow.GraphDef", "tensorflow/core/framework/graph.proto"]
    text = subprocess.check_output(command, input=graph).decode()
    wanted: Wanted = defaultdict(list)
    for name, attributes in re.findall(r'(?ms)^  op: "(\w+)"$(.*?)^}', text):
        types = {
            key: {each.lower() for each in re.findall(r"(?m)^ +type: DT_(\w+)$", value)}
            for key, value in re.findall(r'(?ms)^    key: "(\w+)"$(.*?)^  }', attributes)
        }
        if (types := {key: found for key, found in types.items() if found}) not in wanted[name]:
            wanted[name].append(types)
    return wanted | everything([]) if re.search(r"(?m)^ +func {$", text) else wanted


def keeps(wanted: Wanted, name: str, builder: str) -> bool:
    """`builder` is the text of a registration. A type that cannot be read from it drops nothing."""
    spelled = ((_SPELLINGS.get(type, type), attribute) for type, attribute in _CONSTRAINT.findall(builder))
    limits = [(type, attribute) for type, attribute in spelled if _TYPE.fullmatch(type)]
    return not _UNREACHABLE.search(builder) and any(
        all(type in use.get(attribute, {type}) for type, attribute in limits) for use in wanted.get(name, [])
    )
