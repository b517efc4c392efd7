"""A build trimmed to any operator links: the helpers chosen for a kernel define all that it needs."""

import json
import runpy
from collections import defaultdict

import pytest

import pinned
from helpers import CHECKOUT
from wheelforge._util.files import remove
from wheelforge.engine import execute
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.step import in_order
from wheelforge.pipeline.request import Request

pytestmark = [pytest.mark.tflite, pytest.mark.slow, pytest.mark.alone]
ALWAYS = "tensorflow/core/framework/dataset.cc"


@pytest.fixture
def whole(monkeypatch):
    """The core of a whole build, and its object files."""
    steps = in_order(
        Request("tflite", Context.of(pinned.SETTINGS), python="3.11", flex=True).plan("x86_64").steps
    )
    core = next(step for step in steps if step.title == "core tflite aarch64")
    cache = Cache(pinned.SETTINGS.cache)
    work = cache.work / "core-tflite-aarch64"
    for need in core.needs:
        pinned.folder_of(need)
    cache.discard(core.key)
    remove(work)
    monkeypatch.setattr(execute, "remove", lambda folder: None)
    pinned.folder_of(core)
    yield core, work / "build/flex/CMakeFiles/tensorflowlite_flex.dir"
    remove(work)


def test_each_kernels_helpers_define_what_it_uses(whole):
    core, folder = whole
    index = json.loads((pinned.folder_of(core.sources["flex-runtime"]) / "index.json").read_bytes())
    with_helpers = runpy.run_path(CHECKOUT / "recipes/tflite/flex-kernels/support.py")["with_helpers"]
    nm = next(pinned.folder_of(core.toolchain.tools).glob("usr/bin/llvm-nm-*"))
    objects = [file.relative_to(folder) for file in folder.glob("tensorflow/**/*.o")]
    used, definers = defaultdict(set), defaultdict(set)
    for line in pinned.run([nm, "-A", "--extern-only", *objects], cwd=folder).splitlines():
        file, *_, kind, symbol = line.split()
        if kind == "U":
            used[file.removesuffix(".o:")].add(symbol)
        elif kind not in "vw":
            definers[symbol].add(file.removesuffix(".o:"))
    assert len(used) > 400

    lacking = {}
    for file in used:
        if index[file]["kernels"] or index[file]["definitions"]:
            chosen = with_helpers({file, ALWAYS}, index)
            symbols = {symbol for each in chosen for symbol in used.get(each, ()) if symbol in definers}
            if missing := {min(definers[symbol]) for symbol in symbols if not definers[symbol] & chosen}:
                lacking[file] = missing
    assert lacking == {}
