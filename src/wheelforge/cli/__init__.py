"""The command line: a thin layer over the API, and the only part that prints."""

import importlib
import pkgutil

from wheelforge.cli.base import main

__all__ = ["main"]

# Each module there adds its commands to `main`.
for _module in pkgutil.iter_modules([f"{__path__[0]}/commands"]):
    importlib.import_module(f"{__name__}.commands.{_module.name}")
