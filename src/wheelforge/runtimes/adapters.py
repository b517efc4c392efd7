"""What checking and timing must know of each runtime: the data in recipes/*/board/."""

import functools
import re
from collections.abc import Collection
from pathlib import Path
from typing import Literal

from pydantic import Field

from wheelforge._util.documents import Document, read_toml, validate
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.runtimes.recipe_files import load_recipe


class Opened(Document):
    """A vendor's library that the runtime opens with dlopen, so that no binary lists it as needed."""

    source: str  # where the board's copy comes from
    symbols: tuple[str, ...] = ()  # that every release looks up
    other_symbols: tuple[str, ...] = ()  # looked up by the releases whose binaries name them
    needs: tuple[str, ...] = ()  # that it opens in turn
    distributions: tuple[str, ...] = ()  # the wheels that are made to open it
    operators: tuple[str, ...] = ()  # the custom operators that only it can run
    on_pc: str = ""  # where an x86-64 library of this name comes from
    tidl: bool = False  # whether it is part of a TIDL release


class Runtime(Document):
    format: Literal[1]
    folder: Path  # a recipe's board/, which may hold models.py
    modules: tuple[str, ...]  # a wheel with one of these is the runtime's
    suffixes: tuple[str, ...]  # of the models that it runs
    backends: re.Pattern[str]
    default_backend: str
    backends_help: str
    opens: dict[str, Opened] = Field(default_factory=dict)
    tidl: dict[str, tuple[int, ...]] = Field(default_factory=dict)  # the SDKs that took each version

    @property
    def name(self) -> str:
        return self.folder.parent.name

    @property
    def script(self) -> Path:
        """The recipe's proof script, which runs its models for `check` and `bench` too."""
        return load_recipe(self.folder.parent).proof.script


@functools.cache
def runtimes() -> list[Runtime]:
    files = sorted(FOLDER.glob("*/board/runtime.toml"))
    return [validate(Runtime, read_toml(file) | {"folder": file.parent}, file, file.parent) for file in files]


def runtime_of(modules: Collection[str]) -> Runtime | None:
    return next((each for each in runtimes() if set(each.modules) & set(modules)), None)


def opened_libraries() -> dict[str, Opened]:
    return {name: opened for runtime in runtimes() for name, opened in runtime.opens.items()}
