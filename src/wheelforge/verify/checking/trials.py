"""What running a wheel takes, whether under QEMU or on the board itself."""

import base64
import json
import math
import shutil
import signal
import stat
import textwrap
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from wheelforge.errors import WheelforgeError
from wheelforge.runtimes.adapters import runtimes
from wheelforge.verify.audit.contents import installed_name
from wheelforge.verify.checking.models import Model
from wheelforge.verify.checking.subjects import Subject

SCRIPT = "on_board.py"
# NumPy's own threads would count as the runtime's.
ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1"}
Report = dict[str, Any]


def add_scripts(folder: Path) -> None:
    shutil.copyfile(Path(__file__).with_name(SCRIPT), folder / SCRIPT)
    for runtime in runtimes():
        shutil.copyfile(runtime.folder / "session.py", folder / f"session_{runtime.name}.py")


def unpack(wheel: Subject, site: Path) -> None:
    """Reading it has held its names and sizes to the limits. No link is ever made."""
    with zipfile.ZipFile(wheel.path) as archive:
        for member in archive.infolist():
            member.filename = installed_name(member.filename) or "."
            if not member.is_dir() and member.filename != ".":
                file = Path(archive.extract(member, site))
                file.chmod(0o755 if member.external_attr >> 16 & stat.S_IXUSR else 0o644)


def save_inputs(model: Model, folder: Path, name: str) -> str | None:
    from wheelforge.verify.prove.compare import Reference  # slow to import

    return Reference.of(model.case).save_inputs(folder / name) and name


def model_request(wheel: Subject, model: Model, /, **settings: Any) -> dict[str, Any]:
    """One run with the runtime's defaults, unless `settings` say otherwise."""
    assert wheel.runtime
    graph = model.info.graphs[0]
    return {
        "session": f"session_{wheel.runtime.name}",
        "modules": wheel.modules,
        "format": model.suffix,
        "input_names": [graph.tensors[place].name for place in graph.inputs],
        "output_names": [graph.tensors[place].name for place in graph.outputs],
        "backend": wheel.runtime.default_backend,
        "options": {},
        "threads": 1,
        "warmup": 0,
        "runs": 0,
        "seconds": 0,
    } | settings


def read_report(output: bytes, errors: bytes, status: int) -> Report:
    """`status` is as a shell gives it, or as subprocess does."""
    try:
        report: Report = json.loads(output.splitlines()[-1])
    except (ValueError, IndexError):
        number = -status if status < 0 else status - 128
        names = {each.value: each.name for each in signal.Signals}
        report = {"signal": names.get(number)}
        ending = f"it was killed by {names[number]}" if number in names else f"it ended with status {status}"
        report["error"] = ": ".join([ending, *_last_words(errors)])
    if "error" in report:
        if report["error"].endswith(": "):  # an exception with no message, after one that was printed
            report["error"] += "".join(_last_words(errors))
        report["error"] = textwrap.shorten(report["error"], 600)
    return report


def _last_words(errors: bytes) -> Sequence[str]:
    lines = errors.decode(errors="replace").splitlines()
    return [line for line in lines if line.strip() and not line.startswith("qemu: uncaught")][-1:]


def compare(model: Model, report: Report, way: str, scratch: Path) -> tuple[float | None, str | None]:
    """The outputs' largest distance from the reference, and what is wrong with them. None for neither."""
    from wheelforge.verify.prove.arrays import Arrays  # slow to import
    from wheelforge.verify.prove.compare import Reference

    reference, distance = Reference.of(model.case), None
    if not reference.outputs:
        return None, None
    (file := scratch / "outputs.npz").write_bytes(base64.b64decode(report["outputs"]))
    try:
        outputs = Arrays.load(file).outputs
        lenient = replace(reference, case=replace(model.case, tolerance=math.inf))
        distance = lenient.hold(way, outputs).error
        reference.hold(way, outputs)
    except WheelforgeError as error:
        return None if distance == math.inf else distance, str(error)
    return distance, None
