"""Choose the files to compile. Run in the source, as: choose.py INDEX FOLDER PROTOC [KEPT_JSON]

Writes a wrapper for each into FOLDER, wrappers.txt, and the headers that they reach into included.txt.
"""

import json
import sys
import zlib
from pathlib import Path
from typing import Any

from check import allowlist
from wanted import Wanted, everything, keeps, of_models

from helpers import with_helpers


def registrations(entry: dict[str, Any], wanted: Wanted) -> dict[str, bool]:
    """Whether each is kept, by the text that common_headers.h hashes."""
    kernels = {builder: keeps(wanted, name, builder) for builder, name in entry["kernels"].items()}
    return kernels | {name: name in wanted for name in entry["definitions"]}


def main(index_file: str, output: str, protoc: str, kept: str = "") -> None:
    index, folder = json.loads(Path(index_file).read_bytes()), Path(output)
    wanted = of_models(json.loads(Path(kept).read_bytes()), protoc) if kept else everything(allowlist(Path()))
    chosen = {file for file, entry in index.items() if any(registrations(entry, wanted).values())}
    chosen.add("tensorflow/core/framework/dataset.cc")  # part of the runtime, but with kernels in it
    if "SymbolicGradient" in wanted:
        chosen |= {
            file for file in index if file.startswith("tensorflow/core/ops/") and file.endswith("_grad.cc")
        }
    # The largest first, so that no core waits for one of them at the end.
    files = sorted(with_helpers(chosen, index), key=lambda file: (-len(index[file]["kernels"]), file))
    for file in files:
        dropped = (text for text, is_kept in registrations(index[file], wanted).items() if not is_kept)
        hashes = ", ".join(str(zlib.crc32(text.replace(" ", "").encode())) for text in dropped)
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).write_text(f"#define WHEELFORGE_DROPPED {hashes}\n#include <{file}>\n")
    included = sorted({name for file in files for name in index[file]["includes"]})
    for name, lines in {"wrappers": files, "included": included}.items():
        (folder / f"{name}.txt").write_text("".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
