"""Run the benchmarks, one after another. Exits 1 if any misses a goal.

It takes about four hours on 2 cores. Give names to run just those.
"""

import subprocess
import sys
from pathlib import Path

RUNS = {
    "tflite": ["build.py"],
    "onnxruntime": ["against_gcc.py", "onnxruntime", "--sample", "60"],
    "pyarmnn": ["against_gcc.py", "pyarmnn", "--sample", "40"],
    "inference": ["against_official.py"],
    "bundle": ["bundle.py"],
    "flex": ["flex.py"],
    "packages": ["packages.py"],
    "remote-cache": ["remote_cache.py"],
    "inspect": ["inspect_model.py"],
    "check": ["check_speed.py"],
    "releases": ["releases.py"],
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - RUNS.keys():
        sys.exit(f"Unknown benchmark {min(unknown)!r}. Choose from: {', '.join(RUNS)}.")
    missed = []
    for name in sys.argv[1:] or RUNS:
        script, *arguments = RUNS[name]
        print(f"\n## {name}\n", flush=True)
        if subprocess.run([sys.executable, Path(__file__).with_name(script), *arguments]).returncode:
            missed.append(name)
    sys.exit(f"\nMissed a goal, or failed: {', '.join(missed)}" if missed else 0)
