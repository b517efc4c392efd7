import runpy
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, delivered
from wheelforge.engine.cache import Cache

pytestmark = [pytest.mark.docker, pytest.mark.toolchain, pytest.mark.slow]
daemon, engine = map(
    runpy.run_path(str(CHECKOUT / "tests/pipeline/docker/conftest.py")).get, ["daemon", "engine"]
)


def test_the_host_shares_for_its_container(engine, tiny, nginx, notes):
    pinned.lend(tiny, Path("cache"), "aarch64", "3.11", ["tree"], pinned.copy_with_bytecode)
    cache = Cache(Path("cache"))

    def build(out):
        events = []
        settings = wheelforge.load_settings(runner="docker", remote_cache=nginx.private, out=out)
        wheelforge.build(tiny, python="3.11", settings=settings, observer=events.append)
        return {event.step.split()[0] for event in events if event.state == "waiting"} - {"download"}

    assert build("first") == {"core", "pack", "bind", "audit", "prove"}
    for entry in cache.store.iterdir():
        if not entry.name.startswith(("tree", "download")):
            cache.discard(entry.name)
    assert build("second") == {"audit", "prove"}
    assert (delivered("second"), notes) == (delivered("first"), [])
