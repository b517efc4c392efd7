"""Say, from its source, whether ONNX Runtime can run a model's operators."""

import json
import runpy
from pathlib import Path
from typing import Any

kernels = runpy.run_path(str(Path(__file__).with_name("registry.py")))["kernels"]
too_new = runpy.run_path(str(Path(__file__).with_name("limits.py")))["too_new"]


def check(needs: list[dict[str, Any]], source: Path) -> tuple[list[str], list[str]]:
    version = (source / "VERSION_NUMBER").read_text(encoding="utf-8").strip()
    offered, problems = kernels(source), []
    for need in needs:
        details = json.loads(need["details"])
        if newer := too_new(details["formats"], version):
            return newer, []
        if need["kind"] == "custom" or "expands" in details:
            continue
        found = [each for each in offered if (each.domain, each.name) == (details["domain"], details["type"])]
        if not found:
            problems.append(f"{need['name']} has no CPU kernel in {version}. Export the model without it.")
        elif "since" in details and not any(details["since"] in each.versions for each in found):
            versions = ", ".join(map(str, sorted({each.versions[0] for each in found})))
            problems.append(
                f"{need['name']} of opset {need['version']} has no CPU kernel in {version}, which has it as "
                f"defined in opset {versions}. Export the model with another opset."
            )
    return list(dict.fromkeys(problems)), sorted({need["name"] for need in needs if need["kind"] == "custom"})
