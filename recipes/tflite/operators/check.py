"""Hold the operators of a model to what a TensorFlow source has."""

import re
from pathlib import Path
from typing import Any


def check(needs: list[dict[str, Any]], source: Path) -> tuple[list[str], list[str]]:
    """What stops the build, and the operators that are a vendor's or the user's own."""
    code = _code(source / "tensorflow/lite/core/kernels/register.cc")
    own = re.findall(r'AddCustom\("(\w+)"', code)
    newest = {
        name: int(version or 1)
        for name, version in re.findall(r"AddBuiltin\(\s*BuiltinOperator_(\w+),[^;]*?(\d*)\s*\);", code)
    }
    allowed, problems, foreign = allowlist(source), [], []
    for kind, name, version in sorted({(each["kind"], each["name"], each["version"]) for each in needs}):
        if kind == "custom" and name not in own:
            foreign.append(name)
        elif kind == "flex" and name not in allowed:
            problems.append(
                f"the TensorFlow operator {name!r} is not on the flex allowlist. Replace it in the model, or "
                "convert with allow_custom_ops instead of allow_all_select_tf_ops and supply its kernel."
            )
        elif kind == "built-in" and version > newest.get(name, 0):
            have = f"up to version {newest[name]}" if name in newest else "no version of it"
            problems.append(
                f"it uses {name} version {version}, and this source has {have}. {_way_out(name, needs)}"
            )
    return problems, foreign


def allowlist(source: Path) -> list[str]:
    """Without the second and third lists in the file, whose operators belong to other projects."""
    file = "lite/delegates/flex/allowlisted_flex_ops.cc"
    moved = source / "tensorflow/compiler/mlir" / file
    code = _code(moved if moved.exists() else source / "tensorflow" / file)
    return re.findall(r'"(\w+)",', code.partition("GetFlexAllowlist")[2].partition("});")[0])


def _way_out(name: str, needs: list[dict[str, Any]]) -> str:
    """The settings were tried with the converter of TensorFlow 2.22."""
    if name == "FULLY_CONNECTED":
        return (
            "Convert it again with "
            "converter._experimental_disable_per_channel_quantization_for_dense_layers = True."
        )
    way = "Convert it with the TensorFlow of this source's version"
    if any(each["name"] == name and {"int8", "int16"} & set(each["types"]) for each in needs):
        way += (
            ", or keep that operator in floats: pass tf.lite.experimental.QuantizationDebugOptions"
            f'(denylisted_ops=["{name}"]) to a QuantizationDebugger, and save its '
            "get_nondebug_quantized_model()"
        )
    return f"{way}."


def _code(file: Path) -> str:
    return re.sub(r"//.*|/\*.*?\*/", "", file.read_text("latin-1"))
