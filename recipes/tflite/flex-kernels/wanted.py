"""Decide which of TensorFlow's kernels a build keeps."""

import json
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

# For each operator, the types that each use of it gives its attributes. An attribute left out takes any.
Wanted = dict[str, list[dict[str, set[str]]]]

# The delegate wraps a subgraph in a function of these, for operators that call one.
_FOR_FUNCTIONS = ("_Arg", "_Retval", "Const", "Identity", "NoOp", "TfLiteSubgraphExecute")
_CONSTRAINT = re.compile(r'TypeConstraint<\s*(?:\w*::)*(\w+?)(?:_t)?\s*>\(\s*"(\w+)"')
_SPELLINGS = {"int": "int32", "tstring": "string", "ResourceHandle": "resource", "Variant": "variant"}
_TYPE = re.compile(r"q?u?int\d+|complex\d+|half|bfloat16|float|double|bool|string|resource|variant")
# No TFLite tensor has these types.
_HAS_BFLOAT16 = "kTfLiteBFloat16" in Path("tensorflow/lite/delegates/flex/util.cc").read_text("latin-1")
_NO_TENSOR = "float[48]" if _HAS_BFLOAT16 else "bfloat16|float8"
_UNREACHABLE = re.compile(rf"Device\([^)]*(GPU|TPU)|TypeConstraint<[^>]*({_NO_TENSOR})")


def everything(names: list[str]) -> Wanted:
    return {name: [{}] for name in (*names, *_FOR_FUNCTIONS)}


def of_models(kept: list[dict[str, Any]]) -> Wanted:
    enum = re.findall(r"DT_(\w+) = (\d+);", Path("tensorflow/core/framework/types.proto").read_text())
    names = {int(number): name.lower() for name, number in enum}
    wanted: Wanted = defaultdict(list)
    calls = False
    for each in kept:
        if each["kind"] == "flex":
            details = json.loads(each["details"])
            types = details["types"].items()
            wanted[each["name"]].append({key: {names.get(n, "") for n in found} for key, found in types})
            calls |= details["calls"]
    return wanted | everything([]) if calls else wanted


def keeps(wanted: Wanted, name: str, builder: str) -> bool:
    """`builder` is the text of a registration. A type that cannot be read from it drops nothing."""
    spelled = ((_SPELLINGS.get(type, type), attribute) for type, attribute in _CONSTRAINT.findall(builder))
    limits = [(type, attribute) for type, attribute in spelled if _TYPE.fullmatch(type)]
    return not _UNREACHABLE.search(builder) and any(
        all(type in use.get(attribute, {type}) for type, attribute in limits) for use in wanted.get(name, [])
    )
