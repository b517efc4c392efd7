"""Gather the pinned downloads that files were built from, to publish as a mirror."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelforge._util.documents import validate
from wheelforge._util.pins import Pin
from wheelforge.engine.context import Context, Event
from wheelforge.engine.execute import make
from wheelforge.inputs.fetch import Download, locate
from wheelforge.release.index import SOURCES
from wheelforge.release.intake import read_record, record_file
from wheelforge.release.store import Store, Upload
from wheelforge.release.transfer import Transfer, TransferObserver


@contextlib.contextmanager
def lacking(
    files: Iterable[Path], store: Store, context: Context, observer: TransferObserver
) -> Iterator[list[Upload]]:
    """Fetch the downloads that `store` lacks into the cache. The others may be gone from their origins."""
    steps = {
        name: Download.of(pin)
        for name, pin in _pins(files).items()
        if not store.has(SOURCES, name, pin.stored.sha256)
    }
    states: list[str] = []

    def count(event: Event) -> None:
        if event.state in ("waiting", "done"):
            states.append(event.state)
            observer(Transfer("fetch the sources", states.count("done"), states.count("waiting"), "files"))

    with context.cache.in_use():
        make(list(steps.values()), dataclasses.replace(context, observer=count))
        yield [
            Upload(SOURCES, name, context.cache.files(step.key) / step.label, step.pin.stored.sha256)
            for name, step in steps.items()
        ]


def _pins(files: Iterable[Path]) -> dict[str, Pin]:
    pins: dict[str, Pin] = {}
    for file in files:
        for each in read_record(file).inputs.downloads:
            table = {
                "from": each.locations,
                "sha256": each.sha256,
                "sha1": each.sha1,
                "excerpt": each.excerpt,
            }
            pin = validate(Pin, table, record_file(file), Path())
            pins.setdefault(locate.mirror_name(pin.stored.locations[0]), pin)
    return pins
