"""The newest model formats that ONNX Runtime loads. They are those of the ONNX that it is built with."""

# By the release of ONNX Runtime whose dependencies are pinned, oldest first.
LIMITS = {
    (1, 14): {"IR": 8, "ai.onnx": 18, "ai.onnx.ml": 3},
    (1, 15): {"IR": 9, "ai.onnx": 19, "ai.onnx.ml": 3},
    (1, 21): {"IR": 10, "ai.onnx": 22, "ai.onnx.ml": 5},
    (1, 23): {"IR": 11, "ai.onnx": 23, "ai.onnx.ml": 5},
}


def too_new(formats: dict[str, int], version: str) -> list[str]:
    """`formats` has a model's IR version, and its opsets by domain."""
    release = tuple(map(int, version.split(".")[:2]))
    limits = LIMITS[max((each for each in LIMITS if each <= release), default=min(LIMITS))]
    problems = []
    for name, limit in limits.items():
        if (found := formats.get(name, 0)) > limit:
            what, advice = f"{name} opset", f"Export the model again with opset {limit} or lower."
            if name == "IR":
                what, advice = (
                    "IR version",
                    f"Export it with an older onnx, or set model.ir_version = {limit}.",
                )
            problems.append(
                f"{what} {found} is too new: ONNX Runtime {version} reads up to {limit}. {advice}"
            )
    return problems
