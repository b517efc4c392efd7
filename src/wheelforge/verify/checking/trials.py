"""What running a wheel takes, whether under QEMU or on the board itself."""

import json
import re
import shutil
import signal
import stat
import textwrap
import zipfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wheelforge.runtimes.adapters import Runtime
from wheelforge.verify import on_target
from wheelforge.verify.audit.contents import installed_name
from wheelforge.verify.checking.subjects import Subject

SCRIPT = "on_target.py"
# NumPy's own threads would count as the runtime's.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Failure:
    message: str
    missing: str | None = None  # a module that was not found
    lacks_kernel: bool = False  # so no other inputs would run
    untried: bool = False  # what failed is our way of trying it, or may be
    of_numpy: bool = False
    of_loader: bool = False  # a library, or a version of one, was not found
    signal: str | None = None
    timed_out: bool = False


@dataclass(frozen=True)
class Measurement:
    """The times are in seconds. `benching.Figures` explains them."""

    imported: float
    prepared: float
    first: float
    warmup: list[float]
    runs: list[float]
    fallback: str | None
    emulator: str | None  # empty on real hardware, and None where nothing tells
    peak_bytes: int | None = None
    process_threads: int | None = None


def script_of(runtime: Runtime) -> str:
    return f"run-{runtime.name}.py"


def add_scripts(folder: Path, wheels: Iterable[Subject]) -> None:
    shutil.copyfile(on_target.__file__, folder / SCRIPT)
    for runtime in (wheel.runtime for wheel in wheels if wheel.runtime):
        shutil.copyfile(runtime.script, folder / script_of(runtime))


def unpack(wheel: Subject, site: Path) -> None:
    """Install a wheel whose names and sizes `read_subjects` has checked. No link is ever made."""
    with zipfile.ZipFile(wheel.path) as archive:
        for member in archive.infolist():
            member.filename = installed_name(member.filename) or "."
            if not member.is_dir() and member.filename != ".":
                file = Path(archive.extract(member, site))
                file.chmod(0o755 if member.external_attr >> 16 & stat.S_IXUSR else 0o644)


def measure_arguments(wheel: Subject, /, **settings: object) -> list[str]:
    """The script's arguments: one run with the runtime's defaults, unless `settings` say otherwise."""
    assert wheel.runtime
    backend = wheel.runtime.default_backend
    request = {"script": script_of(wheel.runtime), "backend": backend, "default_backend": backend}
    once = {"library": backend, "options": {}, "warmup": 0, "runs": 0, "seconds": 0, "signature": None}
    return ["measure", json.dumps({**request, **once, **settings})]


def read_report(output: bytes, errors: bytes, status: int) -> Measurement | Failure | None:
    """The script's answer, which is None after a load. `status` is a shell's, or subprocess's."""
    lines = errors.decode(errors="replace").splitlines()
    last_line = [line for line in lines if line.strip() and not line.startswith("qemu: uncaught")][-1:]
    try:
        report = json.loads(output.splitlines()[-1])
    except (ValueError, IndexError):
        name = {each.value: each.name for each in signal.Signals}.get(-status if status < 0 else status - 128)
        ending = f"it was killed by {name}" if name else f"it ended with status {status}"
        report = {"failure": {"message": ": ".join([ending, *last_line]), "signal": name}}
    if "failure" not in report:
        return Measurement(**report["measurement"]) if report else None
    message = report["failure"].pop("message")
    if message.endswith(": "):  # an exception with no message, after one that was printed
        message += "".join(last_line)
    # The loader and NumPy give only text, and may end the script before it can report.
    return Failure(
        textwrap.shorten(message, 600),
        of_numpy="numpy" in message.lower(),
        of_loader=bool(re.search("cannot open shared object|version `.*' not found", message)),
        **report["failure"],
    )
