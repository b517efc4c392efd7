"""Time `check` on wheels from PyPI and on one of 500 MB, and print a table.

    python benchmarks/check_speed.py

The goal is under 1 s for a 20 MB wheel, once the board's data is cached.
"""

import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

from measure import Measurement, measure

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from check.making import downloaded

RUNS = 3
WHEELS = ["tflite-runtime==2.14.0", "onnxruntime==1.22.0", "duckdb==1.2.2", "scipy==1.14.1"]


def fastest(*arguments: str | Path) -> Measurement:
    runs = [measure([sys.executable, "-m", "wheelforge", *arguments]) for _ in range(RUNS)]
    return min(runs, key=lambda run: run.wall)


def enlarged(wheel: Path, folder: Path) -> Path:
    """With copies of its largest library."""
    copy = Path(shutil.copy(wheel, folder / f"copies_of_{wheel.name}"))
    with zipfile.ZipFile(copy, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        largest = max(archive.infolist(), key=lambda member: member.file_size)
        data = archive.read(largest)
        while copy.stat().st_size < 500e6:
            archive.writestr(f"copy{len(archive.namelist())}/{largest.filename}", data)
    return copy


def row(label: str, size: str, run: Measurement) -> None:
    print(f"| {label} | {size} | {run.wall:.2f} s | {run.cpu:.2f} s | {run.peak_megabytes} MB |", flush=True)


def main() -> None:
    print("| Wheel | Size | Wall | CPU | Memory |\n|---|---|---|---|---|")
    row("none: `list boards`", "", fastest("list", "boards"))
    wheels = [downloaded(each) for each in WHEELS]
    with tempfile.TemporaryDirectory() as folder:
        for wheel in [*wheels, None]:
            file = wheel or enlarged(wheels[2], Path(folder))
            label = " ".join(file.name.split("-")[:2])
            row(
                label,
                f"{file.stat().st_size / 1e6:.0f} MB",
                fastest("check", file, "--board", "pi4-bookworm"),
            )


if __name__ == "__main__":
    main()
