"""Count ARM instructions per inference with our wheel and with another, and print a table.

    python benchmarks/instructions.py ARCH OURS.whl OTHER.whl MODEL.tflite... [--cpu CPU]...

The wheels are for Python 3.11. It needs `cc` and Debian 12's qemu-user on the PATH, because the pinned
QEMU is static and loads no plug-ins. Exits 1 if ours takes more on any.
"""

import argparse
import sys
import tempfile
import zipfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

import pinned
from wheelforge.engine.cache import Cache
from wheelforge.inputs.unpack import SITE_PACKAGES, Tree
from wheelforge.targets.emulator import library_path, root_view
from wheelforge.targets.target import find_target

CPUS = {
    "aarch64": ["cortex-a53", "cortex-a72", "cortex-a76"],
    "armhf": ["cortex-a7", "cortex-a9", "cortex-a15"],
}
# loop: subs r0, r0, 1; bne loop; return
LOOPS = {"aarch64": "000400f1 e1ffff54 c0035fd6", "armhf": "010050e2 fdffff1a 1eff2fe1"}
TURNS = 1_000_000
MARK = 0x7C0FFEE  # no open file has this number

GUEST = f"""
import ctypes, importlib.util, mmap, os, sys
import numpy as np
package = "ai_edge_litert" if importlib.util.find_spec("ai_edge_litert") else "tflite_runtime"
Interpreter = importlib.import_module(package + ".interpreter").Interpreter

def count(work):
    work()  # the first call also prepares
    for times in 1, 2, 0:
        os.path.exists({MARK})
        for _ in range(times):
            work()

page = mmap.mmap(-1, mmap.PAGESIZE, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC)
page.write(bytes.fromhex(sys.argv[1]))
loop = ctypes.CFUNCTYPE(None, ctypes.c_long)(ctypes.addressof(ctypes.c_char.from_buffer(page)))
count(lambda: loop({TURNS}))

for model in sys.argv[2:]:
    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        top = 1 if detail["dtype"] == np.float32 else 127
        value = np.resize(np.linspace(0, top, 251), detail["shape"])
        interpreter.set_tensor(detail["index"], value.astype(detail["dtype"]))
    count(interpreter.invoke)
"""


def count(arch: str, cpu: str, wheel: Path, models: list[Path], scratch: Path) -> list[int]:
    """The instructions of one inference, for each model."""
    target = find_target(arch)
    root = pinned.folder_of(Tree.named(f"python-root-3.11-{arch}"))
    # The official wheel needs the system's libstdc++.
    libraries = pinned.folder_of(Tree.named(f"libraries-bookworm-{arch}"))
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site := scratch / "site")
    plugin, source = scratch / "count.so", Path(__file__).with_suffix(".c")
    pinned.run(["cc", "-shared", "-fPIC", f"-DMARK={MARK}", "-o", plugin, source])

    # Runtimes pick kernels by /proc/cpuinfo. This QEMU would show the host's, but the pinned one knows.
    view = root_view(root, scratch / "root")
    (view / "proc").mkdir()
    show = "print(open('/proc/cpuinfo').read(), end='')"
    (view / "proc/cpuinfo").write_text(pinned.target_python(arch, "3.11", site, "-c", show, cpu=cpu))

    env = {
        "LD_LIBRARY_PATH": f"{library_path(root, target)}:{library_path(libraries, target)}",
        "PYTHONHOME": root / "usr",
        "PYTHONPATH": f"{site}:{root / SITE_PACKAGES}",
        "PYTHONPYCACHEPREFIX": Cache(pinned.SETTINGS.cache).bytecode,
        "PYTHONHASHSEED": 0,
        "OPENBLAS_NUM_THREADS": 1,
    }
    qemu = [target.qemu, "-cpu", cpu, "-L", view, "-plugin", plugin]
    qemu += [word for name, value in env.items() for word in ("-E", f"{name}={value}")]
    output = pinned.run([*qemu, root / "usr/bin/python3.11", "-S", "-c", GUEST, LOOPS[arch], *models])
    totals = [int(line) for line in output.split()]
    # Two calls less one call: start-up and the marks cancel.
    loop, *counts = [(c - b) - (b - a) for a, b, c in zip(*[iter(totals)] * 3, strict=True)]
    if abs(loop - 2 * TURNS) > 10_000:  # Python's call is counted too
        raise SystemExit(f"A loop of {2 * TURNS} instructions was counted as {loop}.")
    print(f"{wheel.name} on {cpu}: a loop of {2 * TURNS} counts as {loop}", file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("arch", choices=CPUS)
    parser.add_argument("ours", type=Path)
    parser.add_argument("other", type=Path)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--cpu", action="append", help="in QEMU's spelling")
    options = parser.parse_args()

    print(f"{'model':34} {'cpu':11} {'ours':>13} {'other':>13} {'ratio':>6}")
    more = False
    for cpu in options.cpu or CPUS[options.arch]:
        counts = []
        for wheel in options.ours, options.other:
            with tempfile.TemporaryDirectory() as scratch:
                counts.append(count(options.arch, cpu, wheel, options.models, Path(scratch)))
        for model, ours, other in zip(options.models, *counts, strict=True):
            print(f"{model.stem:34} {cpu:11} {ours:13,} {other:13,} {ours / other:6.3f}", flush=True)
            more |= ours > other
    sys.exit(more)


if __name__ == "__main__":
    main()
