"""Fingerprint the code that each kind of step runs. Run this file to accept a change to that code.

A fingerprint ignores comments, docstrings, layout, and which module a definition is in.
"""

import ast
import functools
import hashlib
import importlib
import inspect
import json
from pathlib import Path

import wheelforge
from wheelforge.engine.step import Step
from wheelforge.inputs.fetch import Download
from wheelforge.verify.verification import Verification

ACCEPTED = Path(__file__).with_name("step_code.json")
PACKAGE = Path(wheelforge.__file__).parent
# These say when a step runs and how it fails, never what it makes.
_NEUTRAL = ("wheelforge.errors", "wheelforge.engine.cache", "wheelforge.engine.logs", "wheelforge.settings")


@functools.cache
def step_classes():
    for file in PACKAGE.rglob("*.py"):
        if "def run(self, job: Job)" in file.read_text() or "(PickedFiles)" in file.read_text():
            importlib.import_module(
                ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__")
            )
    found = [Step]
    for each in found:
        found += each.__subclasses__()
    return [
        each for each in found if each.__module__.startswith("wheelforge.") and not inspect.isabstract(each)
    ]


def _file(module):
    path = PACKAGE.parent.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


@functools.cache
def _names(module):
    """Each name in a module: its definition, or the module and name that it is imported from."""
    tree, names = ast.parse(_file(module).read_text()), {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            names |= {each.asname or each.name: (node.module, each.name) for each in node.names}
        elif isinstance(node, ast.Import):
            names |= {each.asname or each.name: (each.name, "") for each in node.names}
    for node in tree.body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names[node.name] = node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            stored = (each for each in ast.walk(node) if isinstance(getattr(each, "ctx", None), ast.Store))
            names |= {each.id: node for each in stored if isinstance(each, ast.Name)}
    return names


def reached_by(step):
    """The definitions that a step's class leads to, and the outside modules that they use.

    Other steps are left out, since each has a key of its own.
    """
    others = {each.__name__ for each in step_classes() if each not in step.__mro__}
    queue, seen, code, outside = [(step.__module__, step.__name__)], set(), [], set()
    for module, name in queue:
        if (module, name) in seen or name in others or module in _NEUTRAL:
            continue
        seen.add((module, name))
        if not module.startswith("wheelforge"):
            outside.add(module.partition(".")[0])
        elif isinstance(found := _names(module).get(name), tuple):
            queue.append(found)
        elif found:
            code.append(found)
            for node in ast.walk(found):
                queue += _used_by(node, module)
                script = _file(module).parent / str(getattr(node, "value", ""))
                if isinstance(node, ast.Constant) and script.suffix == ".py" and script.is_file():
                    code.append(ast.parse(script.read_text()))
    return code, outside


def _used_by(node, module):
    if isinstance(node, ast.Name):
        return [(module, node.id)]
    if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
        origin = _names(module).get(node.value.id)
        if isinstance(origin, tuple) and _file(inner := ".".join(origin)).is_file():
            return [(inner, node.attr)]
    return []


def shape(node):
    """Unlike `ast.dump`, this is the same on every version of Python."""
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    if is_docstring or isinstance(node, ast.Import | ast.ImportFrom):
        return ""
    fields = [(name, _parts(value)) for name, value in ast.iter_fields(node)]
    return f"{type(node).__name__}({','.join(f'{name}={text}' for name, text in fields if text)})"


def _parts(value):
    if isinstance(value, list):
        return ";".join(filter(None, map(_parts, value)))
    return shape(value) if isinstance(value, ast.AST) else "" if value is None else repr(value)


@functools.cache
def fingerprints():
    """A download is known by its hash, and a verdict's key has all the code."""
    found = {}
    for step in step_classes():
        if not issubclass(step, Verification | Download):
            shapes = "".join(sorted(map(shape, reached_by(step)[0])))
            found[step.__name__] = (
                f"revision {step.revision}: {hashlib.sha256(shapes.encode()).hexdigest()[:12]}"
            )
    return dict(sorted(found.items()))


if __name__ == "__main__":
    ACCEPTED.write_text(json.dumps(fingerprints(), indent=1) + "\n")
