"""Time `bundle` on an application of 30 packages or more, with its downloads and builds in the cache.

    python benchmarks/bundle.py [BOARD]

The goals are 10 s before the proof, and 2 s for an unchanged bundle. Exits 1 if one is missed.
"""

import sys
import tempfile
import uuid
from pathlib import Path

from command import conclude
from measure import Measurement, measure

RUNS = 3
APPLICATION = ["ai-edge-litert", "pillow", "pyyaml", "fastapi", "uvicorn", "requests", "rich", "paho-mqtt"]
APPLICATION += ["python-dateutil", "attrs", "pyserial", "tqdm", "jinja2"]
# It resolves afresh, and ends as the proof would start. No verdict is cached for a board's new name.
UNTIL_THE_PROOF = """import sys, wheelforge
board, name, out, *requirements = sys.argv[1:]
wheelforge.bundle(
    requirements,
    board=wheelforge.load_board(board).model_copy(update={"name": name}),
    settings=wheelforge.load_settings(out=out),
    observer=lambda event: event.phase == "prove" and event.step.endswith("bundle") and sys.exit(),
)"""


def goal(what: str, runs: list[Measurement], seconds: int) -> dict[str, bool]:
    best = min(runs, key=lambda each: each.wall)
    return {f"{what}: {best.wall:.1f} s ({best.cpu:.1f} s CPU), goal {seconds} s": best.wall <= seconds}


def main(board: str = "pi5-bookworm") -> None:
    with tempfile.TemporaryDirectory() as scratch:
        out, empty = Path(scratch, "dist"), Path(scratch, "empty")
        command = [sys.executable, "-m", "wheelforge", "bundle", *APPLICATION, "--board", board, "--out", out]
        first = measure(command)
        wheels = [file.stat().st_size for file in out.glob("*.whl")]
        print(f"{len(wheels)} packages, {sum(wheels) / 1e6:.0f} MB; the first run took {first.cpu:.0f} s CPU")
        start = [sys.executable, "-c", UNTIL_THE_PROOF, board]
        fresh = [measure([*start, uuid.uuid4().hex, empty, *APPLICATION]) for _ in range(RUNS)]
        same = [measure(command) for _ in range(RUNS)]
    conclude(goal("before the proof", fresh, 10) | goal("unchanged", same, 2))


if __name__ == "__main__":
    main(*sys.argv[1:])
