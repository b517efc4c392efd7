"""Runs on the official runtime's own Python: `in_official.py REQUEST.json`. It needs on_target.py beside it.

For each model it writes the inputs and outputs, and how far each output moves under errors of rounding.
"""

import json
import multiprocessing
import runpy
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

_SECONDS = 300  # for one run
_NUDGES = (1, 1, 2, 2, 4, 4, 8, 8)  # in grains; the larger move what is stuck on a step of quantization
_MASKED = 1e4  # values from here on stand for infinity, and say nothing of the others' size
_WORDS = [b"the quick brown fox", b"12", b"jumps", b"3.5"]

Run = Callable[[list[Any]], list[Any]]
_First = tuple[list[Any], list[Any]]  # the inputs and the outputs of the reference


def made_up(wanted: dict[str, Any], attempt: int, random: np.random.RandomState) -> Any:
    """The first attempt says the most. The second suits logarithms and divisors, and the last, indices."""
    shape = wanted["shape"]
    if wanted["type"] == "string":
        return np.array(random.choice(_WORDS if attempt == 0 else _WORDS[1:2], shape))
    kind = np.dtype(wanted["type"])
    if kind.kind in "fc":
        values = random.uniform(0.1 if attempt else -1, 1, shape)
        return np.asarray(values * 1j ** random.uniform(0, 1, shape) if kind.kind == "c" else values, kind)
    if attempt == 0 and _is_signal(kind, wanted):
        return np.asarray(random.randint(np.iinfo(kind).min, np.iinfo(kind).max + 1, shape), kind)
    if attempt or "mask" in wanted["name"].lower():
        return np.full(shape, attempt < 2, kind)
    values = np.asarray(random.randint(0, wanted["tokens"] or 2, shape), kind)  # any list has 0 and 1
    if not wanted["tokens"]:
        values.flat[:1] = 1  # a lone one may be a length
    return values


def _is_signal(kind: Any, wanted: dict[str, Any]) -> bool:
    """Whether integers measure something, as pixels do. Others name something, as tokens do."""
    return bool(kind.kind in "iu" and kind.itemsize <= (2 if wanted["quantization"] else 1))


def _nudged(
    array: Any, wanted: dict[str, Any], grain: float, coarse: bool, random: np.random.RandomState
) -> Any:
    if array.dtype.kind in "fc":
        sizes = np.abs(array)
        if coarse:  # a step of quantization follows from the range, not from the value
            sizes = sizes[sizes < _MASKED].max(initial=0) / 2
        return np.asarray(array + grain * sizes * random.standard_normal(array.shape), array.dtype)
    if _is_signal(array.dtype, wanted):
        bounds, step = np.iinfo(array.dtype), grain * 256**array.itemsize / 2
        moved = np.rint(array + step * random.standard_normal(array.shape))
        return np.asarray(moved.clip(bounds.min, bounds.max), array.dtype)
    return array


def _other_tokens(array: Any, wanted: dict[str, Any], anything: bool, random: np.random.RandomState) -> Any:
    """Integers that are looked up in no table, such as sizes, stay, unless `anything` must change."""
    if wanted["tokens"] and array.dtype.kind in "iu":
        return np.asarray(random.randint(0, wanted["tokens"], array.shape), array.dtype)
    return made_up(wanted | {"shape": array.shape}, 0, random) if anything else array


def _spread(run: Run, first: _First, others: Iterable[tuple[list[Any], float]]) -> list[Any]:
    """Each value's root mean square distance over the other inputs that run, each times its weight."""
    inputs, outputs = first
    sums = [np.zeros(each.shape, np.float32) for each in outputs]
    for changed, weight in others:
        if all(map(np.array_equal, changed, inputs)):
            continue
        try:
            moved = run(changed)
        except Exception:  # runtimes' errors have no common class
            continue
        for total, found, output in zip(sums, moved, outputs, strict=True):
            if found.shape == output.shape and output.dtype.kind not in "SU":
                distances = np.abs(found.astype(np.result_type(output, np.float32)) - output)
                total += np.nan_to_num((distances * weight) ** 2, posinf=0)
    return [np.sqrt(each / len(_NUDGES)) for each in sums]


def _noises(run: Run, first: _First, model: dict[str, Any]) -> Iterator[Any]:
    """How far rounding commonly moves each value. The factors are fitted to right runs of real models."""
    grain, random = model["grain"], np.random.RandomState(len(_NUDGES))
    pairs = list(zip(first[0], model["wanted"], strict=True))
    nudges = (
        ([_nudged(*pair, grains * grain, model["quantized"], random) for pair in pairs], 4 / grains)
        for grains in _NUDGES
    )
    # Tokens cannot be nudged, so each value gets a share of how far other tokens move it.
    alone = not any(
        each["tokens"] or array.dtype.kind in "fc" or _is_signal(array.dtype, each) for array, each in pairs
    )
    draws = (([_other_tokens(*pair, alone, random) for pair in pairs], 64 * grain) for _ in _NUDGES)
    for output, nudged, drawn in zip(
        first[1], _spread(run, first, nudges), _spread(run, first, draws), strict=True
    ):
        is_index = output.dtype.kind in "iu" and output.itemsize > 2
        yield nudged if is_index else nudged + drawn


def _attempt(script: dict[str, Any], model: dict[str, Any], attempt: int) -> None:
    """Ends with status 0 if it has left a reference of numbers."""
    beside, random, place = import_module("on_target"), np.random.RandomState(attempt), model["to"]

    def run(inputs: list[Any]) -> list[Any]:
        signal.alarm(_SECONDS)
        session = script["Session"](model, inputs)  # a new one, for a model with state
        return list(map(beside.plain, session.run()))

    try:
        if model["inputs"]:
            inputs = list(np.load(model["inputs"]).values())
        else:
            inputs = [made_up(each, attempt, random) for each in model["wanted"]]
        outputs = run(inputs)
    except Exception as error:
        Path(f"{place}.txt").write_text(str(error), encoding="utf-8")
        sys.exit(1)
    beside.save(f"{place}.npz", outputs, inputs)
    beside.save(f"{place}.noise.npz", _noises(run, (inputs, outputs), model))
    sys.exit(any(is_garbage(each, strict=True) for each in outputs))


def is_garbage(output: Any, *, strict: bool) -> bool:
    """Whether it has no finite number or, if `strict`, any NaN. Some infinities are a mask's."""
    if output.dtype.kind not in "fc" or not output.size:
        return False
    return bool(not np.isfinite(output).any() or (strict and np.isnan(output).any()))


def main(file: Path) -> None:
    np.seterr(all="ignore")
    request = json.loads(file.read_bytes())
    script = runpy.run_path(request["script"])
    for model in request["models"]:
        for attempt in range(1 if model["inputs"] else 3):
            # A process each, since a runtime may crash or hang on inputs that were not meant for the model.
            child = multiprocessing.get_context("fork").Process(
                target=_attempt, args=(script, model, attempt)
            )
            child.start()
            child.join()
            slow = child.exitcode == -signal.SIGALRM
            if child.exitcode not in (0, 1):
                ending = f"it took more than {_SECONDS} s" if slow else "it crashed"
                Path(f"{model['to']}.txt").write_text(ending, encoding="utf-8")
            if child.exitcode == 0 or slow:
                break


if __name__ == "__main__":
    main(Path(sys.argv[1]))
