"""Runs on a board or under QEMU, on Python 3.7 or later: `on_target.py ACTION ARGUMENT`.

`prove`, `imports` and `attempts` take a JSON file, and answer in it. `load` and `measure` take JSON, and
print theirs. A recipe's proof script runs the models. docs/recipes.md says what it defines.
"""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import platform
import re
import runpy
import signal
import sys
import time
import traceback
from importlib import import_module
from importlib.machinery import ExtensionFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any

OUTPUTS = "outputs.npz"  # where `measure` leaves them, beside this script
_IMPORT_SECONDS = 900
_STARTED: set[str] = set()  # the files of the compiled modules that have run to their end
_TYPE, _SUPPORT = r"(\btype|float\d|int\d|complex\d|bool)", "(support|implement)"
_NO_KERNEL = f"rebuild with this model|{_SUPPORT}.*{_TYPE}|{_TYPE}.*{_SUPPORT}|type [!=]= k"
# What a module says when it is fine, but wants another to be imported first.
OF_ORDER = r"partially initialized|circular import|cannot import name|generic_type:|type not registered yet"


def lacks_kernel(message: str, phrases: tuple[str, ...] = ()) -> bool:
    """Whether a runtime says that it lacks a kernel, which no inputs excuse. `phrases` are its own."""
    return bool(re.search("|".join([_NO_KERNEL, *map(re.escape, phrases)]), message, re.IGNORECASE))


def _infer(script: Any, model: str, inputs: Any, signature: str | None) -> Any:
    _require_signatures(script, signature)
    return script["infer"](model, inputs, *([] if signature is None else [signature]))


class _OneSignature(NotImplementedError):
    pass


def _require_signatures(script: Any, signature: str | None) -> None:
    if signature is not None and "signature" not in inspect.signature(script["infer"]).parameters:
        raise _OneSignature("this runtime runs only a model's first signature")


def prove(request: Any) -> dict[str, Any]:
    """Run each model in every way that the recipe has. Any other failure than those reported is fatal."""
    _check_installable(request["wheel"], request["site"])
    system = _system(numpy=import_module("numpy").__version__)
    library = request["library"]  # the user's own, which may need more than this root has
    try:
        if library:
            import_module("ctypes").CDLL(library)
    except OSError as error:
        reason = re.sub(r"/\S+/", "", f"{library} does not load on the proof's system: {error}")
        return {"system": system, "models": [{"unsupported": reason} for _ in request["models"]]}
    script = runpy.run_path(request["script"])
    models: list[object] = []
    for number, (model, inputs, signature, refused) in enumerate(request["models"]):
        print(f"running {Path(model).name} {signature or ''}", flush=True)  # for the log of a crash
        if refused and not inputs and _crashes(script, model, None, signature):
            models.append({"on_zeros": "it crashed"})
            continue
        try:
            ways = _infer(script, model, _read_inputs(inputs), signature)
        except NotImplementedError as error:
            if not (library or isinstance(error, _OneSignature)):  # a build of our own has no excuse
                raise
            models.append({"unsupported": str(error)})
            continue
        if isinstance(ways, str) and not inputs:
            models.append({"on_zeros": ways, "lacks_kernel": lacks_kernel(ways, script.get("LACKING", ()))})
            continue
        if not ways:
            raise SystemExit(f"error: the recipe's infer() gave nothing for {model}")
        files = {way: f"outputs-{number}-{place}.npz" for place, way in enumerate(ways)}
        for way, outputs in ways.items():
            save(files[way], outputs)
        models.append({"outputs": files})
    return {"system": system, "models": models}


def _crashes(*arguments: Any) -> bool:
    child = os.fork()
    if not child:
        try:
            _infer(*arguments)
        finally:
            os._exit(0)
    return bool(os.waitpid(child, 0)[1])


def _check_installable(wheel: str, site: str) -> None:
    """Make the checks that pip would make on this system."""
    from importlib import metadata  # a board may lack it, or packaging

    import numpy as np
    from packaging import requirements, specifiers, tags, utils

    if not utils.parse_wheel_filename(wheel)[3] & set(tags.sys_tags()):
        raise SystemExit(f"error: {wheel} is not a supported wheel on the target")
    (distribution,) = metadata.distributions(path=[site])
    for needed in distribution.metadata.get_all("Requires-Python", []):
        if platform.python_version() not in specifiers.SpecifierSet(needed):
            raise SystemExit(f"error: {wheel} needs Python {needed}")
    for requirement in map(requirements.Requirement, distribution.requires or []):
        if requirement.name == "numpy" and np.__version__ not in requirement.specifier:
            raise SystemExit(f"error: {wheel} needs {requirement}, and the target has {np.__version__}")


def imports(names: list[str]) -> dict[str, Any]:
    """Import the modules of a project's wheel."""
    runs, not_run = [], []
    for name in names:
        try:
            _import(name)
            runs.append({"model": f"import {name}"})
        except ModuleNotFoundError as error:
            # A part of the wheel may be for users who have another package, which it does not require.
            if not error.name or find_spec(error.name.partition(".")[0]):
                raise
            reason = f"it needs {error.name}, which the project does not require"
            not_run.append({"model": f"import {name}", "reason": reason})
        except ImportError as error:
            # It has loaded, and has imported a module that is meant to be imported first.
            if f"partially initialized module '{name}'" not in str(error):
                raise
            import_module(name.rpartition(".")[0] or name)  # which fails if the package starts the cycle
            not_run.append({"model": f"import {name}", "reason": "it is in a cycle of imports"})
    return {"system": _system(), "runs": runs, "not_run": not_run}


def _system(**others: str) -> dict[str, str]:
    libc, version = platform.libc_ver()
    return {"python": platform.python_version(), **others, libc: version}


def load(request: Any) -> dict[str, Any]:
    for name in request["packages"]:
        import_module(name)
    for script in request["scripts"]:  # a runtime's imports what applications do
        runpy.run_path(script)
    for path in request["libraries"]:
        import_module("ctypes").CDLL(path)
    # A package may leave its binaries until they are used. Some need others first, so all get two tries.
    firsts = {name: _import_error(name) for name in request["modules"]}
    errors = [error for name, error in firsts.items() if error and _import_error(name)]
    for error in errors:
        if not (re.search(OF_ORDER, str(error)) or isinstance(error, ModuleNotFoundError)):
            raise error
    return _failure(errors[0], untried=True) if errors else {}


def _import_error(name: str) -> Exception | None:
    try:
        _import(name)
    except Exception as error:
        return error
    return None


def _import(name: str) -> None:
    """Import a module, unless its package has loaded its file under another name, as OpenCV's does."""
    package, dot, _ = name.partition(".")
    import_module(package)
    if dot and not any(f"/{name.replace('.', '/')}." in file for file in _STARTED):
        import_module(name)


def _note_started_extensions() -> None:
    start = ExtensionFileLoader.exec_module

    def exec_module(self: ExtensionFileLoader, module: Any) -> None:
        start(self, module)
        _STARTED.add(self.path)

    ExtensionFileLoader.exec_module = exec_module  # type: ignore[method-assign]


def attempts(names: list[str]) -> dict[str, Any]:
    """Import the modules of an application, and say how each failed. Some need others first."""
    firsts = {name: _attempt(name) for name in names}
    return {"system": _system(), "failures": {name: each and _attempt(name) for name, each in firsts.items()}}


def _attempt(name: str) -> dict[str, object] | None:
    print(f"import {name}", flush=True)  # so that a crash has a name
    signal.alarm(_IMPORT_SECONDS)
    try:
        _import(name)
    except (Exception, SystemExit) as error:
        traceback.print_exc()
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        return {"message": f"{type(error).__name__}: {error}", "missing": missing}
    return None


def measure(request: Any) -> dict[str, Any]:
    """Run one model on one backend, and time each part."""
    inputs, report = _read_inputs(request["inputs"]), {}
    script, report["imported"] = _timed(runpy.run_path, request["script"])
    try:
        _require_signatures(script, request["signature"])
        if hasattr(script.get("Session"), "fallback"):  # the name alone may be the runtime's own class
            session, report["prepared"] = _timed(script["Session"], request, inputs)
        else:
            session, report["prepared"] = _timed(_InferSession, script, request, inputs)
        outputs, report["first"] = _timed(session.run)
    except Exception as error:
        lacking = lacks_kernel(str(error), script.get("LACKING", ()))
        return _failure(error, lacks_kernel=lacking, untried=isinstance(error, _OneSignature))
    save(OUTPUTS, outputs if request["inputs"] else [])
    del outputs  # or they would count in the peak of memory
    report["fallback"] = session.fallback()
    for phase, seconds in (("warmup", request["seconds"] / 5), ("runs", request["seconds"])):
        report[phase], deadline = [], time.perf_counter() + seconds
        while len(report[phase]) < request[phase] and time.perf_counter() < deadline:
            report[phase].append(_timed(session.run)[1])
    return {"measurement": {**report, **_usage(), "emulator": _emulator()}}


class _InferSession:
    """The session of a script that has only `infer`. A backend is one of its ways, by default the first."""

    def __init__(self, script: Any, request: Any, inputs: Any) -> None:
        self._script, self._request, self._inputs = script, request, inputs

    def run(self) -> Any:
        ways = _infer(self._script, self._request["model"], self._inputs, self._request["signature"])
        if isinstance(ways, str) or not ways:
            raise RuntimeError(ways or "the recipe's infer() gave nothing")
        self._way = self._request["backend"] if self._request["backend"] in ways else next(iter(ways))
        return ways[self._way]

    def fallback(self) -> str | None:
        if self._request["backend"] in (self._way, self._request["default_backend"]):
            return None
        return f"{self._request['backend']} gave no outputs, so these are from {self._way}"


def _timed(work: Any, *arguments: Any) -> Any:
    started = time.perf_counter()
    return work(*arguments), time.perf_counter() - started


def _read_inputs(file: str | None) -> Any:
    import numpy as np  # even with no file, or its import would be timed as the runtime's

    return list(np.load(file).values()) if file else None


def plain(output: Any) -> Any:
    """An array that needs no pickle. A sequence or a map becomes the row of all the values in it."""
    import numpy as np

    if isinstance(output, dict):
        output = [output[key] for key in sorted(output)]
    if isinstance(output, list) and any(isinstance(each, (dict, np.ndarray)) for each in output):
        return np.concatenate([plain(each).ravel() for each in output])
    array = np.asarray(output)
    if array.dtype != object:
        return array
    return array.astype(bytes if any(isinstance(each, bytes) for each in array.flat) else str)


def save(file: str, outputs: Any, inputs: Any = ()) -> None:
    sides = {"in": inputs, "out": outputs}
    arrays = {f"{name}{n}": plain(each) for name, side in sides.items() for n, each in enumerate(side)}
    import_module("numpy").savez(file, **arrays)


def _usage() -> dict[str, int]:
    """Memory and threads. Without /proc, they stay unknown."""
    with contextlib.suppress(OSError, KeyError):
        lines = Path("/proc/self/status").read_text(errors="replace").splitlines()
        status = dict(line.split()[:2] for line in lines if len(line.split()) > 1)
        return {"peak_bytes": int(status["VmHWM:"]) << 10, "process_threads": int(status["Threads:"])}
    return {}


def _emulator() -> str | None:
    """The emulator's name. Empty on real hardware, and None where nothing tells."""
    for file in ("/proc/device-tree/compatible", "/sys/class/dmi/id/sys_vendor"):
        with contextlib.suppress(OSError):
            if re.search(b"dummy-virt|QEMU", Path(file).read_bytes()):
                return "a QEMU virtual machine"
    try:
        # QEMU answers for the first with the program that it runs, and leaves the second to the kernel.
        seen, real = (os.readlink(f"/proc/{name}/exe") for name in ("self", "thread-self"))
    except OSError:
        return None
    return "" if seen == real else "QEMU"


def _failure(error: Exception, **facts: bool) -> dict[str, Any]:
    message = f"{type(error).__name__}: {error}"
    missing = error.name if isinstance(error, ModuleNotFoundError) else None
    return {"failure": {"message": message, "missing": missing, **facts}}


def main(action: str, argument: str) -> None:
    _note_started_extensions()
    if action in ("prove", "imports", "attempts"):
        file = Path(argument)
        del sys.argv[1:]  # some modules read them as they are imported
        report = globals()[action](json.loads(file.read_bytes()))
        file.write_text(json.dumps(report), encoding="utf-8")
        if action == "attempts":
            os._exit(0)  # as below
        return
    request = json.loads(argument)
    # Runtimes print as they please, so the report takes the standard output for itself.
    answer = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    os.chdir(Path(__file__).absolute().parent)
    sys.path[1:1] = [str(Path(site).absolute()) for site in request["sites"]]
    try:
        report = (measure if action == "measure" else load)(request)
    except Exception as error:
        report = _failure(error)
    json.dump(report, answer)
    answer.flush()
    os._exit(0)  # some runtimes crash or hang as they are torn down


if __name__ == "__main__":
    main(*sys.argv[1:])
