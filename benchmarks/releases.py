"""Time `publish` and `download` through the command and the API, and print a table.

    python benchmarks/releases.py

The files are generated, with records of a real build's size. Downloads come from a loopback server. It takes
2.5 GB of temporary space.
"""

import contextlib
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from measure import measure

sys.path += [str(Path(__file__).parents[1] / folder) for folder in ("tests", "tests/release")]
from samples import wheel
from servers import static

CASES = [(60, 5_000_000), (5_000, 1_000), (1, 500_000_000)]  # files, and bytes of each
RECORD = {
    "inputs": {"downloads": [{"from": [f"debian:pool/p{n}.deb"], "sha256": f"{n:064x}"} for n in range(120)]},
    "steps": [
        {"step": "download", "of": f"package-{n}.deb", "key": f"{n:033x}", "seconds": 1} for n in range(220)
    ],
}
# The call alone, which has its imports behind it.
API = """import sys, time, wheelforge
from wheelforge import download, publish
from wheelforge.release import readers, site
wall, cpu = time.monotonic(), time.process_time()
{}
print(f"{{time.monotonic() - wall:.2f}} s ({{time.process_time() - cpu:.2f}} s CPU)")"""


def generate(files: int, size: int) -> None:
    data = os.urandom(size)
    for number in range(files):
        arch, python = ("aarch64", "armhf")[number % 2], ("3.11", "3.13")[number // 2 % 2]
        wheel(f"1.{number // 4}", arch, python, data=data, **RECORD)
    wheel("0.1", folder="one", **RECORD)
    wheel("0.2", folder="two", **RECORD)


def row(title: str, command: list[str], call: str, undo: list[str]) -> None:
    """`undo` are the folders to remove between the two."""
    api = measure([sys.executable, "-c", API.format(call)]).output.strip()
    for folder in undo:
        shutil.rmtree(folder)
    run = measure([sys.executable, "-m", "wheelforge", *command])
    print(
        f"| {title} | {api} | {run.wall:.2f} s ({run.cpu:.2f} s CPU), {run.peak_megabytes} MB |", flush=True
    )


def main() -> None:
    print("| Work | API | Command |\n|---|---|---|")
    for files, size in CASES:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), static(folder) as server:
            os.environ |= {
                "WHEELFORGE_CACHE": "cache",
                "WHEELFORGE_FROM": f"{server.url}/site",
                "WHEELFORGE_OUT": "got",
            }
            with ProcessPoolExecutor(1) as writer:  # a child's peak memory starts from its parent's
                writer.submit(generate, files, size).result()
            what = f"{files:,} x {size / 1e6:g} MB"
            row(
                f"publish {what}", ["publish", "dist", "--to", "site"], "publish('dist', to='site')", ["site"]
            )
            row("add one to that", ["publish", "two", "--to", "site"], "publish('one', to='site')", [])
            command = ["download", "demo", "--board", "pi4-bookworm"]
            row("download one from that", command, "download('demo', board='pi4-bookworm')", ["got"])


if __name__ == "__main__":
    main()
