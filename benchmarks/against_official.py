"""Build TFLite for three architectures, and hold its inference to the official wheels' on real models.

Needs what instructions.py needs. The models and the other wheels come from PyPI. Exits 1 if a goal is missed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from check.making import downloaded

import pinned
import wheelforge
from wheelforge import catalog
from wheelforge.unpack import Tree

HERE = Path(__file__).parent
COUNTED = ["face_detection_short_range", "face_landmark", "hand_landmark_full"]  # emulation is slow
TIMED = [*COUNTED, "palm_detection_full", "pose_detection", "pose_landmark_full"]


def models(names: list[str]) -> list[Path]:
    """The float ones, and then the same in int8."""
    found = {file.stem: file for file in pinned.installed("mediapipe==0.10.14").rglob("*.tflite")}

    def quantize(folder: Path) -> None:
        site = pinned.installed("tensorflow-cpu==2.14.1", "numpy==1.26.4", options=())
        pinned.host_python([site], HERE / "int8_models.py", folder, *(found[name] for name in TIMED))

    int8 = pinned.kept("mediapipe-int8", quantize)
    return [*(found[name] for name in names), *(int8 / f"{name}_int8.tflite" for name in names)]


def misses(arch: str, out: str) -> bool:
    result = wheelforge.build("tflite", arch=arch, python="3.11", settings=wheelforge.load_settings(out=out))
    (ours,) = (each.path for each in result.artifacts if each.python)
    wheels = [ours, downloaded("tflite-runtime==2.14.0", catalog.find_target(arch).machine)]
    print(f"\n{arch}", flush=True)
    if arch != "x86_64":
        done = subprocess.run([sys.executable, HERE / "instructions.py", arch, *wheels, *models(COUNTED)])
    else:
        python = pinned.folder_of(Tree.named("host-python-3.11-x86_64")) / "usr/bin/python3.11"
        env = {"PYTHONPATH": str(pinned.installed("numpy==1.26.4"))}
        done = subprocess.run([python, "-B", HERE / "inference.py", *wheels, *models(TIMED)], env=env)
    return done.returncode != 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(sum(misses(arch, folder) for arch in sys.argv[1:] or catalog.targets()) > 0)
