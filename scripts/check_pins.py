"""Ask whether each pinned file can still be had, in the places where a build would look.

Only the start of a large file is read. Given names of trees or of sources, it asks for just those.
"""

import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pinned_sources import recipe_files, sources_in

from wheelforge import WheelforgeError, load_settings
from wheelforge._util.documents import read_toml
from wheelforge._util.pins import Pin
from wheelforge.inputs import catalog
from wheelforge.inputs.fetch.download import download


class Served(Exception):
    pass


def named_pins() -> Iterator[tuple[str, Pin]]:
    for name in catalog.tree_names():
        yield from ((name, pin) for pin in catalog.tree(name).pins)
    for file in recipe_files():
        for name, source in sources_in(file, read_toml(file)):
            table = {key: source[key] for key in ("from", "sha256", "sha1", "size") if key in source}
            yield name, Pin.model_validate(table)


def problem_with(pin: Pin) -> str | None:
    def stop_early(done: int, total: int, share: float = 0) -> None:
        # A file of another size, or of none that is known, is read whole and held to its hash.
        if done < total == pin.size:
            raise Served

    with tempfile.TemporaryDirectory() as folder:
        try:
            download(pin, Path(folder, "file"), load_settings(), stop_early)
        except WheelforgeError as error:
            return str(error)
        except Served:
            pass
    return None


def main(only: list[str]) -> int:
    named = list(named_pins())
    if unknown := set(only) - {name for name, _ in named}:
        print(f"No tree or source is called {min(unknown)}. See toolchains/trees.toml and recipes/.")
        return 2
    pins = dict.fromkeys(pin for name, pin in named if name in only or not only)
    with ThreadPoolExecutor(4) as pool:
        problems = list(filter(None, pool.map(problem_with, pins)))
    print(*problems, f"{len(pins) - len(problems)} of {len(pins)} pinned files can be had.", sep="\n\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
