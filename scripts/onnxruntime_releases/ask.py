"""Print, as JSON, the installed ONNX Runtime's operators, and the models here that turn ones into ones."""

import json
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime
from onnxruntime.capi import _pybind_state as state

NO_END = 2**31 - 1


def short(kind):
    kind = re.sub(r"\btensor\((\w+)\)", r"\1", kind)
    return re.sub(r"\bdouble\b", "float64", re.sub(r"\bfloat\b", "float32", kind))


def describe(schema, kernels):
    formal = [(f"i{n}", each) for n, each in enumerate(schema.inputs)]
    formal += [(f"o{n}", each) for n, each in enumerate(schema.outputs)]

    def places(name):
        """Where the runtime looks for this type: the first of these that a node has."""
        found = []
        for place, each in formal:
            if name in (each.typeStr, each.name):
                found.append(place)
                if each.option != each.option.Optional:
                    break
        return " ".join(found)

    def gives(output):
        if len(output.types) == 1:
            return short(next(iter(output.types)))
        return places(output.typeStr) if output.isHomogeneous else ""

    since, rules = schema.since_version, []
    for kernel in kernels:
        first, last = kernel.version_range
        if first == since or first < since <= last < NO_END:
            types = kernel.type_constraints
            rules.append({places(name): sorted(map(short, types[name])) for name in types if places(name)})
    found = {"since": since, "gives": list(map(gives, schema.outputs)), "kernels": merged(rules)}
    if schema.deprecated:
        found["deprecated"] = True
    if schema.domain == "com.microsoft":  # these change with no new version
        found |= {"inputs": schema.max_input, "attributes": " ".join(sorted(schema.attributes))}
    return found


def merged(rules):
    """Kernels that differ only in their first type become one."""
    groups = defaultdict(set)
    for rule in rules:
        (place, types), *rest = sorted(rule.items()) or [("", [])]
        groups[place, tuple((name, " ".join(each)) for name, each in rest)].update(types)
    return [{place: " ".join(sorted(groups[place, rest])), **dict(rest)} for place, rest in sorted(groups)]


def runs(file):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = str(file.with_suffix(".ort"))
    try:
        session = onnxruntime.InferenceSession(str(file), options, providers=["CPUExecutionProvider"])
        return (session.run(None, {"x": np.ones((1, 32), np.float32)})[0] == 1).all()
    except Exception:  # its errors have no common class
        return False


def all_operators():
    kernels, operators = defaultdict(list), defaultdict(list)
    for each in state.get_all_opkernel_def():
        if each.provider == "CPUExecutionProvider":
            kernels[each.domain, each.op_name].append(each)
    for each in state.get_all_operator_schema():
        if each.domain in ("", "ai.onnx.ml", "com.microsoft"):
            name = f"{each.domain}.{each.name}".lstrip(".")
            operators[name].append(describe(each, kernels[each.domain, each.name]))
    return operators


def main():
    onnxruntime.set_default_logger_severity(4)
    operators = all_operators() if hasattr(state, "get_all_opkernel_def") else {}  # since 1.16
    loaded = [file.stem for file in Path().glob("*.onnx") if runs(file)]
    print(json.dumps({"operators": operators, "loaded": loaded}))


if __name__ == "__main__":
    main()
