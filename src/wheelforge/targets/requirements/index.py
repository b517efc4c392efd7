"""Ask the package index what wheels it has, and what they require."""

import contextlib
import functools
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.engine.step import Progress
from wheelforge.errors import WheelforgeError, root_cause
from wheelforge.settings import Settings
from wheelforge.targets.requirements import Machine

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


class Index:
    """Its methods import what they need, which is slow, and is not needed for what a board has already."""

    def __init__(self, machine: Machine, settings: Settings, progress: Progress = lambda *_: None) -> None:
        self._machine, self._settings, self._progress = machine, settings, progress
        self._ranks = {tag: rank for rank, tag in enumerate(machine.tags())}
        self._files: dict[str, DistributionPackage] = {}  # by name
        self._silent: str | None = None  # why it gave no answer, so that there is only one wait
        self.wheels, self.metadata = functools.cache(self._wheels), functools.cache(self._metadata)

    def _wheels(self, name: str, *, yanked: bool) -> dict[Version, Pin]:
        """The best file of each version."""
        found = []
        for file in self._page(name):
            with contextlib.suppress(InvalidWheelFilename):
                _, version, build, offered = parse_wheel_filename(file.filename)
                ranks = [self._ranks[tag] for tag in offered if tag in self._ranks]
                usable = "sha256" in file.digests and (yanked or not file.is_yanked)
                if ranks and usable and self._machine.runs(file.requires_python):
                    self._files[file.filename] = file
                    pin = {"from": f"pypi:{name}/{file.filename}", "sha256": file.digests["sha256"]}
                    found.append(((-min(ranks), build), version, pin | {"size": file.size or 0}))
        return {version: Pin.model_validate(pin) for _, version, pin in sorted(found, key=lambda x: x[0])}

    def _page(self, name: str) -> list["DistributionPackage"]:
        if self._settings.offline:
            raise WheelforgeError(f"the package index is not asked for {name} offline. Run it once online.")
        import requests
        from pypi_simple import NoSuchProjectError

        from wheelforge.inputs.fetch import locate

        cause = self._silent
        try:
            if not cause:
                return locate.pypi_files(name, self._settings)
        except requests.RequestException as error:
            if error.response is None:
                self._silent = str(root_cause(error))
            cause = self._silent if error.response is None else error.response.reason
        except WheelforgeError as error:
            if isinstance(error.__cause__, NoSuchProjectError):  # a private package, say
                return []
            raise WheelforgeError(f"{error}. Check WHEELFORGE_PYPI_INDEX.") from error
        raise WheelforgeError(
            f"the package index gave no page for {name} ({cause}). "
            "Check the network, or set WHEELFORGE_PYPI_INDEX to a mirror."
        )

    def _metadata(self, pin: Pin) -> Distribution:
        from wheelforge.inputs.fetch.download import download
        from wheelforge.inputs.fetch.peek import wheel_metadata

        found = Distribution.parse(wheel_metadata(self._files[pin.filename]))
        if found.name == parse_wheel_filename(pin.filename)[0]:  # and not nothing, or some error page
            return found
        with tempfile.TemporaryDirectory() as scratch:
            download(pin, file := Path(scratch, pin.filename), self._settings, self._progress)
            return Distribution.of(file)
