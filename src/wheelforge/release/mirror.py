"""Gather the pinned downloads that files were built from, to publish as a mirror."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelforge._util.documents import validate
from wheelforge._util.pins import Pin
from wheelforge.engine.context import Context, Event
from wheelforge.engine.execute import make
from wheelforge.inputs.fetch import Download, locate
from wheelforge.release.index import SOURCES
from wheelforge.release.intake import Parcel, read_record
from wheelforge.release.store import Store, Upload
from wheelforge.release.transfer import Transfer, TransferObserver
from wheelforge.settings import Settings


@contextlib.contextmanager
def lacking(
    parcels: Iterable[Parcel], store: Store, settings: Settings, observer: TransferObserver
) -> Iterator[list[Upload]]:
    """Those that `store` lacks, as files in the cache. The others may be gone from their origins by now."""
    steps = {name: Download.of(pin) for name, pin in _pins(parcels).items() if not store.has(SOURCES, name)}
    states: list[str] = []

    def count(event: Event) -> None:
        if event.state in ("waiting", "done"):
            states.append(event.state)
            observer(Transfer("fetch the sources", states.count("done"), states.count("waiting"), "files"))

    context = Context.of(settings, count)
    cache = context.cache
    with cache.in_use():
        make(list(steps.values()), context)
        yield [
            Upload(SOURCES, name, cache.files(step.key) / step.label, step.pin.stored.sha256)
            for name, step in steps.items()
        ]


def _pins(parcels: Iterable[Parcel]) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    for parcel in parcels:
        for each in read_record(parcel.path).inputs.downloads:
            table = {"from": each.locations, "sha256": each.sha256, "excerpt": each.excerpt}
            pin = validate(Pin, table, parcel.record_file, Path())
            pins.setdefault(locate.mirror_name(pin.stored.locations[0]), pin)
    return pins
