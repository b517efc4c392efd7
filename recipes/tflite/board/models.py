"""Say, from a wheel's version and its binaries' strings, whether TFLite runs a model."""

import re
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from wheelforge.targets.target import architectures
from wheelforge.verify.checking.subjects import Subject

_limits = runpy.run_path(str(Path(__file__).parents[1] / "operators/limits.py"))
_OLD, _NEW = map(_limits["pinned"], ("2.14", "2.22"))
# LiteRT numbers its releases anew. These are the one that matches our snapshot, and the last that was tried.
_LITERT_LIKE_NEW, _LITERT_TRIED = (2, 1, 5), (2, 5, 1)
# The forms that the snapshot refuses and that the last one tried may get right.
_LATER_FORMS = [".* with block-shaped int4 weights", "EMBEDDING_LOOKUP on .* with blockwise int2 weights"]
_PATCHED_FORMS = re.compile(r"FULLY_CONNECTED on (float32 with .*int4|int8 with asymmetric)")
# Many kernels lack these.
_RARE_TYPES = re.compile(r"b?float16|float64|complex128|uint(16|32|64)")
_TRY = "Try it with --run."
# For a doubt about the outputs, which a run without a reference does not end.
_TRY_WITH_REFERENCE = "Try it with --run, and with inputs and the right outputs in a .npz beside it."

Needs = list[dict[str, Any]]
Release = dict[str, Any]
Findings = Iterator[tuple[str, str, str, str]]


def judge(needs: Needs, wheel: Subject) -> Findings:
    """Gives the level, the kind, the cause and the remedy of each finding."""
    least, most = _bounds(wheel)
    flex = sorted({need["name"] for need in needs if need["kind"] == "flex"})
    if flex and not wheel.mentions("TfLiteFlexDelegate"):
        cause = f"has Select TensorFlow ops ({', '.join(flex)}), and the wheel has no flex delegate."
        yield (
            "no",
            "model",
            cause,
            f"Build one with `wheelforge build {_recipe(wheel)} --flex{_same_target(wheel)}`.",
        )
    if custom := _limits["foreign"](needs, least or _OLD):
        cause = f"has custom operators: {', '.join(custom)}."
        yield "not known", "model", cause, "Load a delegate that has them."

    if lacks := _limits["lacks"](needs, most) if most else _wrong_in_litert(needs, wheel):
        yield from (("no", "model", cause, way_out) for cause, way_out in lacks)
    elif not least or _limits["lacks"](needs, least):
        cause = f"may need more than release {wheel.version.public} has."
        yield "not known", "outputs", cause, _TRY_WITH_REFERENCE
    else:
        yield from _doubts(needs, wheel, least, most)


def _recipe(wheel: Subject) -> str:
    return "litert" if wheel.distribution == "ai-edge-litert" else "tflite"


def _same_target(wheel: Subject) -> str:
    """The options for the wheel's own machine and Python, where they can be built for."""
    tag = min(wheel.tags, key=str)
    python = tag.interpreter.replace("cp3", "3.")
    for target in architectures().values():
        if tag.platform.endswith(target.machine):
            return f" --arch {target.arch}" + (f" --python {python}" if python in target.pythons() else "")
    return ""


def _bounds(wheel: Subject) -> tuple[Release | None, Release | None]:
    """Releases only grow, so the known ones on either side bound any other."""
    if _recipe(wheel) == "litert":
        release, new = wheel.version.release, _LITERT_LIKE_NEW
        ours = "wheelforge" in wheel.label.split(".")
    else:
        release, new = wheel.version.release[:2], (2, 22)
        ours = "snapshot" in wheel.label.split(".")
        if release <= (2, 14):
            return _OLD if release == (2, 14) else None, _OLD
    return _NEW if release >= new else _OLD, _NEW if ours or release < new else None


def _wrong_in_litert(needs: Needs, wheel: Subject) -> list[tuple[str, str]]:
    """Google's releases do not refuse these forms, and may run them to wrong numbers."""
    if _recipe(wheel) != "litert" or wheel.version.release > _LITERT_TRIED:
        return []
    wrong = _limits["unknown_forms"](needs, {"forms": _NEW["forms"] + _LATER_FORMS})
    # Later operators may take the newer float types.
    return [
        (f"has {form}, which this runtime cannot compute correctly.", _limits["quantize_again"]("2.22"))
        for form in wrong
        if not re.search(r"float\w+ weights", form)
    ]


def _doubts(needs: Needs, wheel: Subject, least: Release, most: Release | None) -> Findings:
    built_in = [need for need in needs if need["kind"] == "built-in" and need["name"] != "DEQUANTIZE"]
    uses = ((need["name"], type) for need in built_in for type in need["types"])
    if rare := sorted({f"{name} on {type}" for name, type in uses if _RARE_TYPES.fullmatch(type)}):
        cause = f"uses {', '.join(rare)}, for which there may be no kernel."
        yield "not known", "model", cause, _TRY
    if least is _NEW and not most and any(need["name"] == "MaxUnpooling2D" for need in needs):
        cause = "uses MaxUnpooling2D, some paddings of which LiteRT refuses since 2.3."
        yield "not known", "model", cause, _TRY
    # Our builds of 2.14.1 have this string, and with it the patches for these forms. Google's later releases
    # get them right as they run by default, through XNNPACK.
    patched = least is _NEW or wheel.mentions("--version 2.14.1: wheelforge build tflite --model MODEL")
    if not patched and any(_PATCHED_FORMS.search(need["details"]) for need in built_in):
        cause = "has int4 or asymmetric weights, which 2.14 may get wrong."
        yield "not known", "outputs", cause, _TRY_WITH_REFERENCE
