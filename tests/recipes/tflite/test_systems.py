"""The wheel on systems whose /proc and /sys are missing, or are another machine's."""

from pathlib import Path

import pytest

import pinned
from helpers import CHECKOUT
from wheelforge.inputs.unpack import Tree

pytestmark = pytest.mark.tflite
PROOF = CHECKOUT / "recipes/tflite/proof"
RUN = """
import runpy, sys, numpy as np
infer = runpy.run_path(sys.argv[1] + "/infer.py")["infer"]
for name in ("cnn_float", "cnn_int8"):
    reference = np.load(f"{sys.argv[1]}/{name}.npz")
    ways = infer(f"{sys.argv[1]}/{name}.tflite", [reference["in0"]])
    print(", ".join(way for way in ways if abs(ways[way][0] - reference["out0"]).max() <= 0.004))
"""
A_PC = "".join(
    f"processor\t: {n}\nvendor_id\t: AuthenticAMD\napicid\t\t: {n}\nflags\t\t: fpu sse2\n\n" for n in (0, 1)
)
A_PI_5 = "".join(
    f"processor\t: {n}\nFeatures\t: fp asimd evtstrm aes atomics fphp asimdhp asimdrdm asimddp\n"
    "CPU implementer\t: 0x41\nCPU architecture: 8\n"
    "CPU variant\t: 0x4\nCPU part\t: 0xd0b\nCPU revision\t: 1\n\n"
    for n in range(4)
)
# /proc/cpuinfo, and the lists of CPUs in /sys. None is a file that cannot be opened.
SYSTEMS = {
    "a PC's": (A_PC, "0-1\n"),
    "a newer board's": (A_PI_5, "0-3\n"),
    "no /proc": (None, "0-3\n"),
    "no /sys": (A_PI_5, None),
    "neither": (None, None),
    "empty": ("", ""),
}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("arch", ["aarch64", "armhf", pytest.param("x86_64", marks=pytest.mark.slow)])
def test_xnnpack_runs_whatever_the_system_says_of_its_cpus(ours, tmp_path, arch, system):
    cpuinfo, cpus = SYSTEMS[system]
    lists = {f"sys/devices/system/cpu/{name}": cpus for name in ("possible", "present", "online")}
    cache = {"level": "2\n", "size": "1024K\n", "shared_cpu_list": "0\n"}  # which a Cortex-A9 lacks
    lists |= {f"sys/devices/system/cpu/cpu0/cache/index2/{name}": cpus and cache[name] for name in cache}
    for name, text in {"proc/cpuinfo": cpuinfo, **lists}.items():
        (file := tmp_path / "root" / name).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            file.mkdir()  # QEMU would show the host's file in the place of a missing one
        else:
            file.write_text(text)
    for name in ("lib", "lib64", "usr"):
        Path("root", name).symlink_to(pinned.folder_of(Tree.named(f"python-root-3.11-{arch}")) / name)
    ways = pinned.target_python(
        arch, "3.11", ours(arch), "-c", RUN, PROOF, qemu_options=["-L", tmp_path / "root"]
    )
    assert ways == "XNNPACK, built-in kernels\n" * 2
