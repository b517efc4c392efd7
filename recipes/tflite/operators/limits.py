"""What a release of TFLite lacks for a model, and the way out. `inspect`, `build` and `check` all ask here.

`has` is what check.py finds in a source. docs/inspect.md says with which converters the settings were tried.
"""

import re
import tomllib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Needs = list[dict[str, Any]]
Release = dict[str, Any]

_HERE = Path(__file__).parent
_NO_KERNEL = tomllib.loads((_HERE / "no-kernel.toml").read_text(encoding="utf-8"))
_TRY_DEFAULT = "Try wheelforge's default build, without --version 2.14.1. To stay on 2.14: "
_REPLACE = (
    "Replace it in the model, or convert with allow_custom_ops instead of allow_all_select_tf_ops "
    "and supply its kernel."
)
_IN_FLOAT32 = (
    "Convert a model that computes in float32: in PyTorch, model.float() with no .half() inside. "
    "TensorFlow's converter still halves its weights with converter.optimizations = "
    "[tf.lite.Optimize.DEFAULT] and converter.target_spec.supported_types = [tf.float16]."
)
_OTHER_FLOATS = re.compile(r"b?float(8_.*|16|64)")


def pinned(release: str) -> Release:
    """For where there is no source at hand."""
    table = tomllib.loads((_HERE.parent / "board/operators.toml").read_text(encoding="utf-8"))
    oldest, own = table["2.14"], table[release]
    return oldest | own | {"release": release, "built-in": oldest["built-in"] | own["built-in"]}


def lacks(needs: Needs, has: Release) -> list[tuple[str, str]]:
    """Causes, which go on from the model's name, each with its way out."""
    causes = defaultdict(list)
    for cause, way_out in dict.fromkeys(found for need in needs for found in _lacks(need, has)):
        newer_may_do = has["release"] == "2.14" and way_out not in (_REPLACE, _IN_FLOAT32)
        causes[_TRY_DEFAULT * newer_may_do + way_out].append(cause)
    return [(" It ".join(each), way_out) for way_out, each in causes.items()]


def foreign(needs: Needs, has: Release) -> list[str]:
    return sorted({need["name"] for need in needs if need["kind"] == "custom"} - set(has["custom"]))


def unknown_forms(needs: Needs, has: Release) -> list[str]:
    """Of weights, in the words of reader/forms.py."""
    forms = {form for need in needs if need["kind"] == "built-in" for form in need["details"].splitlines()}
    return sorted(form for form in forms if not any(re.fullmatch(each, form) for each in has["forms"]))


def _lacks(need: dict[str, Any], has: Release) -> Iterator[tuple[str, str]]:
    name, version, release = need["name"], need["version"], has["release"]
    if need["kind"] == "flex" and name not in has["flex"]:
        yield f"uses the TensorFlow operator {name!r}, which is not on the flex allowlist.", _REPLACE
    elif types := [each for each in need["types"] if each not in has["types"]]:
        way = _IN_FLOAT32 if "float" in types[0] else quantize_again(release)
        yield f"has tensors of {types[0]}, a type that this runtime lacks.", way
    elif need["kind"] != "built-in":
        return
    elif version > (newest := has["built-in"].get(name, 0)):
        have = f"up to version {newest}" if newest else "no version of it"
        yield f"uses {name} version {version}, and this runtime has {have}.", _convert_again(need, release)
    elif types := [each for each in need["types"] if name in _without_kernel(release, each)]:
        yield f"uses {name} on {types[0]}, for which there is no kernel.", _convert_again(need, release)
    else:
        for form in unknown_forms([need], has):
            yield f"has {form}, which this runtime cannot compute correctly.", quantize_again(release)


def _without_kernel(release: str, type: str) -> list[str]:
    return [name for each in {release, "2.22"} for name in _NO_KERNEL[each].get(type, "").split()]


def quantize_again(release: str) -> str:
    recipe = "weight_only_wi8_afp32" if release == "2.14" else "dynamic_wi8_afp32"
    return f"Quantize the float model again, with ai-edge-quantizer's recipe.{recipe}()."


def _convert_again(need: dict[str, Any], release: str) -> str:
    name, types = need["name"], need["types"]
    if any(map(_OTHER_FLOATS.fullmatch, types)):
        return _IN_FLOAT32
    if (release, name) == ("2.14", "FULLY_CONNECTED"):
        return (
            "Convert it again with "
            "converter._experimental_disable_per_channel_quantization_for_dense_layers = True."
        )
    if {"int8", "int16"} & set(types):
        return (
            "Keep that operator in floats: pass tf.lite.experimental.QuantizationDebugOptions"
            f'(denylisted_ops=["{name}"]) to a QuantizationDebugger, and save its '
            "get_nondebug_quantized_model()."
        )
    return f"Convert it with the tf.lite.TFLiteConverter of TensorFlow {release}, or replace that operator."
