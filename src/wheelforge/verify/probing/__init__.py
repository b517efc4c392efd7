"""Make a profile of a system from its files, and from what its Python says if it can be asked."""

import ast
import contextlib
import logging
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from packaging.utils import canonicalize_name
from packaging.version import VERSION_PATTERN

from wheelforge._util.documents import validate
from wheelforge._util.elf import Elf, ElfError, machine_of, parse_elf
from wheelforge._util.paths import user_path
from wheelforge._util.versions import numbers
from wheelforge.errors import UsageError
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.targets.boards import NO_STACK, Board, Delegate, cores
from wheelforge.targets.libc import GLIBC, MUSL
from wheelforge.targets.target import ARMV7, Target, architectures, target_of, targets
from wheelforge.verify.probing.files import Files, RootFiles, ShellFiles, library_folders
from wheelforge.verify.shell import Shell, connect

_LIBRARY = re.compile(r".+\.so(\.[^/]+)?")
_VERSION = re.compile(VERSION_PATTERN, re.VERBOSE | re.IGNORECASE)
_DISTRIBUTION = re.compile(r"([\w.]+)-(\d[\w.+!]*?)(-py[\d.]+.*)?\.(dist|egg)-info")
_log = logging.getLogger(__name__)
_Libraries = dict[str, list[str]]  # the paths of each name, in the loader's order


@dataclass(frozen=True)
class _Python:
    """A system's Python. The last four facts are known only where it could be run."""

    program: str = ""
    version: str | None = None
    sites: tuple[str, ...] = ()
    library_path: tuple[str, ...] = ()
    page_size: int | None = None
    kernel: str | None = None
    cpuinfo: str = ""


def probe(source: str | Path, *, python: str | None = None, ssh_config: str | Path | None = None) -> Board:
    """Make a profile of the board at an ssh:// URL, or of a root folder. `python` is the board's."""
    if "://" not in str(source):
        return probe_root(source, python)
    with connect(str(source), ssh_config) as board:
        return probe_shell(board, python)


def probe_root(source: str | Path, python: str | None) -> Board:
    if python:
        raise UsageError("A folder's Python is not run. Leave --python out, and edit the profile if need be.")
    root = user_path(source)
    if not source or not root.is_dir():
        raise UsageError(
            f"{str(source)!r} is not a folder. Give a root folder, a mounted image or ssh://[USER@]HOST[:PORT]."
        )
    files = RootFiles(root.resolve())
    return _profile(files.root.name or "root", files, _find_python(files), files.root)


def probe_shell(shell: Shell, python: str | None) -> Board:
    files = ShellFiles(shell)
    if found := _ask_python(shell, python):
        return _profile(shell.name, files, found)
    if python:
        raise UsageError(f"{python!r} is no Python that runs on {shell.name}. Give the full path of one.")
    kernel = (shell.run("uname -m") or b"").decode(errors="replace").strip()
    return _profile(shell.name, files, _Python(kernel=kernel or None))


def _ask_python(shell: Shell, python: str | None) -> _Python | None:
    answer = shell.run(f"{python_command(python)} -", Path(__file__).with_name("on_board.py").read_bytes())
    # A wrapper may print after it, and another program anything.
    for line in reversed((answer or b"").splitlines()):
        with contextlib.suppress(SyntaxError, ValueError, TypeError):
            return _Python(**ast.literal_eval(line.decode()))
    return None


def python_command(python: str | None) -> str:
    """The board's Python, quoted for its shell. A login starts at home, so ./ can stand for ~/."""
    return shlex.quote(re.sub("^~/", "./", python or "python3"))


def this_machine() -> Board:
    """This machine's profile, with the Python that is running."""
    if sys.platform != "linux":
        raise UsageError("This machine does not run Linux, so no wheel here is for it. Name a board.")
    return probe_shell(Shell("this machine"), sys.executable)


def _profile(name: str, files: Files, python: _Python, root: Path | None = None) -> Board:
    program, runtimes = _any_program(name, files, python), Runtimes()
    cpu, features = _cpu(python.cpuinfo or files.read("/proc/cpuinfo").decode(errors="replace"))
    target = _target(name, program, cpu, python.kernel)
    folders = [*python.library_path, *library_folders(files, target)]
    _log.debug("Looking for the libraries of a %s system in %s", target.name, folders)
    paths: _Libraries = {}
    for path in files.entries(folders):
        if _LIBRARY.fullmatch(posixpath.basename(path)):
            paths.setdefault(posixpath.basename(path), []).append(path)
    libc, libc_version = _libc(files, paths, program)
    facts = {
        "name": name,
        "root": root,
        "arch": target.name,
        "kernel": python.kernel,
        "cpu": cpu,
        "features": features,
        "page_size": python.page_size or _page_size(files),
        libc: libc_version,
        "libstdcxx": _newest(files, paths.get("libstdc++.so.6"), program, rb"GLIBCXX_(3\.4\.\d+)\0"),
        "time_bits": _time_bits(program) if target.bits == 32 else None,
        "python": python.version,
        "delegates": dict(_delegates(files, paths, program.machine, runtimes)),
        **_packages(files, python, runtimes),
    }
    if libc_version:  # or else these are not the folders that it loads from
        facts |= {"libraries": sorted(paths), **dict(_stacks(paths, runtimes))}
    return validate(Board, facts, name, Path())


def _elf(files: Files, path: str) -> Elf | None:
    with contextlib.suppress(ElfError):
        return parse_elf(files.read(path)) if path else None
    return None


def _any_program(name: str, files: Files, python: _Python) -> Elf:
    """A binary that shows the system's word size, which the kernel's need not be. It may be a library."""
    folders = ["lib", "lib64", *(f"lib/{each.triple}" for each in architectures().values())]
    libcs = [f"{top}/{folder}/libc.so.6" for folder in folders for top in ("", "/usr")]
    for path in (python.program, "/bin/sh", "/usr/bin/sh", "/bin/busybox", *libcs):
        if elf := _elf(files, path):
            return elf
    raise UsageError(f"{name} has no shell, Python or libc. Give the folder that holds `usr` and `lib`.")


def _find_python(files: Files) -> _Python:
    """The Python that `python3` is, or else the newest."""
    paths = files.entries(["/usr/bin", "/usr/lib"])
    versions = {found[1] for path in paths if (found := re.fullmatch(r"/usr/\w+/python(3\.\d+)", path))}
    default = files.read("/usr/bin/python3")
    same = {each for each in versions if default and files.read(f"/usr/bin/python{each}") == default}
    version = max(same or versions, key=numbers, default=None)
    return _Python(f"/usr/bin/python{version}", version, site_folders(version)) if version else _Python()


def site_folders(python: str) -> tuple[str, ...]:
    tops = (f"/usr/local/lib/python{python}", f"/usr/lib/python{python}", "/usr/lib/python3")
    return tuple(f"{top}/{kind}-packages" for top in tops for kind in ("site", "dist"))


def _cpu(cpuinfo: str) -> tuple[str | None, list[str] | None]:
    """The weakest core and the features that all have, since a thread may be moved to any."""
    arms = re.findall(r"CPU implementer\s*: 0x41\n(?:CPU .*\n)*?CPU part\s*: (0x[\da-f]+)", cpuinfo)
    parts = {int(part, 16) for part in arms}
    cpu = next((name for name, core in cores().items() if core.part in parts), None)
    lists = [set(line.split()) for line in re.findall(r"(?m)^Features\s*:(.*)", cpuinfo)]
    return cpu, sorted(set.intersection(*lists)) if lists else None


def _target(name: str, program: Elf, cpu: str | None, kernel: str | None) -> Target:
    """The oldest target that the CPU or the kernel shows. With neither, that of `program`."""
    built_for = ARMV7 if cpu or kernel else program.arm_attributes.get("TAG_CPU_ARCH", ARMV7)
    target = target_of(name, program.machine, soft_float=program.soft_float, cpu_arch=built_for)
    runs = cores()[cpu].model if cpu else {}
    shown = [
        each
        for each in targets().values()
        if each.arch == target.arch and (each.machine == kernel or each.name in runs)
    ]
    return min([target, *shown], key=lambda each: each.arm_version)


def _page_size(files: Files) -> int | None:
    found = re.search(rb"KernelPageSize:\s+(\d+) kB", files.read("/proc/self/smaps"))
    return int(found[1]) << 10 if found else None


def _time_bits(program: Elf) -> int | None:
    if any("time64" in name for name in program.imports):
        return 64
    return 32 if {"time", "clock_gettime"} & program.imports.keys() else None


def _newest(files: Files, copies: list[str] | None, program: Elf, pattern: bytes) -> str | None:
    """The highest version that `pattern` finds in a library."""
    data = files.read(copies[0]) if copies else b""
    found = re.findall(pattern, data) if machine_of(data) == program.machine else []
    return max((each.decode() for each in found), key=numbers, default=None)


def _libc(files: Files, paths: _Libraries, program: Elf) -> tuple[str, str | None]:
    """The name and the version of the system's libc."""
    musl = next((copies for name, copies in paths.items() if re.fullmatch(MUSL.main, name)), None)
    if musl and "libc.so.6" not in program.needed:
        return MUSL.name, _newest(files, musl, program, MUSL.stamp.encode()) or "1"
    return GLIBC.name, _newest(files, paths.get("libc.so.6"), program, GLIBC.stamp.encode())


def _packages(files: Files, python: _Python, runtimes: Runtimes) -> dict[str, object]:
    names = [posixpath.basename(path) for path in files.entries(python.sites)]
    # Reversed, so that the first on Python's path wins.
    versions = {found[1].lower(): found[2] for found in map(_DISTRIBUTION.fullmatch, names[::-1]) if found}
    installed = {
        module: next((f"{name} {versions[name]}" for name in versions if name.startswith(module)), module)
        for runtime in runtimes.all
        for module in runtime.modules
        if module in names
    }
    own = {name: versions.pop(name, None) for name in ("pip", "numpy")}
    others = {
        canonicalize_name(name): each for name, each in sorted(versions.items()) if _VERSION.fullmatch(each)
    }
    return {**own, "runtimes": installed, "packages": others}


def _delegates(
    files: Files, paths: _Libraries, machine: str, runtimes: Runtimes
) -> Iterator[tuple[str, Delegate]]:
    known = runtimes.opened
    wanted = {symbol for each in known.values() for symbol in (*each.symbols, *each.other_symbols)}
    for name in sorted({*known, *(name for each in known.values() for name in each.needs)} & paths.keys()):
        copies = [(path, elf) for path in paths[name] if (elf := _elf(files, path))]
        # The loader passes over a copy for another machine, if there is a better one.
        for path, elf in sorted(copies, key=lambda copy: copy[1].machine != machine)[:1]:
            symbols = tuple(sorted(wanted & elf.exports))
            yield name, Delegate(path=path, machine=elf.machine, needs=elf.needed, symbols=symbols)


def _stacks(paths: _Libraries, runtimes: Runtimes) -> Iterator[tuple[str, str]]:
    """The release of each vendor's stack, where the libraries' names show it or show that there is none."""
    present = {each.stack for name, each in runtimes.opened.items() if name in paths}
    for stack, pattern in (item for runtime in runtimes.all for item in runtime.stacks.items()):
        found = next(filter(None, map(pattern.fullmatch, paths)), None)
        if found:
            yield stack, "_".join(number.zfill(2) for number in found.groups())
        elif stack not in present:
            yield stack, NO_STACK
