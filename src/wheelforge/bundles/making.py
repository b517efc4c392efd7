"""One run of `bundle`, from the request to the folder."""

import re
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from wheelforge._util.documents import validate
from wheelforge._util.files import holding
from wheelforge.bundles import Bundle, BundledPackage, BundleOptions
from wheelforge.bundles.asking.destination import board_of, machine_of
from wheelforge.bundles.asking.reading import read_wishes
from wheelforge.bundles.asking.wishes import COMMAND
from wheelforge.bundles.building import Builder
from wheelforge.bundles.choosing import Chooser
from wheelforge.bundles.gathering import Gathered, Gatherer
from wheelforge.bundles.listing import Listing
from wheelforge.bundles.notes import notes_on
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.proving.proof import Prover
from wheelforge.bundles.ranking import Ranking
from wheelforge.bundles.runtimes import Ours
from wheelforge.bundles.shelf import Shelf
from wheelforge.bundles.writing.documents import describe, documents
from wheelforge.bundles.writing.folder import OutFolder
from wheelforge.engine import keys
from wheelforge.engine.context import Context, Event
from wheelforge.engine.step import Phase
from wheelforge.errors import UsageError, unknown
from wheelforge.pipeline import deliver
from wheelforge.pipeline.record import RecordedProof
from wheelforge.pipeline.request import names_in
from wheelforge.release.bundle_record import FORMAT, BundleRecord
from wheelforge.runtimes import variants
from wheelforge.runtimes.model_files import Paths, as_list
from wheelforge.settings import PackageKeys, Settings

if TYPE_CHECKING:
    from wheelforge.verify.checking.models import Model


class Making:
    def __init__(self, requirements: Paths, options: BundleOptions, context: Context) -> None:
        if wrong := options.keys() - BundleOptions.__optional_keys__:
            raise TypeError(unknown("argument", min(wrong), sorted(BundleOptions.__optional_keys__)))
        if (test := options.get("test")) is not None and not test.strip():
            raise UsageError("--test is empty. Give a command, or leave it out.")
        self._started, self._options = time.monotonic(), options
        self._board = board_of(options.get("board"), options.get("arch"), options.get("python"))
        machine, offline = machine_of(self._board), context.settings.offline
        self._wishes = wishes = read_wishes(requirements, options, machine, offline=offline)
        self._system_packages = _system_packages(options, context.settings)
        # They go to the builds that may need them, and not to all.
        changes: dict[str, object] = {"system_packages": ()}
        changes |= {"pypi_index": wishes.index} if isinstance(wishes.index, str) else {}
        self._context = context = replace(context, settings=context.settings.model_copy(update=changes))
        asked, switches = variants.asked_for(options)
        self._ours = Ours(self._board, context.settings, asked | switches, self._models())
        self._builder = Builder(
            context, self._ours, Shelf(context, self._ours), self._system_packages, options.get("shape")
        )
        self._prover = Prover(context, self._ours, names_in("module", options.get("no_import", ())), test)

    def _models(self) -> list["Model"]:
        if not (paths := as_list(self._options.get("model", ()))):
            return []
        # Slow to import.
        from wheelforge.runtimes.adapters import Runtimes
        from wheelforge.verify.checking.models import read_all

        return read_all(paths, Runtimes(), self._options.get("shape"))

    def run(self) -> Bundle:
        cache, path = self._context.cache, self._context.settings.out
        lock = cache.lock(f"bundle-{keys.digest(str(path.resolve()))}")
        blocked = Event(Phase.PROVE, "bundle", "blocked")
        with cache.in_use(), holding(lock, lambda: self._context.observer(blocked)):
            gatherer = self._gatherer(out := OutFolder(path))
            if self._options.get("dry_run"):
                return self._plan(gatherer)
            deliver.prepare(path)
            with tempfile.TemporaryDirectory(dir=cache.work, prefix="bundle-") as scratch:
                return self._make(gatherer, out, Path(scratch))

    def _gatherer(self, out: OutFolder) -> Gatherer:
        wishes, shelf = self._wishes, self._builder.shelf
        earlier = {} if self._options.get("upgrade") else out.earlier(self._board, self._system_packages)
        ranking = Ranking(wishes, Listing(wishes, self._context.settings), self._ours, shelf, earlier)
        return Gatherer(Chooser(wishes, ranking, shelf), self._builder)

    def _plan(self, gatherer: Gatherer) -> Bundle:
        self._builder.system_roots()  # refuses a wrong name
        chosen = gatherer.settle()
        listed = _listed(chosen, gatherer.graph(chosen))
        packages = [replace(each, likely_seconds=self._builder.seconds(chosen[each.name])) for each in listed]
        return self._result(gatherer, chosen, packages)

    def _make(self, gatherer: Gatherer, out: OutFolder, scratch: Path) -> Bundle:
        added = self._builder.system_roots()  # a wrong name is refused before anything compiles
        wheels = gatherer.gather(scratch / "built")
        chosen = {name: wheel.offer for name, wheel in wheels.items()}
        graph = gatherer.graph(chosen)
        record, before = self._record(gatherer, wheels, graph, out), self._elapsed()
        proof, output = self._prover.prove(record, list(wheels.values()), added, scratch)
        record, seconds = record.model_copy(update={"proof": proof}), {"gather": before}
        seconds["prove"] = round(self._elapsed() - before, 2)
        out.deliver({each.file: each.sha256 for each in wheels.values()}, documents(record, self._board))
        packages = [
            replace(each, version=own.version, path=out.path / own.record.file)
            for each, own in zip(_listed(chosen, graph), record.packages, strict=True)
        ]
        return replace(
            self._result(gatherer, chosen, packages, **seconds),
            out=out.path,
            proof="passed" if proof.runs else "not run",
            proof_details=proof.model_dump(exclude={"status"}, exclude_unset=True),
            test_output=output,
        )

    def _record(
        self, gatherer: Gatherer, wheels: dict[str, Gathered], graph: dict[str, list[str]], out: OutFolder
    ) -> BundleRecord:
        provided, packages = {name for each in wheels.values() for name in each.vetted.provides}, []
        for name, wheel in wheels.items():
            own = describe(
                wheel, self._board, graph[name], provided, list(self._prover.modules(wheel).imports)
            )
            is_theirs = out.was_there(wheel.file.name, wheel.sha256)
            packages.append(own.model_copy(update={"was_there": True}) if is_theirs else own)
        return BundleRecord(
            format=FORMAT,
            name=self._name(gatherer),
            board=self._board.name,
            arch=self._board.arch,
            python=str(self._board.python),
            system_packages=self._system_packages,
            proof=RecordedProof(status="not run"),
            packages=packages,
        )

    def _name(self, gatherer: Gatherer) -> str:
        """That of the project, or of the first requirement. The first line of a file is no application's."""
        is_named = self._wishes.wanted[0].origin == COMMAND
        name = gatherer.chooser.roots[0].name if is_named else self._wishes.name or "app"
        return re.sub(r"[^a-z0-9]+", "-", name).strip("-")[:80] or "app"

    def _result(
        self, gatherer: Gatherer, chosen: dict[str, Offer], packages: list[BundledPackage], **seconds: float
    ) -> Bundle:
        board, said = self._board, notes_on(chosen, gatherer.chooser, gatherer.vetted)
        notes = list(dict.fromkeys([*said, *self._context.outcome.notes]))
        seconds["total"] = self._elapsed()
        system = board.name, board.arch, str(board.python)
        return Bundle(self._name(gatherer), *system, None, packages, "not run", {}, "", notes, seconds)

    def _elapsed(self) -> float:
        return round(time.monotonic() - self._started, 2)


def _system_packages(options: BundleOptions, settings: Settings) -> list[str]:
    names = [*settings.system_packages, *names_in("system package", options.get("system_package", ()))]
    return sorted(set(validate(PackageKeys, {"system-packages": names}, "Bad value", Path()).system_packages))


def _listed(chosen: dict[str, Offer], graph: dict[str, list[str]]) -> list[BundledPackage]:
    return [
        BundledPackage(
            name, e.version, e.source, e.origin, [n for n in graph if name in graph[n]], None, None
        )
        for name, e in chosen.items()
    ]
