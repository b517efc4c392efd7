"""Read requirements files, and arguments, as pip does."""

import argparse
import codecs
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from urllib.parse import urljoin

from wheelforge._util.documents import MAX_BYTES
from wheelforge._util.pins import without_secrets
from wheelforge.bundles.asking import manifests
from wheelforge.bundles.asking.wishes import ALL, COMMAND, Wish, Wishes, choose_names, parse
from wheelforge.bundles.offer import Offer, place_of
from wheelforge.errors import UsageError, cannot, root_cause
from wheelforge.pipeline.projects import MARKS, SDIST_SUFFIXES

_MAX_BYTES, _MAX_DEPTH, _MAX_FILES = 8 * MAX_BYTES, 20, 1000
# UTF-32's come first, since one of them starts as UTF-16's does.
_MARKS = {codecs.BOM_UTF32_LE: "utf-32", codecs.BOM_UTF32_BE: "utf-32"}
_MARKS |= {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16", codecs.BOM_UTF8: "utf-8-sig"}
_WITH_VALUES = "-r --requirement, -c --constraint, -e --editable, -i --index-url, --extra-index-url, "
_WITH_VALUES += "-f --find-links, --no-binary, --only-binary, --all-releases, --only-final, --hash, "
_WITH_VALUES += "--trusted-host, --use-feature"
_SWITCHES = "--no-index --pre --prefer-binary --require-hashes --no-require-hashes"
_Place = str | Path


class _OptionParser(argparse.ArgumentParser):
    def __init__(self) -> None:
        super().__init__(add_help=False)
        for names in _WITH_VALUES.split(","):
            self.add_argument(*names.split(), action="append", default=[])
        for name in _SWITCHES.split():
            self.add_argument(name, action="store_true")

    def error(self, message: str) -> NoReturn:
        raise ValueError(message)


class PipReader:
    def __init__(self, wishes: Wishes, *, offline: bool) -> None:
        self._wishes, self._offline, self._parser, self._files = wishes, offline, _OptionParser(), 0

    def argument(self, text: str) -> None:
        """Read a requirement, or the path or URL of a project, a wheel, an sdist or a lock file."""
        if text.lower().endswith((".txt", ".in")) and Path(text).is_file():
            raise UsageError(f"{text} is a requirements file. Give it as -r {shlex.quote(text)}.")
        if re.fullmatch(r"\w[\w-]*", text) and any(Path(text, mark).is_file() for mark in MARKS):
            raise UsageError(
                f"{text} is a project here too. Give ./{text} for that, or '{text}>=0' for the index's."
            )
        if text.lower().endswith(".toml") and Path(text).name not in MARKS:
            self.file(place_of(text, Path()), self._wishes.wanted)
        else:
            self._wishes.wanted += self._requirement(text, COMMAND)

    def file(self, place: _Place, into: list[Wish], above: tuple[_Place, ...] = ()) -> None:
        """Read a file of requirements or of constraints, and those that it includes."""
        if isinstance(place, Path) and place.suffix.lower() == ".toml":
            into += manifests.read(place, self._wishes, versions_only=into is self._wishes.constraints)
            return
        self._files += 1
        whole, shown = place.resolve() if isinstance(place, Path) else place, without_secrets(str(place))
        if whole in above:
            raise UsageError(f"{shown} includes itself. Remove that -r or -c line.")
        if len(above) >= _MAX_DEPTH or self._files > _MAX_FILES:
            raise UsageError(f"{shown} is past the limit of 1,000 includes, 20 deep. Join some files.")
        for origin, line in self.lines(place):
            text, *rest = re.split(r"(?:^|\s)(?=-)", line, maxsplit=1)
            try:
                options = self._parser.parse_args(shlex.split("".join(rest)))
            except ValueError as error:
                problem = without_secrets(str(error))[:200]
                raise UsageError(f"{origin}: {problem}. Remove that option, or correct it.") from None
            for each in [text] if text else options.editable:
                into += self._requirement(each, origin, _hashes(options.hash, origin))
            for name in options.requirement:
                self.file(_beside(place, name), into, (*above, whole))
            for name in options.constraint:
                self.file(_beside(place, name), self._wishes.constraints, (*above, whole))
            self._take_options(options, place)

    def lines(self, place: _Place) -> Iterator[tuple[str, str]]:
        """Each line after its name: continued lines joined, comments dropped, and variables filled in."""
        parts, first, shown = list[str](), 0, without_secrets(str(place))
        for number, line in enumerate([*_decode(self._bytes(place), shown).splitlines(), ""], 1):
            first = first if parts else number
            is_comment = line.lstrip().startswith("#")
            parts.append("" if is_comment else line.removesuffix("\\"))
            if is_comment or not line.endswith("\\"):
                text, parts = re.split(r"(?:^|\s)#", "".join(parts), maxsplit=1)[0].strip(), []
                if text := re.sub(r"\$\{([A-Z0-9_]+)\}", lambda m: os.environ.get(m[1]) or m[0], text):
                    yield f"{shown}:{first}", text

    def _bytes(self, place: _Place) -> bytes:
        if isinstance(place, Path):
            with cannot(f"read {place}", "Check the path."), place.open("rb") as stream:
                return stream.read(_MAX_BYTES + 1)
        from wheelforge.inputs.fetch import locate  # slow to import

        problem = "this run is offline"
        try:
            if not self._offline:
                with locate.session().get(place, stream=True, timeout=locate.TIMEOUT) as response:
                    response.raise_for_status()
                    return response.raw.read(_MAX_BYTES + 1, decode_content=True)
        except OSError as error:
            problem = str(root_cause(error))
        raise UsageError(without_secrets(f"Cannot read {place}: {problem}. Check the address."))

    def _requirement(self, line: str, origin: str, hashes: frozenset[str] = frozenset()) -> list[Wish]:
        path, extras, marker = _split(line)
        is_path = path.startswith((".", "~")) or path in MARKS or "/" in path or os.sep in path
        is_path |= path.lower().endswith((".whl", *SDIST_SUFFIXES))
        if not is_path or re.match(r"[\w.-]+\s*(\[[^]]*\])?\s*@", line):
            return self._wishes.wish(line, origin, hashes)
        wanted = parse(";".join([f"x{extras}", *marker]), origin)
        if not self._wishes.machine.needs(wanted):
            return []
        offer = Offer.at(str(Path(path).parent) if Path(path).name in MARKS and "://" not in path else path)
        if offer.source == "project":
            return manifests.project(offer, wanted.extras, origin, self._wishes)
        wanted.name = offer.name
        return [Wish(wanted, origin, hashes, (offer,))]

    def _take_options(self, options: argparse.Namespace, place: _Place) -> None:
        wishes = self._wishes
        for url in options.index_url:
            wishes.index, wishes.extra_indexes = place_of(url, Path()), []
        wishes.extra_indexes += (place_of(url, Path()) for url in options.extra_index_url)
        for text in options.find_links:  # as in pip, a folder beside the file comes first
            near = _beside(place, text)
            wishes.find_links.append(near if os.path.exists(near) else place_of(text, Path()))  # noqa: PTH110
        lists = (
            (options.no_binary, wishes.no_binary, wishes.only_binary),
            (options.only_binary, wishes.only_binary, wishes.no_binary),
            ([ALL] if options.pre else options.all_releases, wishes.prereleases, wishes.only_final),
            (options.only_final, wishes.only_final, wishes.prereleases),
        )
        for values, into, opposite in lists:
            choose_names(",".join(values), into, opposite)
        wishes.no_index |= options.no_index
        if options.require_hashes or options.no_require_hashes:
            wishes.require_hashes = options.require_hashes


def _split(line: str) -> tuple[str, str, list[str]]:
    """A path or a URL, its extras in their brackets, and its marker if it has one."""
    if os.path.exists(line):  # noqa: PTH110 (Path's own can raise)
        return line, "", []
    text, *marker = re.split(r";\s" if "://" in line else ";", line, maxsplit=1)
    path, extras, *_ = *re.split(r"(\[[^][]*\])$", text.strip()), ""
    return path, extras, marker


def _beside(place: _Place, text: str) -> _Place:
    return place_of(text, place.parent) if isinstance(place, Path) else urljoin(place, text)


def _decode(data: bytes, name: str) -> str:
    if len(data) > _MAX_BYTES:
        raise UsageError(f"{name} is over the limit of 8 MiB. Check that it is the right file.")
    stated = re.match(rb"(?:.*\n)??#.*coding[:=]\s*([-\w.]+)", data)
    marked = (encoding for mark, encoding in _MARKS.items() if data.startswith(mark))
    encoding = next(marked, stated[1].decode() if stated else "utf-8")
    try:
        # A comment may be in any encoding. In a requirement, the replaced letter is refused with its line.
        text = data.decode(encoding, errors="replace")
    except (LookupError, UnicodeError):
        text = "\0"
    if "\0" in text:
        raise UsageError(f"{name} is not text in a known encoding. Save it as UTF-8.")
    return text


def _hashes(given: list[str], origin: str) -> frozenset[str]:
    found = frozenset(m[1] for each in given if (m := re.fullmatch(r"sha256:([0-9a-f]{64})", each.lower())))
    if given and not found:
        raise UsageError(f"{origin}: indexes list only SHA-256 hashes. Write --hash=sha256: and 64 digits.")
    return found
