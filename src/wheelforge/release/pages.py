"""A site's pages: the package indexes of PEP 503, and the page for people."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util import templates
from wheelforge.release import index
from wheelforge.release.fit import Fit, any_board, install_steps, other_stacks
from wheelforge.release.index import Entry
from wheelforge.targets.boards import Board
from wheelforge.targets.boards.store import list_boards
from wheelforge.targets.target import architectures

_TEMPLATES = Path(__file__).with_name("templates")


@dataclass(frozen=True)
class _Offer:
    wheel: Entry
    archive: Entry | None
    steps: tuple[str, ...]
    boards: list[int]  # places in the page's list


def render(entries: Iterable[Entry]) -> Iterator[tuple[str, str]]:
    """Each page's path and text. A page comes before those that lead to it."""
    environment = templates.environment(_TEMPLATES)
    environment.globals["index"] = index
    files = sorted(entries, key=lambda entry: entry.file)
    channels: dict[str, dict[str, list[Entry]]] = {"": {}}
    for entry in files:
        if entry.package:
            channels.setdefault(entry.channel, {}).setdefault(entry.package[0], []).append(entry)
    for channel, projects in channels.items():
        folder = index.simple_folder(channel)
        top = "../" * (folder.count("/") + 1)
        for project, own in projects.items():
            text = environment.get_template("project.html").render(project=project, files=own, top=top)
            yield f"{folder}{project}/index.html", text
        text = environment.get_template("projects.html").render(projects=sorted(projects))
        yield f"{folder}index.html", text

    known, others = list_boards(), _other_systems(files)
    script = (_TEMPLATES / "page.js").read_text(encoding="utf-8")
    page = environment.get_template("page.html").render(
        known=known,
        others=others,
        offers=_offers(files, [*known, *others]),
        files=files,
        channels=dict(sorted(channels.items())),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    yield "index.html", page


def _other_systems(files: Sequence[Entry]) -> list[Board]:
    built = {(entry.arch, entry.python) for entry in files}
    return [
        any_board(arch, python)
        for arch, target in architectures().items()
        for python in target.pythons()
        if (arch, python) in built
    ]


def _offers(files: Sequence[Entry], boards: Sequence[Board]) -> list[_Offer]:
    """For each board, the best wheel of each recipe in each index. Boards share an offer where they can."""
    by_arch = defaultdict(list)
    for entry in files:
        by_arch[entry.arch].append(entry)
    offers: dict[object, _Offer] = {}
    for place, board in enumerate(boards):
        fitting = Fit(board).best_first(by_arch[board.target.arch])[::-1]  # so that the best is kept
        fitting = [each for each in fitting if not other_stacks(each, board)]
        wheels = {(each.recipe, each.channel): each for each in fitting if each.kind == "wheel"}
        archives = {(each.recipe, each.version): each for each in fitting if each.kind == "archive"}
        for wheel in wheels.values():
            archive = archives.get((wheel.recipe, wheel.version))
            steps = tuple(install_steps(board, wheel))
            key = wheel.file, archive and archive.file, steps
            offers.setdefault(key, _Offer(wheel, archive, steps, [])).boards.append(place)
    return sorted(offers.values(), key=lambda offer: (offer.wheel.recipe, offer.wheel.channel))
