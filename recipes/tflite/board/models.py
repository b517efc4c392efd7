"""Say, from a wheel's version and its binaries' strings, whether TFLite has a model's operators."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from packaging.version import Version

from wheelforge.checking.subjects import Subject

_KNOWN = tomllib.loads(Path(__file__).with_name("operators.toml").read_text(encoding="utf-8"))


def judge(needs: list[dict[str, Any]], wheel: Subject) -> Iterator[tuple[str, str, str]]:
    """Gives the level, the cause and the remedy of each finding."""
    version = wheel.version

    def names(kind: str) -> list[str]:
        return sorted({need["name"] for need in needs if need["kind"] == kind})

    if (flex := names("flex")) and not wheel.mentions("TfLiteFlexDelegate"):
        cause = f"has Select TensorFlow ops ({', '.join(flex)}), and the wheel has no flex delegate."
        yield "no", cause, "Build one with `wheelforge build tflite --flex`."
    if custom := [name for name in names("custom") if name not in _KNOWN["custom"]]:
        yield "not known", f"has custom operators: {', '.join(custom)}.", "Load a delegate that has them."

    # LiteRT numbers its releases anew, and all are later than the known one.
    release = (99,) if wheel.distribution == "ai-edge-litert" else version.release[:2]
    known = Version(_KNOWN["release"]).release
    used = {(need["name"], need["version"]) for need in needs if need["kind"] == "built-in"}
    newer = [f"{name} version {n}" for name, n in sorted(used) if n > _KNOWN["built-in"].get(name, 0)]
    if newer and release <= known:
        cause = f"uses {', '.join(newer)}, which TFLite {version.public} lacks."
        yield "no", cause, "Get a newer runtime, or convert the model with the TensorFlow of this one."
    elif newer or release < known:
        yield "not known", f"may use newer operators than release {version.public} has.", "Try it with --run."
