"""Sum up a model, and say which build it needs."""

import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from wheelforge.errors import UsageError
from wheelforge.models import ModelInfo, Signature, Tensor
from wheelforge.runtimes.adapters import Runtime, Runtimes
from wheelforge.runtimes.model_files import Paths, read_files
from wheelforge.runtimes.recipe_files import variants_folder
from wheelforge.runtimes.variants import VariantOptions, variants_of


@dataclass(frozen=True)
class OperatorUse:
    kind: str  # as in `wheelforge.models.Operator`
    name: str
    versions: list[int]
    count: int


@dataclass(frozen=True)
class QuantizedTensors:
    constant: bool  # weights, as against activations
    type: str
    scheme: str  # "per tensor", "per channel", "half precision", or a rarer one such as "blockwise"
    count: int


@dataclass(frozen=True)
class Inspection:
    model: Path
    recipe: str
    bytes: int  # with the data files
    graphs: int
    inputs: list[Tensor]  # of the graph that runs
    outputs: list[Tensor]
    quantization: list[QuantizedTensors]  # this and the operators cover all graphs
    operators: list[OperatorUse]
    variants: list[str]
    command: str | None  # quoted for a POSIX shell; None if there are problems
    trimmed_command: str | None  # None too if the recipe cannot trim
    data_files: list[Path]
    problems: list[str]  # why the recipe's release will not load it, each with the way out
    signatures: list[Signature]
    foreign: list[str]  # custom operators that the build may lack


def inspect(model: str | Path, *, html: str | Path | None = None, recipe: Paths = ()) -> Inspection:
    """Sum up a model, and write its page to `html` if given. Raises UsageError for what is not a model.

    The readers of the recipes in `recipe` come before the built-in ones.
    """
    runtimes = Runtimes(recipe)
    for each in runtimes.given:
        if not each.readers:
            raise UsageError(f"{each.name} reads no models. Add [models] to the recipe.")
    (suffix, info), *others = read_files([model], runtimes.readers)
    if others:
        raise UsageError(f"{model} holds {len(others) + 1} models. Name one, such as {info.file}.")
    found = _sum_up(runtimes.reading[suffix], info)
    if html is not None:
        _write_page(html, found, info)
    return found


def _write_page(given: str | Path, found: Inspection, model: ModelInfo) -> None:
    # Slow to import.
    from wheelforge._util import templates
    from wheelforge.runtimes.inspection import drawing, text

    file = templates.page_path(given)
    page = templates.environment(Path(__file__).parent).get_template("page.html")
    templates.write_page(file, page.generate(found=found, model=model, text=text, draw=drawing.draw))


def _sum_up(runtime: Runtime, model: ModelInfo) -> Inspection:
    versions = defaultdict(list)
    for operator in model.operators:
        versions[operator.kind, operator.name].append(operator.version)
    quantized = Counter(
        (tensor.constant_bytes > 0, tensor.type, scheme)
        for graph in model.graphs
        for tensor in graph.tensors
        if (scheme := _scheme(tensor))
    )
    offered = variants_of(variants_folder(runtime.recipe))
    problems, switches = list(model.problems), []
    for name in model.variants:
        has_flag = VariantOptions.__annotations__.get(name) is bool
        switches.append(f"--{name}" if has_flag else f"--option={name}")
        if name not in offered:
            problems.append(f"It needs {name}, which {runtime.name} lacks. Add that variant.")
    main, build = model.graphs[0], ["wheelforge", "build", runtime.recipe]
    can_trim = not problems and "trim" in offered
    return Inspection(
        model.file,
        runtime.name,
        sum(file.stat().st_size for file in (model.file, *model.data_files)),
        len(model.graphs),
        [main.tensors[place] for place in main.inputs],
        [main.tensors[place] for place in main.outputs],
        [QuantizedTensors(*group, count) for group, count in sorted(quantized.items())],
        [OperatorUse(*key, sorted(set(used)), len(used)) for key, used in sorted(versions.items())],
        list(model.variants),
        None if problems else shlex.join([*build, *switches, "--model", str(model.file)]),
        shlex.join([*build, "--model", str(model.file), "--trim"]) if can_trim else None,
        list(model.data_files),
        problems,
        list(model.signatures),
        sorted(model.foreign),
    )


def _scheme(tensor: Tensor) -> str | None:
    if tensor.quantization:
        return "per channel" if tensor.quantization.channels > 1 else "per tensor"
    return "half precision" if tensor.type in ("float16", "bfloat16") else tensor.scheme or None
