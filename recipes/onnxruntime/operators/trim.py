"""Write ONNX Runtime's lists of kernels with only those that some models may come to use.

Run as: trim.py NEEDS.json SOURCE FOLDER
"""

import json
import runpy
import sys
import tomllib
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent


def kept_operators(needs: list[dict[str, Any]]) -> set[str]:
    """By name alone, so that an operator stays in every version, type and memory layout."""
    details = [json.loads(need["details"]) for need in needs]
    kept = {name for each in details for name in (each["type"], *each.get("expands", ()))}
    rules = tomllib.loads((HERE / "rewrites.toml").read_text(encoding="utf-8"))
    while made := {
        name
        for name, causes in rules.items()
        if name not in kept and all(kept.intersection(cause.split()) for cause in causes)
    }:
        kept |= made
    return kept


def main(needs: Path, source: Path, folder: Path) -> None:
    registry = runpy.run_path(str(HERE / "registry.py"))
    kept = kept_operators(json.loads(needs.read_bytes()))

    def choose(entry: Any) -> str:
        return str(entry[0]) if registry["Kernel"].of(entry).name in kept else "BuildKernelCreateInfo<void>"

    folder.mkdir(exist_ok=True)
    for name in registry["FILES"]:
        text = (source / name).read_text(encoding="utf-8")
        (folder / Path(name).name).write_text(registry["ENTRY"].sub(choose, text), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
