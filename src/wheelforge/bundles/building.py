"""Build the packages that have no wheel, side by side, and say beforehand how long that may take."""

import functools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge._util.documents import read_toml
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.runtimes import Ours
from wheelforge.bundles.shelf import Shelf
from wheelforge.engine import host
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import Phase, Step, in_order
from wheelforge.inputs.debian import Chosen
from wheelforge.inputs.unpack import SourceTree
from wheelforge.pipeline import api
from wheelforge.pipeline.deliver import Artifact
from wheelforge.pipeline.projects import request_for
from wheelforge.runtimes.recipe import FOLDER
from wheelforge.targets.destination import Destination
from wheelforge.targets.toolchain.suite import Suite
from wheelforge.verify.prove.cases import Shapes

_COMPILED = ("*.c", "*.cc", "*.cpp", "*.cxx", "*.pyx", "*.f", "*.f90")
_SECONDS_TO_START, _BYTES_A_SECOND = 15, 20_000  # of a package that times.toml does not list


@dataclass(frozen=True)
class Builder:
    context: Context
    ours: Ours
    shelf: Shelf
    system_packages: Sequence[str]
    shapes: Shapes | None

    def _request(self, offer: Offer) -> tuple[str | Path, Any]:
        """Its builds are not tuned, so that they share the cache with those of `wheelforge build`."""
        board = self.ours.board
        if offer.source == "recipe":
            Destination(board).architectures(())  # refuses a system that no portable build runs on
            options: dict[str, object] = {
                "arch": board.target.arch,
                "python": board.python,
                "version": offer.place,
            }
            if chosen := self.ours.variants_for(offer.name):
                models = [each.info.file for each in self.ours.models_for(offer.name)]
                options |= {"option": chosen, "model": models, "shape": self.shapes}
            return offer.build_as, options
        options = {"board": board, "portable": True, "pure": True, "prove": False}
        # A well-known package has what it needs, and would be built again for each name that is added.
        if self.system_packages and not (offer.build_as and well_known(offer.name)):
            options["system_package"] = list(self.system_packages)
        if offer.source == "project":
            return Path(offer.place), options
        return offer.build_as or self.shelf.file(offer)[0], options

    def has_work(self, offer: Offer) -> bool:
        """Whether anything must be compiled. Raises UsageError if it cannot be built, as with Rust."""
        from wheelforge.pipeline.projects.published import FindSdist  # slow to import

        name, options = self._request(offer)
        request = request_for(name, self.context, **options)
        while True:
            planned = request.plan(host.architecture())
            awaited = [goal.awaits for goal in planned.goals if goal.awaits]
            # A plan knows the backend only once it has the sdist. It needs no tool for that.
            if not (reading := [step for step in awaited if isinstance(step, FindSdist | SourceTree)]):
                break
            make(reading, self.context)
        missing = in_order(planned.steps, skip=lambda step: self.context.cache.has(step.key))
        return any(step.compiles and step.phase in (Phase.CORE, Phase.BIND) for step in missing)

    def seconds(self, offer: Offer) -> int | None:
        """The likely time of its build on this machine. None where no build makes it."""
        if offer.is_wheel:
            return 0 if offer.source in ("recipe", "sdist") else None
        if not self.has_work(offer):
            return 0
        jobs = self.context.settings.jobs or (host.cores() if host.runs_pinned_tools() else 2)
        words = [offer.name, ".".join(sorted(self.ours.variants_for(offer.name)))]
        if known := [_times()[word] for word in words if word in _times()]:
            return int(sum(known) // jobs)
        return _SECONDS_TO_START + self._compiled_bytes(offer) // _BYTES_A_SECOND // jobs

    def _compiled_bytes(self, offer: Offer) -> int:
        from wheelforge.inputs.unpack.archives import extract  # slow to import

        with tempfile.TemporaryDirectory() as scratch:
            if offer.source == "sdist":
                extract(self.shelf.file(offer)[0], Path(scratch), keep=_COMPILED)
            top = Path(offer.place if offer.source == "project" else scratch)
            files = (file for pattern in _COMPILED for file in top.glob(f"[!.]*/**/{pattern}"))
            return sum(file.stat().st_size for file in files if file.is_file())

    def build(self, offers: Sequence[Offer], folder: Path) -> dict[Offer, Artifact]:
        """Raises BuildError."""
        context, requests = self.context, [self._request(offer) for offer in offers]
        results = api.build_all(requests, settings=context.settings, observer=context.observer, into=folder)
        context.outcome.notes += (f"{each.recipe}: {note}" for each in results for note in each.notes)
        wheels = (next(each for each in result.artifacts if each.python) for result in results)
        return dict(zip(offers, wheels, strict=True))

    def system_roots(self) -> tuple[Step, ...]:
        """The user's system packages, from the board's release of Debian, for the proof."""
        board = self.ours.board
        if not (self.system_packages and host.runs_pinned_tools()):
            return ()
        suite = Suite(board.target.system_for(str(board.libc_version)), board.target, host.architecture())
        make([choice := suite.choose_root(self.system_packages)], self.context)
        return (suite.root(self.context.cache.facts(choice.key, Chosen)),)


def well_known(name: str) -> dict[str, Any]:
    """What recipes/packages says of a package."""
    file = FOLDER / f"packages/{name}.toml"
    return read_toml(file) if file.exists() else {}


@functools.cache
def _times() -> dict[str, int]:
    return read_toml(FOLDER / "times.toml")
