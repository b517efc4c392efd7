"""Choose the Compute Library's files as its SCons build does, and write the ones that it generates.

Its own CMake project always builds SVE, and has neither 32-bit ARM nor OpenCL.
"""

import json
import re
import sys
from pathlib import Path
from typing import Any

# Arm NN has no workload that links these.
_UNUSED = re.compile(
    "AddMulAdd|Bitwise.+|BoundingBoxTransform|CropResize|GenerateProposals|MaxUnpool2d|PriorBox|Range|Reorg"
    "|RNN|ROI.+|Scatter|Select|YUVNormalize"
)
# All but float16, whose kernels need ARMv8.2.
_KINDS = ("common", "fp32", "integer", "qasymm8", "qasymm8_signed", "qsymm16", "nchw", "nhwc")
_COMMENT = re.compile(r'("(?:\\.|[^\\"\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def sources(lists: dict[str, Any], backend: str, bits: str) -> set[str]:
    files = set(lists[backend]["common"])
    if backend == "cpu":
        files |= {*lists["common"], *lists["scheduler"]["single"], *lists["scheduler"]["threads"]}
    for name, operator in lists[backend]["operators"].items():
        if not _UNUSED.fullmatch(name):
            files.update(operator["files"]["common"])
            for kind in (*_KINDS, f"estate{bits}"):
                files.update(operator["files"].get("neon", {}).get(kind, ()))
    # These serve its C API.
    return {file for file in files if not re.search(r"/(Cpu|Cl)(Context|Queue|Tensor)\.cpp", file)}


def embed_kernels(folder: Path, out: Path) -> None:
    """Each OpenCL file becomes a string literal, with its includes inside it."""
    by_name = {file.name: file for file in folder.rglob("*.h")}

    def text(file: Path) -> str:
        code = _COMMENT.sub(lambda match: match[1] or " ", file.read_text("utf-8"))
        return re.sub(r'#include "(?:.*/)?(.+)"', lambda match: text(by_name[match[1]]), code)

    for file in [*by_name.values(), *folder.rglob("*.cl")]:
        literal = out / f"{file.relative_to(folder)}embed"
        literal.parent.mkdir(parents=True, exist_ok=True)
        literal.write_text(f'R"kernel({text(file)})kernel"', "utf-8")


def main(tree: Path, out: Path, backend: str, bits: str) -> None:
    release = re.findall(r'^VERSION = "(.+)"', (tree / "SConscript").read_text("utf-8"), re.MULTILINE)[0]
    (out / "arm_compute_version.embed").write_text(f'"arm_compute_version={release}"')
    if backend == "gpu":
        embed_kernels(tree / "src/core/CL/cl_kernels", out / "cl_kernels")
    print(*sorted(sources(json.loads((tree / "filelist.json").read_bytes()), backend, bits)), sep=";", end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
