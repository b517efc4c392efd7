"""The command line: a thin layer over the API, and the only part that prints."""

from wheelforge.cli.base import main
from wheelforge.cli.commands import boards, build, bundle, cache, releases  # noqa: F401 (each adds to main)

__all__ = ["main"]
