"""Watch what a project's commands read of this machine, since no field of a step can name it beforehand."""

import codecs
import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge.engine import keys
from wheelforge.engine.step import Job, Step
from wheelforge.errors import WheelforgeError

STATES = "outside.json"  # in a step's output, and not among its facts, which records publish
_TRACE = "trace"
_CALLS = "?open,openat,execve"
# With -y, strace gives the real path of each file that is opened. A program is named as it was started.
_LINE = re.compile(rb'= \d+<(/[^>]*)>$|execve\("(/[^"]*)"')
_WRITES = re.compile(rb"O_WRONLY|O_RDWR|O_CREAT")
_SYSTEM = re.compile(r"/(proc|sys|dev|run|etc|var/(cache|lib|run)|(usr/)?(s?bin|lib\w*)|usr/share)(/.*)?")
_HEADERS = re.compile(r"/usr/(local/)?include/.*")
_LITTER = ("__pycache__", ".pytest_cache")


class Watched(Step):
    """A step that runs a project's commands, and ends with `note_files_read`."""

    outside: str  # stands for what changed of the files that an earlier run read


def watching(job: Job, tools: Path) -> list[str | Path]:
    """The start of a command line whose reading `note_files_read` will know of."""
    options = ["-f", "-qq", "-y", "--seccomp-bpf", "--successful-only", "--signal=none", f"--trace={_CALLS}"]
    return [tools / "usr/bin/strace", *options, "--output-append-mode", "--output", job.work / _TRACE]


def note_files_read(job: Job) -> None:
    """Keep the state of each file and folder that was read, but for the system's own and the cache's."""
    ours = (
        os.path.realpath(job.cache.root),
        *(os.path.realpath(job.cache.files(key)) for key in job.needs or ()),
    )
    read, written = set[bytes](), set[bytes]()
    with (job.work / _TRACE).open("rb") as lines:
        for line in lines:
            if found := _LINE.search(line):
                (written if _WRITES.search(line) else read).add(found[1] or found[2])
    names = {os.path.realpath(os.fsdecode(codecs.escape_decode(name)[0])) for name in read - written}
    paths = [Path(name) for name in sorted(names) if not (name.startswith(ours) or _SYSTEM.fullmatch(name))]
    files = [path for path in paths if path.is_file() and set(_LITTER).isdisjoint(path.parts)]
    if wrong := [file for file in files if _HEADERS.fullmatch(str(file))]:
        raise WheelforgeError(
            f"the project read this machine's {wrong[0]}, and the board's may differ. "
            "Have its script ask the compiler, or read the file under $WHEELFORGE_SYSROOT."
        )
    # Tools list the folders on the way to a file too, such as /tmp, and those change all the time.
    folders = {file.parent for file in files}.intersection(paths)
    states = dict(states_of(map(str, [*files, *sorted(folders)])))
    (job.out / STATES).write_text(json.dumps(states), encoding="utf-8")


def states_of(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        path, state = Path(name), "gone"
        with contextlib.suppress(OSError):
            listed = (
                sorted(each.name for each in path.iterdir() if each.name not in _LITTER)
                if path.is_dir()
                else None
            )
            state = sha256_of(path) if listed is None else keys.digest(listed)
        yield name, state
