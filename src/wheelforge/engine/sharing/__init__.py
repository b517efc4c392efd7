"""Move cache entries between machines: through a server, or in a file. This says which may go."""

import mmap
from pathlib import Path

from wheelforge._util.archive_guards import link_stays_inside
from wheelforge.engine.cache import Cache
from wheelforge.engine.step import Phase, Step


def is_compiled(step: Step) -> bool:
    """Whether a step's output is shared. Each machine unpacks, audits and proves for itself."""
    return step.phase in (Phase.CORE, Phase.BIND) and not step.on_host


def tie_to_this_machine(step: Step, cache: Cache) -> str | None:
    """A note on why the entry would break in another cache, if it would.

    A path into a scratch folder is no tie: it leads nowhere here either.
    """
    contents, files = cache.contents(step.key), cache.files(step.key)
    store = f"/{cache.root.name}/{cache.store.name}/".encode()
    ties = [name for name, target in contents.links.items() if not link_stays_inside(name, target)]
    ties += [name for name in contents.files if _holds(files / name, store)]
    return f"{step.title} is not shared, since its {ties[0]} names a path of this machine." if ties else None


def _holds(file: Path, text: bytes) -> bool:
    if not file.stat().st_size:
        return False
    with file.open("rb") as stream, mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return data.find(text) >= 0
