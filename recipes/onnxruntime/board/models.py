"""Say, from a wheel's version and its binaries' strings, whether ONNX Runtime loads a model."""

import json
import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelforge.verify.checking.subjects import Subject

_limits = runpy.run_path(str(Path(__file__).parents[1] / "operators/limits.py"))


def judge(needs: list[dict[str, Any]], wheel: Subject) -> Iterator[tuple[str, str, str, str]]:
    """Gives the level, the kind, the cause and the remedy of each finding."""
    uses = [json.loads(need["details"]) for need in needs]
    build = _limits["Build"](
        wheel.version.public,
        patched=wheel.mentions(_limits["PATCH_MARK"]),
        x86=not any(re.search("arm|aarch", tag.platform) for tag in wheel.tags),
        other_providers=wheel.distribution != "onnxruntime",
    )
    for level, cause, remedy in _limits["findings"](uses, build):
        yield level, "model", f"{'will' if level == 'no' else 'may'} not load. {cause}", remedy
    if custom := sorted({need["name"] for need in needs if need["kind"] == "custom"}):
        cause = f"has custom operators: {', '.join(custom)}."
        yield "not known", "model", cause, "Register a library that has them."
