"""The report of `inspect`, as text for people."""

from collections.abc import Sequence

from wheelforge import Inspection
from wheelforge._util.printing import printable
from wheelforge.models import Tensor
from wheelforge.runtimes.inspection import text

_MAX_PADDING = 48  # one long name must not push all other rows off the screen


def inspection(found: Inspection) -> str:
    lines = [f"{found.model}: {text.headline(found)}"]
    if found.data_files:
        lines += _section("Data files, which must stay beside it", [[str(each)] for each in found.data_files])
    lines += _section("Inputs", [_tensor(each) for each in found.inputs])
    lines += _section("Outputs", [_tensor(each) for each in found.outputs])
    for signature in found.signatures:
        rows = [["in", *_tensor(each)] for each in signature.inputs]
        rows += [["out", *_tensor(each)] for each in signature.outputs]
        lines += _section(f"Signature {signature.name}, in graph {signature.graph}", rows)
    lines += _section("Quantization", [[text.quantized_tensors(each)] for each in found.quantization])
    others = {use.kind for use in found.operators} - {"built-in", "custom"}
    for kind in ("built-in", *sorted(others), "custom"):
        rows = [
            [use.name, f"x{use.count}", f"version {', '.join(map(str, use.versions))}"]
            for use in found.operators
            if use.kind == kind
        ]
        lines += _section(f"{kind.capitalize()} operators", rows)
    if found.foreign:
        lines.append(text.foreign(found))
    if found.problems:
        lines += _section("It will not load", [[each] for each in found.problems])
    if found.command:
        lines += ["", "Build for it:", f"  {found.command}"]
    if found.trimmed_command:
        lines += ["Or smaller, with only what it needs:", f"  {found.trimmed_command}"]
    return "\n".join(map(printable, lines))


def _tensor(tensor: Tensor) -> list[str]:
    return [tensor.name, tensor.type, text.shape(tensor), text.quantization(tensor)]


def _section(title: str, rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [min(max(map(len, column)), _MAX_PADDING) for column in zip(*rows, strict=True)]
    table = ["  " + "  ".join(map(str.ljust, row, widths)).rstrip(" ") for row in rows]
    return ["", f"{title}:" if rows else f"{title}: none", *table]
