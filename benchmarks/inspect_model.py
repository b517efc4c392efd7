"""Time `inspect` on generated models, through the command and the API, and print a table.

    python benchmarks/inspect_model.py

Writing the largest model takes 1 GB of temporary space and 4 GB of memory.
"""

import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import Measurement, measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from tflite_models import residual_network

RUNS = 3
MODELS = [(400, 16_000), (4_000, 16_000), (400, 3_340_000)]  # operators, bytes of each kernel
# The second call, which has its imports behind it.
API = """import sys, timeit, wheelforge
print(timeit.repeat(lambda: wheelforge.inspect(sys.argv[1]), number=1, repeat=2)[1])"""


def fastest(*arguments: str | Path) -> Measurement:
    return min((measure([sys.executable, *arguments]) for _ in range(RUNS)), key=lambda run: run.wall)


def main() -> None:
    print("| Operators | File | API | Command | With `--html` |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.tflite")
        for operators, weight_bytes in MODELS:
            with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts from its parent's
                writer.submit(residual_network, model, operators, weight_bytes).result()
            command = ["-m", "wheelforge", "inspect", model]
            runs = [fastest(*command), fastest(*command, "--html", model.with_suffix(".html"))]
            cells = [f"{operators:,}", f"{model.stat().st_size / 1e6:,.0f} MB"]
            cells.append(f"{float(fastest('-c', API, model).output):.2f} s")
            cells += [f"{run.wall:.2f} s ({run.cpu:.2f} s CPU), {run.peak_megabytes} MB" for run in runs]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
