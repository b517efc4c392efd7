"""Build TFLite for three architectures, and hold its inference to the official LiteRT's on real models.

LiteRT has no wheel for armhf, so there the other side is our own 2.14.1.
Needs what instructions.py needs. The models and the other wheels come from PyPI. Exits 1 if a goal is missed.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import pinned
import wheelforge
from verify.check.making import downloaded
from wheelforge.inputs.unpack import Tree
from wheelforge.targets.target import architectures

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


def built(arch: str, out: str, version: str | None = None) -> Path:
    settings = wheelforge.load_settings(out=out)
    result = wheelforge.build("tflite", arch=arch, python="3.11", version=version, settings=settings)
    return next(each.path for each in result.artifacts if each.python)


def misses(arch: str, out: str) -> bool:
    other = built(arch, out, "2.14.1") if arch == "armhf" else downloaded("ai-edge-litert==2.5.1", arch)
    wheels = [built(arch, out), other]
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
        sys.exit(sum(misses(arch, folder) for arch in sys.argv[1:] or architectures()) > 0)
