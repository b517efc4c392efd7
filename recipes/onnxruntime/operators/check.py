"""Say, from its source and from what its release is known to have, whether ONNX Runtime can run a model."""

import json
import runpy
from pathlib import Path
from typing import Any

kernels = runpy.run_path(str(Path(__file__).with_name("registry.py")))["kernels"]
limits = runpy.run_path(str(Path(__file__).with_name("limits.py")))


def check(needs: list[dict[str, Any]], source: Path) -> tuple[list[str], list[str]]:
    version = (source / "VERSION_NUMBER").read_text(encoding="utf-8").strip()
    patched = limits["PATCH_MARK"].encode() in (source / "onnxruntime/core/graph/model.cc").read_bytes()
    listed = {each.name for each in kernels(source)}
    uses = [json.loads(need["details"]) for need in needs]
    # A fork may have operators that no release has.
    usual = [
        use for use in uses if use["type"] not in listed or limits["definition"](use["name"], use["opset"])
    ]
    # The table has no kernels of the oldest releases.
    problems = limits["problems"](usual, version, patched) or [
        f"{use['name']} has no CPU kernel in this source. Export the model without it."
        for use in uses
        if use["type"] not in listed and not {"expands", "from"} & use.keys()
    ]
    return list(dict.fromkeys(problems)), sorted({need["name"] for need in needs if need["kind"] == "custom"})
