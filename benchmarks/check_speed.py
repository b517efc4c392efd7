"""Time `check` on wheels from PyPI and on one of 500 MB, through the command and the API.

    python benchmarks/check_speed.py

The goal is under 1 s for a 20 MB wheel, once the board's data is cached. Exits 1 if it is missed.
"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from command import conclude
from measure import Measurement, measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from verify.check.making import downloaded

RUNS = 3
WHEELS = ["tflite-runtime==2.14.0", "onnxruntime==1.22.0", "duckdb==1.2.2", "scipy==1.14.1"]
BOARD = "pi4-bookworm"
# The second call, which has its imports behind it.
API = f"""import sys, timeit, wheelforge
print(timeit.repeat(lambda: wheelforge.check(sys.argv[1], {BOARD!r}), number=1, repeat=2)[1])"""


def fastest(*arguments: str | Path) -> Measurement:
    runs = [measure([sys.executable, "-m", "wheelforge", *arguments]) for _ in range(RUNS)]
    return min(runs, key=lambda run: run.wall)


def enlarged(wheel: Path, folder: Path) -> Path:
    """With copies of its largest library."""
    copy = Path(shutil.copy(wheel, folder))
    with zipfile.ZipFile(copy, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        largest = max(archive.infolist(), key=lambda member: member.file_size)
        data = archive.read(largest)
        while copy.stat().st_size < 500e6:
            archive.writestr(f"copy{len(archive.namelist())}/{largest.filename}", data)
    return copy


def row(wheel: Path) -> float:
    run = fastest("check", wheel, "--board", BOARD)
    api = float(measure([sys.executable, "-c", API, wheel]).output)
    cells = [" ".join(wheel.name.split("-")[:2]), f"{wheel.stat().st_size / 1e6:.0f} MB", f"{api:.2f} s"]
    cells.append(f"{run.wall:.2f} s ({run.cpu:.2f} s CPU), {run.peak_megabytes} MB")
    print(f"| {' | '.join(cells)} |", flush=True)
    return run.wall


def main() -> None:
    print("| Wheel | Size | API | Command |\n|---|---|---|---|")
    wheels = [downloaded(each) for each in WHEELS]
    seconds = {wheel: row(wheel) for wheel in wheels}
    with tempfile.TemporaryDirectory() as folder:
        row(enlarged(wheels[2], Path(folder)))
    slowest = max(wall for wheel, wall in seconds.items() if wheel.stat().st_size <= 20e6)
    conclude({f"the slowest of 20 MB or less: {slowest:.2f} s, goal 1 s": slowest < 1})


if __name__ == "__main__":
    main()
