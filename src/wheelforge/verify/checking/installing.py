"""What makes pip refuse a wheel whose tag it takes."""

import configparser
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from wheelforge._util.wheels import headers
from wheelforge.targets.boards import Board
from wheelforge.targets.tags import has_pip
from wheelforge.verify.audit.findings import Finding, Level, listed
from wheelforge.verify.checking.subjects import AGAIN, REBUILD, Subject, requirement_in

_IN_A_SCHEME = re.compile(r"[^/]+/(purelib|platlib|headers|scripts|data)/.+")
_MAX_BYTES = 64 << 20
_STRICT_PIP = "24.1"


def install_findings(wheel: Subject, board: Board) -> Iterator[Finding]:
    if wheel.faults:  # which say why already
        return
    for cause, remedy in _refusals(wheel):
        yield Finding("no", "damaged", f"{cause}, so pip refuses it.", remedy)
    for line in wheel.metadata.get_all("Requires-Dist", []):
        if not requirement_in(line):
            yield Finding("no", "damaged", f"has the bad requirement {line!r}, so pip refuses it.", REBUILD)
    for what in _out_of_date(wheel):
        level: Level = "no" if has_pip(board, _STRICT_PIP) else "warning"
        cause = f"has {what}, which pip refuses from {_STRICT_PIP} on."
        yield Finding(level, "damaged", cause, "Get a later release of it.")


def _refusals(wheel: Subject) -> Iterator[tuple[str, str]]:
    if wheel.path.suffix != ".whl":
        yield f"ends in {wheel.path.suffix} and not in .whl", AGAIN
    with zipfile.ZipFile(wheel.path) as archive:
        names = archive.namelist()
        folders = {top for name in names if (top := name.partition("/")[0]).endswith(".dist-info")}
        if len(folders) != 1:
            yield f"has {len(folders)} .dist-info folders ({listed(folders)})", REBUILD
            return
        (folder,) = folders
        own = wheel.metadata.get("Name", "").strip()
        if canonicalize_name(own) != wheel.distribution:
            yield f"is named {wheel.distribution}, and its metadata says {own!r}", AGAIN
        elif not canonicalize_name(folder).startswith(wheel.distribution):
            yield f"is named {wheel.distribution}, and holds {folder}", REBUILD
        for name in ("METADATA", "WHEEL", "RECORD", "entry_points.txt"):
            if f"{folder}/{name}" in names:
                with archive.open(f"{folder}/{name}") as stream:
                    if fault := _fault_in(name, stream.read(_MAX_BYTES)):
                        yield f"has {fault} in its {name}", REBUILD
            elif name.isupper():
                yield f"has no .dist-info/{name}", REBUILD
    data = [name for name in names if name.partition("/")[0].endswith(".data") and not name.endswith("/")]
    if stray := [name for name in data if not _IN_A_SCHEME.fullmatch(name)]:
        yield f"has {stray[0]}, which belongs in no folder of Python's", REBUILD


def _fault_in(name: str, data: bytes) -> str | None:
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return "text that is not UTF-8"
    if name == "METADATA" and not headers(data).get("Version"):
        return "no Version"
    if name == "WHEEL" and not re.fullmatch(r"[01](\.\d+)*", headers(data).get("Wheel-Version", "").strip()):
        return "no Wheel-Version of 1"
    if name == "RECORD" and "" in text.splitlines():
        return "an empty line"
    if name == "entry_points.txt":
        groups = configparser.RawConfigParser(delimiters="=", strict=False)
        with suppress(configparser.Error):
            groups.read_string("\n".join(map(str.strip, text.splitlines())))
            scripts = [groups[each] for each in ("console_scripts", "gui_scripts") if each in groups]
            if any(":" not in target for each in scripts for target in each.values()):
                return "a script that names no function"
    return None


def _out_of_date(wheel: Subject) -> Iterator[str]:
    """The spellings of versions that only older pips take."""
    try:
        Version(wheel.metadata.get("Version", "0"))
    except InvalidVersion:
        yield f"the version {wheel.metadata['Version']!r}"
    for line in filter(requirement_in, wheel.metadata.get_all("Requires-Dist", [])):
        try:
            Requirement(" ".join(line.split()))
        except InvalidRequirement:
            yield f"the requirement {line!r}"
