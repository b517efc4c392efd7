"""Say, from a wheel's version, whether ONNX Runtime loads a model."""

import json
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelforge.verify.checking.subjects import Subject

_limits = runpy.run_path(str(Path(__file__).parents[1] / "operators/limits.py"))


def judge(needs: list[dict[str, Any]], wheel: Subject) -> Iterator[tuple[str, str, str, str]]:
    """Gives the level, the kind, the cause and the remedy of each finding."""
    version = wheel.version
    formats = json.loads(needs[0]["details"])["formats"] if needs else {}
    release = version.release[:2]
    # Limits only grow, so the known releases on either side bound those of any other.
    older = max((each for each in _limits["LIMITS"] if each <= release), default=None)
    newer = min((each for each in _limits["LIMITS"] if each >= release), default=None)
    if problems := newer and _too_new(formats, newer):
        for cause, _, remedy in (problem.partition(". ") for problem in problems):
            yield "no", "model", f"will not load. {cause}.", remedy
    elif not older or _too_new(formats, older):
        cause = f"may be in a newer format than ONNX Runtime {version} reads."
        yield "not known", "model", cause, "Try it with --run."
    if custom := sorted({need["name"] for need in needs if need["kind"] == "custom"}):
        cause = f"has custom operators: {', '.join(custom)}."
        yield "not known", "model", cause, "Register a library that has them."


def _too_new(formats: dict[str, int], release: tuple[int, ...]) -> list[str]:
    return _limits["too_new"](formats, ".".join(map(str, release)))
