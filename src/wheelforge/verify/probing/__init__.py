"""Make a profile of a system from its files, and from what its Python says if it can be asked."""

import ast
import contextlib
import posixpath
import re
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wheelforge._util.documents import validate
from wheelforge._util.elf import Elf, ElfError, machine_of, parse_elf
from wheelforge._util.paths import user_path
from wheelforge._util.versions import numbers
from wheelforge.errors import UsageError
from wheelforge.runtimes.adapters import opened_libraries, runtimes
from wheelforge.targets.boards.cores import cores
from wheelforge.targets.boards.profile import ARMV6, NO_STACK, Board, Delegate
from wheelforge.targets.target import ARMV7, architectures
from wheelforge.verify.audit.findings import machine_name
from wheelforge.verify.probing.files import Files, RootFiles, ShellFiles, library_folders
from wheelforge.verify.shell import Shell, connect

_LIBRARY = re.compile(r".+\.so(\.[^/]+)?")
_DISTRIBUTION = re.compile(r"(\w+)-(\d[\w.+!]*?)(-py[\d.]+.*)?\.(dist|egg)-info")
_TI_SDK = re.compile(r"libtivision_apps\.so\.(\d\d?)\.(\d\d?)\.\d+")


@dataclass(frozen=True)
class _Python:
    """The last four are known only where it could be run."""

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
    files = RootFiles(root := root.resolve())
    return _profile(root.name or "root", files, _find_python(files), root=root)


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
    """A session starts in the home folder, so a path that starts with ~/ can start there too."""
    return shlex.quote(re.sub("^~/", "./", python or "python3"))


def this_machine() -> Board:
    """This machine's profile, with the Python that is running."""
    if sys.platform != "linux":
        raise UsageError("This machine does not run Linux, so no wheel here is for it. Name a board.")
    return probe_shell(Shell("this machine"), sys.executable)


def _profile(name: str, files: Files, python: _Python, root: Path | None = None) -> Board:
    program = _any_program(name, files, python)
    target = next((t for t in architectures().values() if t.elf_machine == program.machine), None)
    if not target or program.soft_float:
        kind = machine_name(program.machine) + " with soft float" * program.soft_float
        raise UsageError(f"{name} is a system for {kind}. Use one for {', '.join(architectures())}.")
    paths: dict[str, list[str]] = {}
    for path in files.entries([*python.library_path, *library_folders(files, target)]):
        if _LIBRARY.fullmatch(file := posixpath.basename(path)):
            paths.setdefault(file, []).append(path)
    facts = {
        "name": name,
        "root": root,
        "arch": target.arch,
        "kernel": python.kernel,
        "python": python.version,
    }
    facts_of = _cpu(files, python, program) | _libc(files, paths, program) | _packages(files, python)
    if facts_of.get("glibc") or facts_of.get("musl"):  # or else these are not the folders that it loads from
        facts_of |= {"libraries": sorted(paths), "tidl": _tidl(paths)}
    delegates = dict(_delegates(files, paths, program.machine))
    return validate(Board, facts | facts_of | {"delegates": delegates}, name, Path())


def _elf(files: Files, path: str) -> Elf | None:
    with contextlib.suppress(ElfError):
        return parse_elf(files.read(path)) if path else None
    return None


def _any_program(name: str, files: Files, python: _Python) -> Elf:
    """It tells the system's word size, which the kernel's need not be. A sysroot may hold only libraries."""
    folders = ["lib", "lib64", *(f"lib/{each.triple}" for each in architectures().values())]
    libcs = [f"{top}/{folder}/libc.so.6" for folder in folders for top in ("", "/usr")]
    for path in (python.program, "/bin/sh", "/usr/bin/sh", "/bin/busybox", *libcs):
        if elf := _elf(files, path):
            return elf
    raise UsageError(f"{name} has no shell, Python or libc. Give the folder that holds `usr` and `lib`.")


def _find_python(files: Files) -> _Python:
    """The one that `python3` is, or else the newest."""
    paths = files.entries(["/usr/bin", "/usr/lib"])
    versions = {found[1] for path in paths if (found := re.fullmatch(r"/usr/\w+/python(3\.\d+)", path))}
    default = files.read("/usr/bin/python3")
    same = {each for each in versions if default and files.read(f"/usr/bin/python{each}") == default}
    if not (version := max(same or versions, key=numbers, default=None)):
        return _Python()
    return _Python(f"/usr/bin/python{version}", version, site_folders(version))


def site_folders(python: str) -> tuple[str, ...]:
    tops = (f"/usr/local/lib/python{python}", f"/usr/lib/python{python}", "/usr/lib/python3")
    return tuple(f"{top}/{kind}-packages" for top in tops for kind in ("site", "dist"))


def _cpu(files: Files, python: _Python, program: Elf) -> dict[str, Any]:
    text = python.cpuinfo or files.read("/proc/cpuinfo").decode(errors="replace")
    arms = re.findall(r"CPU implementer\s*: 0x41\n(?:CPU .*\n)*?CPU part\s*: (0x[\da-f]+)", text)
    parts = {int(part, 16) for part in arms}
    # A thread may be moved to any core, so the weakest counts.
    cpu = next((name for name, core in cores().items() if core.part in parts), None)
    lists = [set(line.split()) for line in re.findall(r"(?m)^Features\s*:(.*)", text)]
    facts: dict[str, Any] = {"cpu": cpu, "features": sorted(set.intersection(*lists)) if lists else None}
    if python.page_size:
        facts["page_size"] = python.page_size
    elif size := re.search(rb"KernelPageSize:\s+(\d+) kB", files.read("/proc/self/smaps")):
        facts["page_size"] = int(size[1]) << 10
    if program.machine == "EM_ARM":
        # With no CPU to ask, a system that is built for ARMv6 may be on one.
        built_for_v6 = program.arm_attributes.get("TAG_CPU_ARCH", ARMV7) < ARMV7
        if python.kernel == "armv6l" or (
            cores()[cpu].version < 7 if cpu else built_for_v6 and not python.kernel
        ):
            facts["arch"] = ARMV6
        if any("time64" in name for name in program.imports):
            facts["time_bits"] = 64
        elif {"time", "clock_gettime"} & program.imports.keys():
            facts["time_bits"] = 32
    return facts


def _libc(files: Files, paths: dict[str, list[str]], program: Elf) -> dict[str, Any]:
    def newest(name: str, pattern: bytes) -> str | None:
        data = files.read(paths[name][0]) if name in paths else b""
        found = re.findall(pattern, data) if machine_of(data) == program.machine else []
        return max((each.decode() for each in found), key=numbers, default=None)

    facts = {"libstdcxx": newest("libstdc++.so.6", rb"GLIBCXX_(3\.4\.\d+)\0")}
    musl = next((name for name in paths if name.startswith("ld-musl-")), None)
    if musl and "libc.so.6" not in program.needed:
        return facts | {"musl": newest(musl, rb"\0(1\.\d)\.\d+\0") or "1"}
    return facts | {"glibc": newest("libc.so.6", rb"release version (2\.\d+)")}


def _packages(files: Files, python: _Python) -> dict[str, Any]:
    names = [posixpath.basename(path) for path in files.entries(python.sites)]
    # Reversed, so that the first on Python's path wins.
    versions = {found[1].lower(): found[2] for found in map(_DISTRIBUTION.fullmatch, names[::-1]) if found}
    installed = {
        module: next((f"{name} {versions[name]}" for name in versions if name.startswith(module)), module)
        for runtime in runtimes()
        for module in runtime.modules
        if module in names
    }
    return {"pip": versions.get("pip"), "numpy": versions.get("numpy"), "runtimes": installed}


def _delegates(files: Files, paths: dict[str, list[str]], machine: str) -> Iterator[tuple[str, Delegate]]:
    known = opened_libraries()
    wanted = {symbol for each in known.values() for symbol in (*each.symbols, *each.other_symbols)}
    for name in sorted({*known, *(name for each in known.values() for name in each.needs)} & paths.keys()):
        copies = [(path, elf) for path in paths[name] if (elf := _elf(files, path))]
        # The loader passes over a copy for another machine, if there is a better one.
        for path, elf in sorted(copies, key=lambda copy: copy[1].machine != machine)[:1]:
            symbols = tuple(sorted(wanted & elf.exports))
            yield name, Delegate(path=path, machine=elf.machine, needs=elf.needed, symbols=symbols)


def _tidl(paths: dict[str, list[str]]) -> str | None:
    """No file holds the whole release, but a library's name has that of the SDK."""
    if found := next(filter(None, map(_TI_SDK.fullmatch, paths)), None):
        return f"{found[1]:0>2}_{found[2]:0>2}"
    return None if any(each.tidl and name in paths for name, each in opened_libraries().items()) else NO_STACK
