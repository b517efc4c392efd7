"""Cache keys. A key covers a step's fields, the files that they name, and the code that uses them."""

import dataclasses
import functools
import hashlib
import inspect
import json
import shutil
from pathlib import Path

from pydantic import BaseModel

from wheelforge.errors import UsageError

_ENGINE = Path(__file__).parent
_LITTER = {"__pycache__", ".git", ".DS_Store"}
_SHARED = ("keys.py", "licenses.py")  # steps of several packages use these


def sha256_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def files_under(path: Path) -> dict[str, Path]:
    """A file, or each file in a folder, by a name that starts with `path`'s own."""
    if path.name in _LITTER:
        return {}
    if not path.is_dir():
        return {path.name: path} if path.is_file() else {}
    if path.is_symlink() and path.resolve() in (path.parent.resolve() / path.name).parents:
        raise UsageError(f"{path} is a link to a folder that holds it. Remove the link.")
    return {
        f"{path.name}/{name}": file
        for child in sorted(path.iterdir())
        for name, file in files_under(child).items()
    }


def hashes_under(path: Path) -> dict[str, str]:
    return {name: sha256_of(file) for name, file in files_under(path).items()}


def copy_files(path: Path, folder: Path) -> Path:
    """Put into `folder` a writable copy of just what a key covers of `path`."""
    for name, file in files_under(path).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder / name)
    return folder / path.name


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, default=_plain).encode()).hexdigest()[:24]


def describe(instance: object) -> list[object]:
    """The code and the fields of a dataclass. Fields with `compare=False` change no output and stay out."""
    assert dataclasses.is_dataclass(instance)
    fields = [getattr(instance, field.name) for field in dataclasses.fields(instance) if field.compare]
    classes = [each for each in type(instance).__mro__ if dataclasses.is_dataclass(each)]
    return [
        [_code(str(_ENGINE / name)) for name in (*_SHARED, *getattr(instance, "uses", ()))],
        [_code(inspect.getfile(each)) for each in classes],
        fields,
    ]


def _plain(value: object) -> object:
    if isinstance(value, Path):
        return hashes_under(value)
    if isinstance(value, BaseModel):
        return dict(value)
    return getattr(value, "key", None) or describe(value)


@functools.cache
def _code(module: str) -> str:
    """A module in a subpackage of the engine stands for all the modules beside it."""
    file = Path(module)
    return digest(sorted(file.parent.glob("*.py")) if _ENGINE in file.parents[1:] else file)
