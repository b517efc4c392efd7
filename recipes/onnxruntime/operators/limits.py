"""What each release of ONNX Runtime loads. `inspect`, `build --model` and `check` all judge by this.

scripts/onnxruntime_releases/update.py writes the table from the official wheels. There, a definition of an
operator has `since`, its first opset; `gives`, for each output its type or the places that have it; and
`kernels`, each with the types that it takes by place. i0 and o0 are the places of the first input and output.
Of several places, the first that a node uses counts. `refuses` has the forms that failed in a trial.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

_TABLE = json.loads(Path(__file__).with_name("releases.json").read_bytes())
RELEASES = _TABLE["releases"]
_PLACES = {release: place for place, release in enumerate(RELEASES)}
# The message of patches/newer-ir-numbers.patch, and the number in it.
PATCH_MARK, _PATCHED_IR = "max supported IR version: 14, without its new element types", 14
# Optimisers may remove these before any kernel is looked for.
_REMOVABLE = ("Dropout", "Expand", "Identity", "Transpose")
_TRY = "Try it with --run."
_IN_FLOATS = "Export it with that operator in float32: in PyTorch, call .float() on the model and its inputs."
_OTHER_SETTING = {
    "with bits": "Quantize the float model with bits=4.",
    "with layout": "Export it with layout=0, which has the batch as the second axis.",
}

Use = dict[str, Any]  # an operator's details, as the reader gives them
Finding = tuple[str, str, str]  # "no" or "not known", the cause and the remedy


class Build(NamedTuple):
    version: str
    patched: bool = False  # it has PATCH_MARK
    x86: bool = False
    other_providers: bool = False  # whose kernels the table lacks


def findings(uses: list[Use], build: Build) -> list[Finding]:
    """Of one model."""
    version = build.version
    wanted = Version(Version(version).base_version)
    # Releases only grow, so the known ones on either side bound any other.
    older = [each for each in RELEASES if Version(each) <= wanted][-1:]
    newer = [each for each in RELEASES if Version(each) >= wanted]
    listed = [each for each in newer if RELEASES[each]["listed"]]
    for release in dict.fromkeys(newer[:1] + listed[:1]):
        found = _Release(release, build).findings(uses)
        if refusals := list(filter(_refuses, found)):
            return refusals
    found = _Release(older[0], build).findings(uses) if older else []
    if not older or not uses or any(map(_refuses, found)):
        return [("not known", f"It may need more than ONNX Runtime {version} has.", _TRY)]
    return found


def problems(uses: list[Use], version: str, patched: bool) -> list[str]:
    """Why the model will not load, each with the way out."""
    return [
        f"{cause} {remedy}"
        for level, cause, remedy in findings(uses, Build(version, patched))
        if level == "no"
    ]


def definition(name: str, opset: int, release: str = [*RELEASES][-1]) -> dict[str, Any] | None:
    rows, place = _TABLE["operators"].get(name, ()), _PLACES[release]
    found = [each for first, last, each in rows if first <= place <= last and each["since"] <= opset]
    return max(found, key=lambda each: each["since"], default=None)


def is_place(text: str) -> bool:
    return text[1:2].isdigit()


def type_at(places: str, types: dict[str, str]) -> str | None:
    return next((types[place] for place in places.split() if place in types), None)


class _Release:
    def __init__(self, release: str, build: Build) -> None:
        self._release, self._limits, self._name = release, RELEASES[release], f"ONNX Runtime {build.version}"
        self._newest_ir = max(self._limits["IR"], _PATCHED_IR * build.patched)
        self._may_have_blocks = build.x86 or Version(release) >= Version("1.24")
        self._other_providers = build.other_providers

    def findings(self, uses: list[Use]) -> list[Finding]:
        # Of two values for one format, the greater comes last and stays.
        formats = dict(sorted({each for use in uses for each in use["formats"].items()}))
        if found := list(self._formats(formats, uses)):
            return found
        found = [("not known", f"{self._name} does not list its kernels.", _TRY)]
        if self._limits["listed"]:
            found = list(dict.fromkeys(filter(None, map(self._kernel, uses))))
        if self._other_providers:
            found = [("not known", cause, remedy) for _, cause, remedy in found]
        if any(map(_refuses, found)):
            # A release may read its newest opset before it has all the kernels.
            opset = self._limits["ai.onnx"]
            remedy = formats.get("ai.onnx") == opset and self._conversion(uses, opset - 1)
            return [(*each[:2], remedy) if remedy and _refuses(each) else each for each in found]
        # Last, since lowering the number would mend none of the above.
        remedy = f"Lower the number: {self._command([])}"
        return self._too_new("IR version", formats.get("IR", 0), self._newest_ir, remedy) or found

    def _too_new(self, what: str, number: int, limit: int, remedy: str) -> list[Finding]:
        cause = f"{what} {number} is too new: {self._name} reads up to {limit}."
        return [("no", cause, remedy)] if number > limit else []

    def _formats(self, formats: dict[str, int], uses: list[Use]) -> Iterator[Finding]:
        limits = self._limits
        if formats.get("types", 0) > limits["IR"]:
            cause = f"It has element types of IR version {formats['types']}, which {self._name} lacks."
            yield "no", cause, "Export it in float32, or quantize it to 8-bit integers."
        elif formats.get("ai.onnx", 0) > (opset := limits["ai.onnx"]):
            remedy = self._conversion(uses, opset) or self._conversion(uses, opset - 1)
            export = f"Export it again with opset {opset} or lower. Converting it would not be enough."
            yield from self._too_new("ai.onnx opset", formats["ai.onnx"], opset, remedy or export)
        remedy = f"Export it again with opset {limits['ai.onnx.ml']} or lower."
        yield from self._too_new(
            "ai.onnx.ml opset", formats.get("ai.onnx.ml", 0), limits["ai.onnx.ml"], remedy
        )
        remedy = "Give the .onnx file that it was made from."
        yield from self._too_new("ORT format", formats.get("ORT", 0), limits["ORT"], remedy)

    def _conversion(self, uses: list[Use], opset: int) -> str | None:
        """The advice to convert the model to that opset, if it would then have its kernels."""
        own = [use for use in uses if use["name"] == use["type"] and "from" not in use]  # of ONNX's domain
        newer = [use for use in own if "body" in use and not definition(use["name"], opset)]
        after = [each for use in own for each in (use["body"] if use in newer else [use])]
        if not all(definition(use["name"], opset) for use in after):
            return None
        if self._limits["listed"] and any(_refuses(self._kernel(use | {"opset": opset})) for use in after):
            return None
        if "ORT" in uses[0]["formats"]:
            return f"Make it again from an .onnx file of opset {opset}."
        steps = []
        if any(use.get("from") == "the model" for use in uses):  # the converter would drop them
            steps.append("onnx.inliner.inline_local_functions(m)")
        if names := sorted({("", use["name"]) for use in newer}):
            steps.append("onnx.shape_inference.infer_shapes(m)")
            steps.append(f"onnx.inliner.inline_selected_functions(m, {names}, inline_schema_functions=True)")
        steps.append(f"onnx.version_converter.convert_version(m, {opset})")
        return f"Export it again with opset {opset}, or convert it: {self._command(steps)}"

    def _command(self, steps: list[str]) -> str:
        code = "".join(f"m = {step}; " for step in ["onnx.load(sys.argv[1])", *steps])
        code += f"m.ir_version = min(m.ir_version, {self._limits['IR']}); onnx.save(m, sys.argv[2])"
        return f'python -c "import sys, onnx.inliner; {code}" MODEL.onnx NEW.onnx'

    def _kernel(self, use: Use) -> Finding | None:
        name, types = use["name"], use["types"]
        if "from" in use:  # the model's own function, or a custom operator
            return None
        if re.search(r"\.nchwc\.|\.nhwc\.|NhwcFusedConv", name):
            level = "no" if ".nchwc." in name and not self._may_have_blocks else "not known"
            cause = f"{name} is only for the kind of CPU on which the model was optimised."
            return level, cause, "Optimise it at the level ORT_ENABLE_EXTENDED, or give the original."
        found = definition(name, use["opset"], self._release)
        if not found or found.get("deprecated"):
            return "no", f"{name} of opset {use['opset']} is not in {self._name}.", "Export it without that."
        fits = _fits(found["kernels"], types)
        if fits is False and "ORT" in use["formats"]:  # the runtime adds no body or cast to such a file
            fits = None if "float16" in types.values() else False  # ARMv8.2 has more kernels for that type
        elif fits is False and "body" in use and not use["outdated"]:  # the runtime puts that in its place
            inner = list(filter(None, map(self._kernel, use["body"])))
            if not any(map(_refuses, inner)):
                return inner[0] if inner else None
        elif fits is False and any(types[place] == "float16" for place in types if place[0] == "i"):
            wider = {place: "float32" if kind == "float16" else kind for place, kind in types.items()}
            fits = _fits(found["kernels"], wider)  # the runtime adds the casts
        # A body that the reader could not make: ONNX's needs the types, and Microsoft's is only in C++.
        if fits is False and "expands" in use and ("unknown" in types.values() or "attributes" in use):
            fits = None
        if fits:
            return self._form(use, found)
        used = ", ".join(dict.fromkeys(types.values()))
        if fits is None or name in _REMOVABLE:
            return "not known", f"{name} on {used} may have no kernel in {self._name}.", _TRY
        if not found["kernels"] and "expands" not in use:
            cause = f"{name} of opset {use['opset']} has no CPU kernel in {self._name}."
            return "no", cause, "Export it with another opset, or without that operator."
        return "no", f"{name} on {used} has no CPU kernel in {self._name}.", _other_types(use, found)

    def _form(self, use: Use, found: dict[str, Any]) -> Finding | None:
        """What a kernel of the right types may still refuse."""
        name, kind = use["name"], f"on {use['types'].get('i0')}"
        settings = [f"with {key}={value}" for key, value in use["settings"].items()]
        for form in (kind, *settings, *(f"{kind} {each}" for each in settings)):
            if form in found.get("refuses", ()):
                remedy = _OTHER_SETTING.get(form.partition("=")[0], _IN_FLOATS)
                return "no", f"{name} {form} has no CPU kernel in {self._name}.", remedy
        if "attributes" in found:
            newer = set(use["attributes"]) - set(found["attributes"].split())
            if newer or any(place[0] == "i" and int(place[1:]) >= found["inputs"] for place in use["types"]):
                return "not known", f"{name} has inputs or attributes that {self._name} may refuse.", _TRY
        if doubt := use.get("doubt"):
            return "not known", f"{name} has {doubt}, which {self._name} may refuse.", _TRY
        return None


def _refuses(finding: Finding | None) -> bool:
    return finding is not None and finding[0] == "no"


def _fits(kernels: list[dict[str, str]], types: dict[str, str]) -> bool | None:
    """Whether a kernel takes these types. None if that depends on one that is not known."""
    result: bool | None = False
    for kernel in kernels:
        others = {
            kind
            for places, taken in kernel.items()
            if (kind := type_at(places, types)) not in (None, *taken.split())
        }
        if not others:
            return True
        if others == {"unknown"}:
            result = None
    return result


def _other_types(use: Use, found: dict[str, Any]) -> str:
    if use["name"] == "ConvInteger":
        return "Quantize the float model with quantize_dynamic(..., weight_type=QuantType.QUInt8)."
    if "Linear" in use["type"] or "Integer" in use["type"]:
        return (
            "Quantize the float model with activation_type=QuantType.QInt8 and weight_type=QuantType.QInt8."
        )
    taken = {kind for kernel in found["kernels"] for kind in kernel.get("i0", "").split()}
    if taken and use["types"].get("i0") not in taken and "float32" not in taken:
        return f"Export it with a cast to {' or '.join(sorted(taken))} before that operator."
    return _IN_FLOATS
