"""Runs under QEMU, on the target's Python (3.8 or later). Reads request.json and writes report.json."""

from __future__ import annotations

import importlib
import json
import os
import platform
import re
import runpy
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from packaging import requirements, specifiers, tags, utils


def check_installable(wheel: str, site: str) -> None:
    """Make the checks that pip would make on this system."""
    if not utils.parse_wheel_filename(wheel)[3] & set(tags.sys_tags()):
        raise SystemExit(f"error: {wheel} is not a supported wheel on the target")
    (distribution,) = metadata.distributions(path=[site])
    for needed in distribution.metadata.get_all("Requires-Python", []):
        if platform.python_version() not in specifiers.SpecifierSet(needed):
            raise SystemExit(f"error: {wheel} needs Python {needed}")
    for requirement in map(requirements.Requirement, distribution.requires or []):
        if requirement.name == "numpy" and np.__version__ not in requirement.specifier:
            raise SystemExit(f"error: {wheel} needs {requirement}, and the target has {np.__version__}")


def load(script: str, library: str | None) -> Any:
    """The recipe's `infer`. The user's own `library` may need more than this root has."""
    try:
        if library:
            importlib.import_module("ctypes").CDLL(library)
    except OSError as error:
        reason = re.sub(r"/\S+/", "", f"{library} does not load on the proof's system: {error}")

        def refuse(*_: object) -> None:
            raise NotImplementedError(reason)

        return refuse
    return runpy.run_path(script)["infer"]


def main() -> None:
    request = json.loads(Path("request.json").read_bytes())
    check_installable(request["wheel"], request["site"])
    infer = load(request["script"], request["library"])
    models: list[object] = []
    for number, (model, inputs) in enumerate(request["models"]):
        try:
            ways = infer(model, inputs and list(np.load(inputs).values()))
        except NotImplementedError as error:
            if not request["library"]:  # a build of our own has no excuse
                raise
            models.append([str(error)])
            continue
        if isinstance(ways, str) and not inputs:  # why it fails on zeros
            models.append(ways)
            continue
        if not ways:
            raise SystemExit(f"error: the recipe's infer() gave nothing for {model}")
        files = {way: f"outputs-{number}-{place}.npz" for place, way in enumerate(ways)}
        for way, outputs in ways.items():
            np.savez(files[way], **{f"out{n}": output for n, output in enumerate(outputs)})
        models.append(files)
    glibc = str(os.confstr("CS_GNU_LIBC_VERSION")).split()[-1]
    system = {"python": platform.python_version(), "numpy": np.__version__, "glibc": glibc}
    Path("report.json").write_text(json.dumps({"system": system, "models": models}), encoding="utf-8")


if __name__ == "__main__":
    main()
