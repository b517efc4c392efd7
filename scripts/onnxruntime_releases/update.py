"""Write recipes/onnxruntime/operators/releases.json, by asking each of Microsoft's x86-64 wheels.

Run as: update.py [NEW_RELEASE ...]
"""

import itertools
import json
import runpy
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from packaging.version import Version

import wheelforge
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.inputs.unpack import Tree

RECIPE = Path(__file__).parents[2] / "recipes/onnxruntime"
TABLE = RECIPE / "operators/releases.json"
ONES = "float[1, 32] x"  # ask.py gives a trial this input, and looks for ones in y


def forms() -> Iterator[tuple[str, str, str, dict[str, Any]]]:
    """What a listed kernel may still refuse, with nodes that try it, and their constants.

    `_form` in limits.py spells these too.
    """
    for n in range(1, 9):
        node = f"y = com.microsoft.MatMulNBits <K=32, N=1, bits={n}, block_size=32> (x, w, s)"
        weights = {"w": np.zeros((1, 1, 4 * n), np.uint8), "s": np.float32([-1 / (16 << n)])}
        yield "com.microsoft.MatMulNBits", f"with bits={n}", node, weights

    def on(kind: str, node: str) -> str:
        number = getattr(onnx.TensorProto, kind.upper().replace("FLOAT64", "DOUBLE"))
        casts = f"a = Cast <to={number}> (x) w = Cast <to={number}> (weights)"
        return f"y = Relu(x) {casts} b = {node} z = Cast <to=1> (b)"

    for name, gates in {"RNN": 1, "GRU": 3, "LSTM": 4}.items():
        arrays = {"weights": np.ones((1, 32 * gates, 32), np.float32), "first": np.int64([0])}
        for form, kind, layout in (("on float64", "float64", 0), ("with layout=1", "float", 1)):
            node = f"Unsqueeze(a, first) c = {name} <hidden_size=32, layout={layout}> (b, w, w)"
            yield name, form, on(kind, node).replace("(b)", "(c)"), arrays
    for name, shape in {"ScatterElements": (1, 32), "ScatterND": (1, 1)}.items():
        arrays = {"weights": np.ones((1, 32), np.float32), "places": np.zeros(shape, np.int64)}
        for kind, how in itertools.product(("bool", "float16", "bfloat16"), ("add", "mul", "min", "max")):
            node = f'{name} <reduction="{how}"> (a, places, w)'
            yield name, f"on {kind} with reduction={how}", on(kind, node), arrays
    arrays = {"weights": np.float32([1]), "scales": np.float32([2, 2])}
    for kind in ("int8", "uint8", "int32"):
        yield "Resize", f"on {kind} with mode=cubic", on(kind, 'Resize <mode="cubic"> (a, , scales)'), arrays


def write_trials(folder: Path) -> None:
    """Models named for a limit and a value of it."""

    def write(name: str, opsets: str, nodes: str = "y = Relu(x)", ir: int = 8, **arrays: Any) -> None:
        outputs = "float[?, ?] y" + (", float[] z" if " z = " in nodes else "")
        text = f"<ir_version: {ir}, opset_import: [{opsets}]> g ({ONES}) => ({outputs}) {{ {nodes} }}"
        model = onnx.parser.parse_model(text)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(arrays[key], key) for key in arrays)
        onnx.save(model, folder / f"{name}.onnx")

    for n in range(1, 40):
        write(f"IR={n}", '"" : 17', ir=n)
        write(f"ai.onnx={n}", f'"" : {n}')
        write(f"ai.onnx.ml={n}", f'"" : 17, "ai.onnx.ml" : {n}')
    for n, (_, _, nodes, arrays) in enumerate(forms()):
        write(f"form={n}", '"" : 18, "com.microsoft" : 1', nodes, **arrays)


def ask(release: str, folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The release's limits, and its operators."""
    python = "3.10" if Version(release) < Version("1.15") else "3.11"
    tree, context = Tree.named(f"host-python-{python}-x86_64"), Context.of(wheelforge.load_settings())
    install = [sys.executable, "-m", "uv", "pip", "install", "-q", "--no-deps", f"--python-version={python}"]
    subprocess.run([*install, f"--target={folder}", f"onnxruntime=={release}", "numpy==1.26.4"], check=True)
    write_trials(folder)
    with context.cache.in_use():
        make([tree], context, jobs=1)
        command = [
            context.cache.files(tree.key) / f"usr/bin/python{python}",
            Path(__file__).with_name("ask.py"),
        ]
        answer = json.loads(subprocess.check_output(command, cwd=folder, env={"PYTHONPATH": str(folder)}))
    loaded = defaultdict(list)
    for name, value in (each.split("=") for each in answer["loaded"]):
        loaded[name].append(int(value))
    limits: dict[str, Any] = {name: max(loaded[name]) for name in ("IR", "ai.onnx", "ai.onnx.ml")}
    convert = runpy.run_path(str(RECIPE / "reader/ort_format.py"))["convert"]
    limits |= {"ORT": convert((folder / "IR=8.ort").read_bytes())[1]}
    for n, (name, form, _, _) in enumerate(forms()):
        for each in answer["operators"].get(name, ()):
            if each["kernels"] and n not in loaded["form"]:
                each.setdefault("refuses", []).append(form)
    return limits | {"listed": bool(answer["operators"])}, answer["operators"]


def write_table(answers: dict[str, Any]) -> None:
    """A line for each definition of an operator, with the places of the first and last release to have it."""
    having: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, (_, operators) in enumerate(answers.values()):
        for name, definitions in operators.items():
            for each in sorted(definitions, key=lambda each: each["since"]):
                having[name][json.dumps(each)].append(place)
    blocks = []
    for name in sorted(having):
        rows = []
        for text, places in having[name].items():
            for _, pairs in itertools.groupby(enumerate(places), lambda pair: pair[1] - pair[0]):
                run = [place for _, place in pairs]
                rows.append(f" [{run[0]}, {run[-1]}, {text}]")
        blocks.append(f'"{name}": [\n' + ",\n".join(rows) + "]")
    limits = ",\n".join(f'"{release}": {json.dumps(answer[0])}' for release, answer in answers.items())
    TABLE.write_text('{"releases": {\n' + limits + '},\n"operators": {\n' + ",\n".join(blocks) + "}}\n")


def main() -> None:
    answers = {}
    for release in sorted({*json.loads(TABLE.read_bytes())["releases"], *sys.argv[1:]}, key=Version):
        with tempfile.TemporaryDirectory() as folder:
            answers[release] = ask(release, Path(folder))
        print(release, answers[release][0])
    write_table(answers)


if __name__ == "__main__":
    main()
