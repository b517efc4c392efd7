"""Gather the pinned downloads that files were built from, to publish as a mirror."""

from collections.abc import Iterable
from pathlib import Path

from wheelforge.cache import Cache
from wheelforge.documents import validate
from wheelforge.execute import Event, Executor, Outcome
from wheelforge.fetch import Download, locate
from wheelforge.pins import Pin
from wheelforge.releases.index import SOURCES
from wheelforge.releases.intake import Parcel, read_record
from wheelforge.releases.store import Upload
from wheelforge.releases.transfer import Transfer, TransferObserver
from wheelforge.settings import Settings


def gather(parcels: Iterable[Parcel], settings: Settings, observer: TransferObserver) -> list[Upload]:
    """Downloads what the cache lacks. The files are the cache's, so it must be held in use."""
    steps: dict[str, Download] = {}
    for parcel in parcels:
        for each in read_record(parcel.path).inputs.downloads:
            if (name := locate.mirror_name(each.locations[0])) not in steps:
                table = {"from": each.locations, "sha256": each.sha256}
                steps[name] = Download.of(validate(Pin, table, parcel.record_file, Path()))
    states: list[str] = []

    def count(event: Event) -> None:
        if event.state in ("waiting", "done"):
            states.append(event.state)
            observer(Transfer("fetch the sources", states.count("done"), states.count("waiting"), "files"))

    outcome, cache = Outcome(), Cache(settings.cache)
    if not Executor(settings, 1, count, outcome).run(list(steps.values())):
        raise outcome.failures[0]
    return [
        Upload(SOURCES, name, cache.files(step.key) / step.label, step.pin.sha256)
        for name, step in steps.items()
    ]
