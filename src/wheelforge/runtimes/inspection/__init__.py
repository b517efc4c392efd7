"""Sum up a model, and say which build it needs."""

import shlex
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from wheelforge.errors import UsageError
from wheelforge.models import ModelInfo, Signature, Tensor
from wheelforge.runtimes.model_files import model_path, read_models
from wheelforge.runtimes.recipe import Recipe
from wheelforge.runtimes.recipe_files import builtin_recipes, load_recipe, variants_folder
from wheelforge.runtimes.variants import variants_of


@dataclass(frozen=True)
class OperatorUse:
    kind: str  # "built-in", "flex" or "custom"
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


def inspect(model: str | Path, *, html: str | Path | None = None) -> Inspection:
    """Sum up a model, and write its page to `html` if given. Raises UsageError for what is not a model."""
    recipe, info = read_any(model)
    found = sum_up(recipe, info)
    if html is not None:
        from wheelforge.runtimes.inspection.page import write_page  # slow to import

        write_page(html, found, info)
    return found


def read_any(given: str | Path) -> tuple[Recipe, ModelInfo]:
    """Read with the built-in recipe that claims the suffix, or else with the first that can."""
    path = model_path(given)
    recipes = map(load_recipe, builtin_recipes())
    readers = [(recipe, recipe.models) for recipe in recipes if recipe.models and not recipe.core_of]
    claiming = [recipe for recipe, models in readers if models.suffix == path.suffix.lower()]
    refusals = []
    for recipe in claiming or [recipe for recipe, _ in readers]:
        try:
            first, *others = read_models(recipe, [path])
        except UsageError as error:
            refusals.append(str(error))
            continue
        if others:
            raise UsageError(f"{path} holds {len(others) + 1} models. Name one, such as {first.file}.")
        return recipe, first
    raise UsageError("\n  ".join(dict.fromkeys(refusals)))


def sum_up(recipe: Recipe, model: ModelInfo) -> Inspection:
    versions = defaultdict(list)
    for operator in (operator for graph in model.graphs for operator in graph.operators):
        versions[operator.kind, operator.name].append(operator.version)
    quantized = Counter(
        (tensor.constant_bytes > 0, tensor.type, scheme)
        for graph in model.graphs
        for tensor in graph.tensors
        if (scheme := _scheme(tensor))
    )
    main, build = model.graphs[0], ["wheelforge", "build", recipe.name]
    switches = ["--flex" if name == "flex" else f"--option={name}" for name in model.variants]
    can_trim = not model.problems and "trim" in variants_of(variants_folder(recipe.name))
    return Inspection(
        model.file,
        recipe.name,
        sum(file.stat().st_size for file in (model.file, *model.data_files)),
        len(model.graphs),
        [main.tensors[place] for place in main.inputs],
        [main.tensors[place] for place in main.outputs],
        [QuantizedTensors(*group, count) for group, count in sorted(quantized.items())],
        [OperatorUse(*key, sorted(set(used)), len(used)) for key, used in sorted(versions.items())],
        list(model.variants),
        None if model.problems else shlex.join([*build, *switches, "--model", str(model.file)]),
        shlex.join([*build, "--model", str(model.file), "--trim"]) if can_trim else None,
        list(model.data_files),
        list(model.problems),
        list(model.signatures),
        sorted(name for kind, name in versions if kind == "custom" and name not in model.provided),
    )


def _scheme(tensor: Tensor) -> str | None:
    if tensor.quantization:
        return "per channel" if tensor.quantization.channels > 1 else "per tensor"
    return "half precision" if tensor.type in ("float16", "bfloat16") else tensor.scheme or None
