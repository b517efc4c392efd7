"""Ask the package index what wheels and sdists it has, and what they require."""

import contextlib
import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.utils import (
    InvalidSdistFilename,
    InvalidWheelFilename,
    parse_sdist_filename,
    parse_wheel_filename,
)
from packaging.version import Version
from pydantic import ValidationError

from wheelforge._util.pins import Pin
from wheelforge._util.wheels import Distribution
from wheelforge.engine.step import Progress
from wheelforge.errors import WheelforgeError, root_cause
from wheelforge.settings import Settings
from wheelforge.targets.requirements import Machine, is_sdist, project_of

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


class Index:
    """Its methods import what they need, which is slow, and is not needed for what a board has already."""

    def __init__(self, machine: Machine, settings: Settings, progress: Progress = lambda *_: None) -> None:
        self._machine, self._settings, self._progress = machine, settings, progress
        self._ranks = {tag: rank for rank, tag in enumerate(machine.tags())}
        self._files: dict[str, DistributionPackage] = {}  # by name
        self._silent: str | None = None  # why it gave no answer, so that there is only one wait
        self._siblings: dict[tuple[str, Version], Pin] = {}  # a wheel of each release, for any machine
        self.wheels, self.sdists = functools.cache(self._wheels), functools.cache(self._sdists)
        self.metadata = functools.cache(self._metadata)

    def _wheels(self, name: str, *, yanked: bool) -> dict[Version, Pin]:
        """The best file of each version."""
        found = []
        for file, pin in self._usable(name, yanked):
            with contextlib.suppress(InvalidWheelFilename):
                _, version, build, offered = parse_wheel_filename(file.filename)
                if "linux" in file.filename or (name, version) not in self._siblings:
                    self._siblings[name, version] = pin
                if ranks := [self._ranks[tag] for tag in offered if tag in self._ranks]:
                    found.append(((-min(ranks), build), version, pin))
        return {version: pin for _, version, pin in sorted(found, key=lambda x: x[0])}

    def _sdists(self, name: str, *, yanked: bool) -> dict[Version, Pin]:
        found = {}
        for file, pin in self._usable(name, yanked):
            with contextlib.suppress(InvalidSdistFilename):
                found[parse_sdist_filename(file.filename)[1]] = pin
        return found

    def _usable(self, name: str, yanked: bool) -> Iterator[tuple["DistributionPackage", Pin]]:
        for file in self.page(name):
            offered = "sha256" in file.digests and (yanked or not file.is_yanked)
            if offered and self._machine.runs(file.requires_python):
                self._files[file.filename] = file
                pin = {"from": f"pypi:{name}/{file.filename}", "sha256": file.digests["sha256"]}
                with contextlib.suppress(ValidationError):  # some old files have spaces in their names
                    yield file, Pin.model_validate(pin | {"size": file.size or 0})

    def page(self, name: str) -> list["DistributionPackage"]:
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

        if is_sdist(pin):  # which can say what it requires only as it is built, but its wheels have said so
            name, version = project_of(pin), parse_sdist_filename(pin.filename)[1]
            sibling = self._siblings.get((name, version))
            return self.metadata(sibling) if sibling else Distribution(name, str(version))
        found = Distribution.parse(wheel_metadata(self._files[pin.filename]))
        if found.name == parse_wheel_filename(pin.filename)[0]:  # and not nothing, or some error page
            return found
        with tempfile.TemporaryDirectory() as scratch:
            download(pin, file := Path(scratch, pin.filename), self._settings, self._progress)
            return Distribution.of(file)
