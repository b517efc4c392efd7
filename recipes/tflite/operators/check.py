"""Hold the operators of a model to what a TensorFlow source has."""

import re
import runpy
from pathlib import Path
from typing import Any

_MEDIAPIPE = ["Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"]


def check(needs: list[dict[str, Any]], source: Path) -> tuple[list[str], list[str]]:
    """What stops the build, and the operators that are a vendor's or the user's own."""
    limits, has = runpy.run_path(str(Path(__file__).with_name("limits.py"))), contents(source)
    problems = [f"it {cause} {way_out}" for cause, way_out in limits["lacks"](needs, has)]
    return problems, limits["foreign"](needs, has)


def contents(source: Path) -> dict[str, Any]:
    """What limits.py asks about. board/operators.toml keeps it for the pinned trees."""
    lite, old = source / "tensorflow/lite", (source / "tensorflow/tsl").exists()
    code = _code(lite / "core/kernels/register.cc")
    versions = re.findall(r"AddBuiltin\(\s*BuiltinOperator_(\w+),[^;]*?(\d*)\s*\);", code)
    types = re.findall(r"case TensorType_(\w+):", _code(lite / "core/api/flatbuffer_conversions.cc"))
    forms = lite / "core/forms.inc"  # from forms-that-run.patch
    return {
        "release": "2.14" if old else "2.22",
        "built-in": {name: int(version or 1) for name, version in versions},
        # XNNPACK has MediaPipe's, but 2.14 gives up on them before it asks.
        "custom": sorted(re.findall(r'AddCustom\("([\w.]+)"', code) + ([] if old else _MEDIAPIPE)),
        "flex": sorted(allowlist(source)),
        "types": sorted({name.lower() for name in types}),
        "forms": re.findall(r'"(.+)",\n', _code(forms)) if forms.exists() else [".*"],
    }


def allowlist(source: Path) -> list[str]:
    """Without the second and third lists in the file, whose operators belong to other projects."""
    file = "lite/delegates/flex/allowlisted_flex_ops.cc"
    moved = source / "tensorflow/compiler/mlir" / file
    code = _code(moved if moved.exists() else source / "tensorflow" / file)
    return re.findall(r'"(\w+)",', code.partition("GetFlexAllowlist")[2].partition("});")[0])


def _code(file: Path) -> str:
    return re.sub(r"//.*|/\*.*?\*/", "", file.read_text("latin-1"))
