"""Time `bundle` on an application of 30 packages or more, with its downloads and builds in the cache.

    python benchmarks/bundle.py [BOARD]

The goals are 10 s before the proof, and 2 s for an unchanged bundle. Exits 1 if one is missed.
"""

import json
import sys
import tempfile
from pathlib import Path

from command import conclude
from measure import Measurement, measure

import wheelforge
from wheelforge.engine.cache import Cache

RUNS = 3
APPLICATION = ["ai-edge-litert", "scikit-learn", "pillow", "pyyaml", "flask", "requests", "rich", "paho-mqtt"]
APPLICATION += ["python-dateutil", "attrs", "pyserial", "tqdm"]


def run(board: str, out: Path) -> tuple[Measurement, dict]:
    done = measure(
        [sys.executable, "-m", "wheelforge", "bundle", *APPLICATION, "--board", board, "--out", out, "--json"]
    )
    return done, json.loads(done.output)


def before_the_proof(board: str, out: Path, *, checked: bool) -> float:
    """Into an empty folder, so that it resolves afresh. It counts Python's start and the delivery too."""
    cache = Cache(wheelforge.load_settings().cache)
    for entry in () if checked else cache.store.glob("vet-*"):
        cache.discard(entry.name)
    done, result = run(board, out)
    return done.wall - result["seconds"]["prove"]


def main(board: str = "pi5-bookworm") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        _, first = run(board, out := Path(scratch, "first"))
        size = sum(file.stat().st_size for file in out.iterdir()) / 1e6
        print(f"{len(first['packages'])} packages, {size:.0f} MB, for {board}")
        unchecked = before_the_proof(board, Path(scratch, "unchecked"), checked=False)
        fresh = min(before_the_proof(board, Path(scratch, str(n)), checked=True) for n in range(RUNS))
        same = min((run(board, out)[0] for _ in range(RUNS)), key=lambda each: each.wall)
    conclude(
        {
            f"before the proof, with every wheel to check: {unchecked:.1f} s, goal 10 s": unchecked <= 10,
            f"before the proof, with those verdicts kept: {fresh:.1f} s, goal 10 s": fresh <= 10,
            f"unchanged: {same.wall:.2f} s ({same.cpu:.2f} s CPU), goal 2 s": same.wall <= 2,
        }
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
