"""Choose the files to compile. Run in the source, as: choose.py INDEX FOLDER [KEPT_JSON]

Writes wrappers for them into FOLDER, their list into wrappers.txt, and what they include into included.txt.
"""

import json
import sys
import zlib
from pathlib import Path
from typing import Any

from check import allowlist
from support import with_helpers
from wanted import Wanted, everything, keeps, of_models

_BATCH = 7


def registrations(entry: dict[str, Any], wanted: Wanted) -> dict[str, bool]:
    """Whether each is kept, by the text that common_headers.h hashes."""
    kernels = {builder: keeps(wanted, name, builder) for builder, name in entry["kernels"].items()}
    return kernels | {name: name in wanted for name in entry["definitions"]}


def wrapper(file: str, entry: dict[str, Any], wanted: Wanted) -> str:
    dropped = (text for text, is_kept in registrations(entry, wanted).items() if not is_kept)
    hashes = ", ".join(str(zlib.crc32(text.replace(" ", "").encode())) for text in dropped)
    # This header takes any other x86 system for a desktop, and includes a part of XLA.
    lists = "tensorflow/core/kernels/list_kernels.h" in entry["includes"]
    return (
        "#define PLATFORM_CHROMIUMOS\n" * lists + f"#define WHEELFORGE_DROPPED {hashes}\n#include <{file}>\n"
    )


def batches(files: list[str]) -> list[list[str]]:
    """Binary operators share much of their code for broadcasting, so many of them compile faster together."""
    binary = [file for file in files if "/cwise_op_" in file and "(BinaryOp," in Path(file).read_text()]
    count = len(binary) // _BATCH
    shared = [binary[start::count] for start in range(count)]
    return shared + [[file] for file in files if not (shared and file in binary)]


def main(index_file: str, output: str, kept: str = "") -> None:
    index, folder = json.loads(Path(index_file).read_bytes()), Path(output)
    wanted = of_models(json.loads(Path(kept).read_bytes())) if kept else everything(allowlist(Path()))
    chosen = {file for file, entry in index.items() if any(registrations(entry, wanted).values())}
    chosen.add("tensorflow/core/framework/dataset.cc")  # part of the runtime, but with kernels in it
    if "SymbolicGradient" in wanted:
        chosen |= {
            file for file in index if file.startswith("tensorflow/core/ops/") and file.endswith("_grad.cc")
        }
    # The largest first, so that no core waits for one of them at the end.
    files = sorted(with_helpers(chosen, index), key=lambda file: (-len(index[file]["kernels"]), file))
    groups = batches(files)
    for group in groups:
        (folder / group[0]).parent.mkdir(parents=True, exist_ok=True)
        (folder / group[0]).write_text("".join(wrapper(file, index[file], wanted) for file in group))
    included = sorted({name for file in files for name in index[file]["includes"]})
    for name, lines in {"wrappers": [group[0] for group in groups], "included": included}.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
