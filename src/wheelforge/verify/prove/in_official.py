"""Runs on the official runtime's own Python: `in_official.py REQUEST.json`. It needs on_target.py beside it.

For each model it writes the inputs and outputs, and how far each output moves under errors of rounding.
"""

import json
import multiprocessing
import runpy
import signal
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from itertools import cycle, repeat
from pathlib import Path
from typing import Any

import numpy as np

_SECONDS = 300  # for one run
_NUDGES = (1, 1, 2, 2, 4, 4, 8, 8)  # in grains; the larger move what is stuck on a step of quantization
_MASKED = 1e4  # values from here on stand for infinity, and say nothing of the others' size
_WORDS = [b"the quick brown fox", b"12", b"jumps", b"3.5"]

Run = Callable[[list[Any]], list[Any]]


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


def _with_other_tokens(inputs: list[Any], wanted: list[dict[str, Any]]) -> Iterator[list[Any]]:
    for place, array in enumerate(inputs):
        if array.dtype.kind in "iuS" and not _is_signal(array.dtype, wanted[place]):
            other = np.array(
                np.full(array.shape, b"1") if array.dtype.kind == "S" else array != 1, array.dtype
            )
            yield [*inputs[:place], other, *inputs[place + 1 :]]


def _spread(run: Run, inputs: list[Any], outputs: list[Any], others: Iterator[list[Any]]) -> list[Any]:
    """Each value's root mean square distance for a nudge of one grain, over the other inputs that run."""
    sums = [np.zeros(each.shape, np.float32) for each in outputs]
    for changed, grains in zip(others, cycle(_NUDGES)):
        if all(map(np.array_equal, changed, inputs)):
            continue
        try:
            moved = run(changed)
        except Exception:  # runtimes' errors have no common class
            continue
        for total, found, first in zip(sums, moved, outputs, strict=True):
            if found.shape == first.shape and first.dtype.kind not in "SU":
                wide = np.result_type(first, np.float32)
                total += np.nan_to_num(np.abs(found.astype(wide) - first) ** 2 / grains**2, posinf=0)
    return [np.sqrt(each / len(_NUDGES)) for each in sums]


def _noise(output: Any, nudged: Any, by_tokens: Any, grain: float) -> Any:
    """How far rounding commonly moves each value. The factors are fitted to right runs of real models."""
    noise = np.asarray(4 * nudged)
    # Tokens cannot be nudged. The values that they move get a share of those values' usual size.
    if by_tokens.any() and (output.dtype.kind in "fc" or output.itemsize <= 2):
        values = output[by_tokens > 0].astype(np.result_type(output, np.float32))
        sizes = np.abs(values - (0 if output.dtype.kind in "fc" else np.median(values)))
        usual = np.sqrt(np.mean(np.where(sizes < _MASKED, sizes, 0) ** 2))
        noise[by_tokens > 0] += 64 * grain * usual
    return noise


def _attempt(script: dict[str, Any], model: dict[str, Any], attempt: int) -> None:
    """Ends with status 0 if it has left a reference with no NaN."""
    beside, random = import_module("on_target"), np.random.RandomState(attempt)
    wanted, place = model["wanted"], model["to"]

    def run(inputs: list[Any]) -> list[Any]:
        signal.alarm(_SECONDS)
        return list(
            map(beside.plain, script["Session"](model, inputs).run())
        )  # a new one, for a model with state

    try:
        if model["inputs"]:
            inputs = list(np.load(model["inputs"]).values())
        else:
            inputs = [made_up(each, attempt, random) for each in wanted]
        outputs = run(inputs)
    except Exception as error:
        Path(f"{place}.txt").write_text(str(error), encoding="utf-8")
        sys.exit(1)
    beside.save(f"{place}.npz", outputs, inputs)
    grain, pairs = model["grain"], list(zip(inputs, wanted, strict=True))
    nudges = (
        [_nudged(*pair, grains * grain, model["quantized"], random) for pair in pairs] for grains in _NUDGES
    )
    spreads = (_spread(run, inputs, outputs, each) for each in (nudges, _with_other_tokens(inputs, wanted)))
    beside.save(f"{place}.noise.npz", map(_noise, outputs, *spreads, repeat(grain)))
    sys.exit(any(each.dtype.kind in "fc" and np.isnan(each).any() for each in outputs))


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
