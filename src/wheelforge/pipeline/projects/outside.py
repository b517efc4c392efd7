"""Watch what a project's commands read of this machine, since no field of a step can name it beforehand."""

import codecs
import contextlib
import json
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge.engine import keys
from wheelforge.engine.step import Job, Step
from wheelforge.errors import WheelforgeError

STATES = "outside.json"  # in a step's output, and not among its facts, which records publish
_TRACE, _STARTED = "trace", "watched-since"
_EXISTS = "whether there is "  # starts a name whose state is no more than that
_CALLS = "?open,openat,execve,?stat,?lstat,newfstatat,statx,?access,faccessat,?faccessat2"
# With -y, strace gives the real path of each file that is opened. A program is named as it was started.
_READ = re.compile(rb'= \d+<(/[^>]*)>$|execve\("(/[^"]*)".* = 0$')
_LOOKED_FOR = re.compile(rb'[^"]*"(/[^"]*)"')
_WRITES = re.compile(rb"O_WRONLY|O_RDWR|O_CREAT")
_SYSTEM = re.compile(
    r"/(proc|sys|dev|run(?!/media)|etc|var/(cache|run|lib/(dpkg|sss))|(usr/)?(s?bin|lib(32|64|exec)?)"
    r"|usr/share)(/.*)?"
)
_HEADERS = re.compile(r"/usr/(local/)?include(/.*)?")
_LITTER = ("__pycache__", ".pytest_cache")


class Watched(Step):
    """A step that runs a project's commands, and ends with `note_files_read`."""

    outside: str  # stands for what changed of the files that an earlier run read


def watching(job: Job, tools: Path) -> list[str | Path]:
    """The start of a command line whose reading `note_files_read` will know of."""
    if not (job.work / _STARTED).exists():
        (job.work / _STARTED).touch()
    ours = f"/{job.cache.root.name}/"
    # Nearly all lines are about the cache, and a large build would write gigabytes of them.
    dull = [f"= [0-9]+<[^>]*{ours}", f'^[^"]*"([^/]|[^"]*{ours}).*[^>]$']
    keep = f"LC_ALL=C grep -aEv {shlex.quote('|'.join(dull))} >>{shlex.quote(str(job.work / _TRACE))}"
    options = ["-f", "-qq", "-y", "--seccomp-bpf", "--status=successful,failed", "--signal=none"]
    return [tools / "usr/bin/strace", *options, f"--trace={_CALLS}", f"--output=|{keep}"]


def note_files_read(job: Job) -> None:
    """Keep the state of all that was read or looked for, but for the system's own files and the cache's."""
    read, looked_for = _traced(job)
    files = [path for path in read if path.is_file()]
    _refuse_headers(files, looked_for, job.work / "sysroot")
    # Tools list the folders on the way to a file too, such as /tmp, and those change all the time.
    folders = {file.parent for file in files}.intersection(read)
    # They also search for their settings from the build's folder upwards.
    above = {*job.cache.root.parents, *job.cache.root.resolve().parents}
    others = [path for path in looked_for if not _HEADERS.fullmatch(str(path))]
    asked = [f"{_EXISTS}{path}" for path in others if above.isdisjoint([path, path.parent])]
    names = [*map(str, [*files, *sorted(folders)]), *asked]
    # A container sees only its image, and the states are compared with this machine's.
    states = {} if job.settings.runner == "docker" else dict(states_of(names))
    since = (job.work / _STARTED).stat().st_ctime_ns
    edited = [str(file) for file in files if str(file) in states and file.stat().st_ctime_ns > since]
    states |= dict.fromkeys(edited, "edited meanwhile")  # so that it runs again
    (job.out / STATES).write_text(json.dumps(states), encoding="utf-8")


def states_of(names: Iterable[str]) -> Iterator[tuple[str, str]]:
    for name in names:
        path, state = Path(name.removeprefix(_EXISTS)), "gone"
        with contextlib.suppress(OSError):
            if name.startswith(_EXISTS):
                state = "there" if path.exists() else state
            elif path.is_dir():
                state = keys.digest(sorted(each.name for each in path.iterdir() if each.name not in _LITTER))
            else:
                state = sha256_of(path)
        yield name, state


def _traced(job: Job) -> tuple[list[Path], list[Path]]:
    """The paths that were opened or run, and those that were only looked for."""
    folders = [job.cache.root, *map(job.cache.files, job.needs or ())]
    ours = tuple(map(os.path.realpath, folders))
    read, written, looked_for = set[bytes](), set[bytes](), set[bytes]()
    with (job.work / _TRACE).open("rb") as lines:
        for line in lines:
            if found := _READ.search(line):
                (written if _WRITES.search(line) else read).add(found[1] or found[2])
            elif found := _LOOKED_FOR.match(line):
                looked_for.add(found[1])

    def paths(escaped: set[bytes]) -> list[Path]:
        given = (os.fsdecode(codecs.escape_decode(name)[0]) for name in escaped - written)
        # Here, /proc/self would lead to our own files.
        names = {os.path.realpath(name) for name in given if not name.startswith(("/proc/", "/dev/"))}
        kept = (
            Path(name) for name in sorted(names) if not (name.startswith(ours) or _SYSTEM.fullmatch(name))
        )
        return [path for path in kept if set(_LITTER).isdisjoint(path.parts)]

    return paths(read), paths(looked_for - read)


def _refuse_headers(read: list[Path], looked_for: list[Path], sysroot: Path) -> None:
    """Stop a build that this machine's headers have steered."""
    wrong = [file for file in read if _HEADERS.fullmatch(str(file))]
    if sysroot.exists():  # tests have none
        headers = [file for file in looked_for if _HEADERS.fullmatch(str(file)) and file.suffix[:2] == ".h"]
        wrong += [file for file in headers if file.exists() != (sysroot / file.relative_to("/")).exists()]
    if wrong:
        raise WheelforgeError(
            f"the project {'read' if wrong[0] in read else 'looked for'} this machine's {wrong[0]}, and the "
            "board's may differ. Have its script ask the compiler, or look under $WHEELFORGE_SYSROOT."
        )
