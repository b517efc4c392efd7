"""The wording that the terminal's report and the page share."""

from rich.filesize import decimal

from wheelforge._util.printing import counted
from wheelforge.models import Tensor
from wheelforge.runtimes.inspection import Inspection, QuantizedTensors


def foreign(found: Inspection) -> str:
    names = ", ".join(found.foreign)
    return f"The build runs it only with a kernel for {names}, as from a vendor's delegate or your own code."


def headline(found: Inspection) -> str:
    operators = counted(sum(each.count for each in found.operators), "operator")
    return f"{found.recipe} model, {decimal(found.bytes)}, {operators} in {counted(found.graphs, 'graph')}"


def shape(tensor: Tensor) -> str:
    resizable = set(tensor.resizable)
    return f"[{', '.join('?' if axis in resizable else str(n) for axis, n in enumerate(tensor.shape))}]"


def quantization(tensor: Tensor) -> str:
    used = tensor.quantization
    if not used:
        return tensor.scheme
    first = f"scale {used.scale:.6g}, zero point {used.zero_point}"
    return first if used.channels == 1 else f"{used.channels} channels, the first with {first}"


def quantized_tensors(group: QuantizedTensors) -> str:
    role = "constant" if group.constant else "activation"
    return f"{counted(group.count, f'{group.type} {role}')}, {group.scheme}"
