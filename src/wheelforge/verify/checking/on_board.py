"""Runs on the board's Python (3.7 or later), or under QEMU. Does what its argument asks, and prints JSON."""

from __future__ import annotations

import base64
import contextlib
import io
import json
import os
import re
import sys
import time
from importlib import import_module
from pathlib import Path
from typing import Any

_NUMPY_ABI = r"multiarray failed to import|_ARRAY_API|API version 0x|numpy\.\w+ size changed"


def load(request: Any, report: dict[str, Any]) -> None:
    for name in request["packages"]:
        import_module(name)
    # A package may leave its binaries until they are used.
    for name in request["modules"]:
        try:
            import_module(name)
        except Exception as error:
            # Many object to being imported alone. Only the loader and NumPy speak of the binary.
            of_loader = ".so" in str(getattr(error, "path", "")) and "cannot import name" not in str(error)
            if of_loader or re.search(_NUMPY_ABI, str(error)):
                raise
    for path in request["libraries"]:
        import_module("ctypes").CDLL(path)


def measure(request: Any, report: dict[str, Any]) -> None:
    import numpy as np

    def timed(work: Any) -> Any:
        started = time.perf_counter()
        result = work()
        return result, time.perf_counter() - started

    script = import_module(request["session"])
    runtime, report["import"] = timed(lambda: script.import_runtime(request["modules"]))
    inputs = request["inputs"] and list(np.load(request["inputs"]).values())
    session, report["prepare"] = timed(lambda: script.Session(runtime, request, inputs))
    outputs, report["first"] = timed(session.run)
    stream = io.BytesIO()
    if request["inputs"]:
        plain = [_plain(np, each) for each in outputs]
        np.savez(stream, **{f"out{number}": each for number, each in enumerate(plain)})
    report["fallback"] = session.fallback()
    for phase in ("warmup", "runs"):
        report[phase], deadline = (
            [],
            time.perf_counter() + request["seconds"] / (5 if phase == "warmup" else 1),
        )
        while len(report[phase]) < request[phase] and time.perf_counter() < deadline:
            report[phase].append(timed(session.run)[1])
    report.update(_usage(), emulator=_emulator(), outputs=base64.b64encode(stream.getvalue()).decode())


def _plain(np: Any, output: Any) -> Any:
    """An array that needs no pickle. Text comes as objects, and sequences and maps become their text."""
    if not isinstance(output, np.ndarray):
        return np.array(repr(output))
    return np.array(output.tolist()) if output.dtype == object else output


def _usage() -> dict[str, int]:
    """Without /proc, they stay unknown."""
    with contextlib.suppress(OSError, KeyError):
        lines = Path("/proc/self/status").read_text(errors="replace").splitlines()
        status = dict(line.split()[:2] for line in lines if len(line.split()) > 1)
        return {"peak_bytes": int(status["VmHWM:"]) << 10, "process_threads": int(status["Threads:"])}
    return {}


def _emulator() -> str | None:
    """Empty on real hardware, and None where nothing tells."""
    for file in ("/proc/device-tree/compatible", "/sys/class/dmi/id/sys_vendor"):
        with contextlib.suppress(OSError):
            if re.search(b"dummy-virt|QEMU", Path(file).read_bytes()):
                return "a QEMU virtual machine"
    try:
        # QEMU answers for the first with the program that it runs, and leaves the second to the kernel.
        seen, real = (os.readlink(f"/proc/{name}/exe") for name in ("self", "thread-self"))  # noqa: PTH115
    except OSError:
        return None
    return "" if seen == real else "QEMU"


def main() -> None:
    request = json.loads(sys.argv[1])
    report: dict[str, Any] = {}
    # Runtimes print as they please, so the report takes the standard output for itself.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.chdir(Path(__file__).absolute().parent)
    sys.path[1:1] = [str(Path(site).absolute()) for site in request["sites"]]
    try:
        (measure if "session" in request else load)(request, report)
    except Exception as error:
        report["error"] = f"{type(error).__name__}: {error}"
        report["missing"] = error.name if isinstance(error, ModuleNotFoundError) else None
    json.dump(report, answer)
    answer.flush()
    os._exit(0)  # some runtimes crash or hang as they are torn down


if __name__ == "__main__":
    main()
