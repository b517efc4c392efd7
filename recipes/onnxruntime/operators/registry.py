"""The two files in which ONNX Runtime lists its CPU kernels."""

import functools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

FILES = (
    "onnxruntime/core/providers/cpu/cpu_execution_provider.cc",
    "onnxruntime/contrib_ops/cpu/cpu_contrib_kernels.cc",
)
ENTRY = re.compile(r"BuildKernelCreateInfo<\s*ONNX_OPERATOR_(\w*)KERNEL_CLASS_NAME\s*\(([^)]*)\)\s*>")
_DOMAINS = {
    "kOnnxDomain": "ai.onnx",
    "kMLDomain": "ai.onnx.ml",
    "kMSDomain": "com.microsoft",
    "kMSNchwcDomain": "com.microsoft.nchwc",
    "kMSInternalNHWCDomain": "com.ms.internal.nhwc",
}


@dataclass(frozen=True)
class Kernel:
    domain: str
    name: str
    versions: range  # of the operator's definition, which is older than most opsets that have it

    @classmethod
    def of(cls, entry: re.Match[str]) -> Self:
        _, domain, first, *rest = (word.strip() for word in entry[2].split(","))
        last = rest[0] if "VERSIONED" in entry[1] else first
        return cls(_DOMAINS.get(domain, domain), rest[-1], range(int(first), int(last) + 1))


@functools.cache
def kernels(source: Path) -> set[Kernel]:
    texts = [(source / name).read_text(encoding="utf-8") for name in FILES]
    return {Kernel.of(entry) for text in texts for entry in ENTRY.finditer(text)}
