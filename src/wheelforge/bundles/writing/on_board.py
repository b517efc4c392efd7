"""The program inside install.sh. It needs Python 3.7 or later, and neither pip nor venv."""

from __future__ import annotations

import base64
import configparser
import csv
import fcntl
import hashlib
import io
import os
import re
import shlex
import shutil
import signal
import stat
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import IO, Any, Iterator

MARK = "made-by = wheelforge"
PYTHON = ".".join(map(str, sys.version_info[:2]))
SITE = f"lib/python{PYTHON}/site-packages"
MISSING = """import ctypes, sys
def is_missing(name):
    try:
        ctypes.CDLL(name)
    except OSError:
        return True
sys.exit(" ".join(filter(is_missing, sys.argv[1:])) or None)"""
IMPORT = "import os, sys; [__import__(name) for name in sys.argv[1:]]; os._exit(0)"
ACTIVATE = """VIRTUAL_ENV={}
_PATH_BEFORE=$PATH
PATH=$VIRTUAL_ENV/bin:$PATH
export VIRTUAL_ENV PATH
deactivate() {{ PATH=$_PATH_BEFORE; unset VIRTUAL_ENV _PATH_BEFORE; unset -f deactivate; hash -r; }}
hash -r
"""


class Refusal(Exception):
    pass


def numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")[:2]]


def glibc_version() -> str:
    try:
        return (os.confstr("CS_GNU_LIBC_VERSION") or "").rpartition(" ")[2]
    except (OSError, ValueError):
        return ""


def lacking_features(wanted: list[str]) -> list[str]:
    """None are lacking where /proc does not tell."""
    file = Path("/proc/cpuinfo")
    lines = file.read_text(errors="replace").splitlines() if file.exists() else []
    found = [line.split() for line in lines if line.startswith("Features")]
    return [name for name in wanted if found and name not in found[0]]


def difference(board: Any) -> str | None:
    """How this system falls short of the board."""
    machine, bits, glibc = os.uname().machine, 64 if sys.maxsize > 1 << 32 else 32, glibc_version()
    if machine not in board["machines"] or bits != board["bits"]:
        return f"is {board['arch']}, and this is a {bits}-bit system on {machine}"
    python = PYTHON + "t" * sys.abiflags.count("t")
    if (sys.implementation.name, python) != ("cpython", board["python"]):
        own = f"{sys.implementation.name} {python}"
        return f"has Python {board['python']}, and {sys.executable} is {own} (PYTHON=PATH names another)"
    if bool(glibc) != bool(board["glibc"]) or (glibc and numbers(glibc) < numbers(board["glibc"])):
        return f"has {board['libc']}, and this system has {'glibc ' + glibc if glibc else 'no glibc'}"
    if os.sysconf("SC_PAGE_SIZE") > board["page_size"]:
        return f"has pages of {board['page_size']} bytes, and this kernel's have {os.sysconf('SC_PAGE_SIZE')}"
    lacking = lacking_features(board["features"])
    return f"has a CPU with {', '.join(lacking)}, and this one has not" if lacking else None


def chunks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(1 << 20), b"")


def verify(file: Path, sha256: str) -> None:
    if not file.is_file():
        raise Refusal(f"{file} is missing. Copy the whole bundle again.")
    found = hashlib.sha256()
    with file.open("rb") as stream:
        for chunk in chunks(stream):
            found.update(chunk)
    if found.hexdigest() != sha256:
        raise Refusal(f"{file} is damaged: its hash is wrong. Copy the whole bundle again.")


def shebang(python: Path) -> bytes:
    """The kernel takes no space there, and no long line."""
    word = os.fsencode(shlex.quote(str(python)))
    if word == os.fsencode(python) and len(word) < 120:
        return b"#!" + word + b"\n"
    return b"#!/bin/sh\n'''exec' " + word + b' "$0" "$@"\n' + b"' '''\n"


def entry_scripts(file: Path) -> dict[str, bytes]:
    text = file.read_text(encoding="utf-8") if file.exists() else ""
    groups = configparser.RawConfigParser(delimiters="=", strict=False)
    groups.optionxform = str  # type: ignore[method-assign, assignment]
    groups.read_string("\n".join(line.strip() for line in text.splitlines()))
    scripts = {}
    for group in filter(groups.has_section, ("console_scripts", "gui_scripts")):
        for name, target in groups.items(group):
            module, _, function = "".join(target.partition("[")[0].split()).partition(":")
            head = f"import sys\nfrom {module} import {function.partition('.')[0]}\n"
            scripts[Path(name).name] = (
                f"{head}if __name__ == '__main__':\n    sys.exit({function}())\n".encode()
            )
    return scripts


def write(file: Path, stream: IO[bytes], is_program: bool) -> tuple[Path, str, int]:
    """Copy in parts, since a library may be larger than a board's memory. Returns its row for the RECORD."""
    if file.is_symlink():  # the system's own Python is behind it
        raise Refusal(f"A wheel would replace {file.name}. Make the bundle without it.")
    file.parent.mkdir(parents=True, exist_ok=True)
    found = hashlib.sha256()
    with file.open("wb") as copy:
        for chunk in chunks(stream):
            found.update(chunk)
            copy.write(chunk)
    file.chmod(0o755 if is_program else 0o644)
    digest = base64.urlsafe_b64encode(found.digest()).decode().rstrip("=")
    return file, f"sha256={digest}", file.stat().st_size


def install(wheel: zipfile.ZipFile, env: Path, first_line: bytes) -> None:
    """Unpack a wheel, and write the RECORD by which pip could remove it."""
    site, programs, rows = env / SITE, env / "bin", []
    (info,) = {top for top in (name.split("/")[0] for name in wheel.namelist()) if top.endswith(".dist-info")}
    headers = env / f"include/site/python{PYTHON}" / info.partition("-")[0]
    schemes = {"purelib": site, "platlib": site, "scripts": programs, "headers": headers, "data": env}
    for member in wheel.infolist():
        if member.is_dir() or member.filename == f"{info}/RECORD":
            continue
        parts, folder, stream = member.filename.split("/"), site, wheel.open(member)
        if parts[0].endswith(".data"):
            folder, parts = schemes[parts[1]], parts[2:]
        if folder == programs:
            stream = io.BytesIO(re.sub(rb"\A#!python.*\n", lambda _: first_line, stream.read()))
        is_program = folder == programs or bool(member.external_attr >> 16 & stat.S_IXUSR)
        rows.append(write(folder.joinpath(*parts), stream, is_program))
    for name, script in entry_scripts(site / info / "entry_points.txt").items():
        rows.append(write(programs / name, io.BytesIO(first_line + script), True))
    rows.append(write(site / info / "INSTALLER", io.BytesIO(b"wheelforge\n"), False))
    with (site / info / "RECORD").open("w", encoding="utf-8", newline="") as record:
        csv.writer(record).writerows([os.path.relpath(file, site), *rest] for file, *rest in rows)
        record.write(f"{info}/RECORD,,\r\n")


def make_environment(new: Path, final: Path, wheels: list[Path]) -> None:
    """Fill `new`, with the paths that will hold once it is called `final`."""
    python = Path(os.path.realpath(sys.executable))
    (new / SITE).mkdir(parents=True)
    (new / "bin").mkdir()
    for name in ("python", "python3", f"python{PYTHON}"):
        (new / "bin" / name).symlink_to(python)
    version = ".".join(map(str, sys.version_info[:3]))
    lines = [f"home = {python.parent}", "include-system-site-packages = false", f"version = {version}", MARK]
    (new / "pyvenv.cfg").write_bytes(os.fsencode("\n".join(lines) + "\n"))
    (new / "bin/activate").write_bytes(os.fsencode(ACTIVATE.format(shlex.quote(str(final)))))
    for wheel in wheels:
        with zipfile.ZipFile(wheel) as archive:
            install(archive, new, shebang(final / "bin/python"))


def trouble(env: Path, code: str, words: list[str]) -> str:
    """The last line of a program's error in the environment. Empty if it has none."""
    command = [str(env / "bin/python"), "-I", "-c", code, *words]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    lines = [f"status {done.returncode}", *done.stderr.decode(errors="replace").strip().splitlines()]
    return lines[-1] if done.returncode else ""


def check_libraries(env: Path, bundle: Any) -> None:
    """Name the system's libraries that are missing. That is fatal where a package does not import."""
    names = sorted({name for wheel in bundle["wheels"] for name in wheel["libraries"]})
    missing = set(trouble(env, MISSING, names).split() if names else ())
    packages = " ".join(bundle["system_packages"]) or "PACKAGE (`apt-file search NAME` says which)"
    advice = f"Install the system's packages for that. On Debian: sudo apt install {packages}"
    for wheel in bundle["wheels"]:
        needed = ", ".join(sorted(missing.intersection(wheel["libraries"])))
        problem = f"{wheel['name']} needs {needed}, which this system lacks"
        if needed and trouble(env, IMPORT, wheel["imports"]):
            raise Refusal(f"{problem}. {advice}")
        if needed:
            print(f"warning: A part of {problem}. {advice}", file=sys.stderr)
    if bundle["system_packages"]:  # a package may open one of their libraries by name
        error = trouble(env, IMPORT, [name for wheel in bundle["wheels"] for name in wheel["imports"]])
        if error:
            raise Refusal(f"A package does not import ({error}). {advice}")


def is_replaceable(env: Path) -> bool:
    config = env / "pyvenv.cfg"
    if config.is_file():
        return MARK.encode() in config.read_bytes().splitlines()
    return not env.exists() or (env.is_dir() and not any(env.iterdir()))


def replace(env: Path, folder: Path, bundle: Any) -> None:
    """Make the new environment beside the old one, and swap them only when it is whole."""
    new, old = (env.with_name(f".{env.name}.wheelforge-{name}") for name in ("new", "old"))
    try:
        settle(env, new, old)  # after a run that was killed
        if not is_replaceable(env):
            raise Refusal(f"{env} was not made by this script. Remove it, or name another folder.")
        make_environment(new, env, [folder / wheel["file"] for wheel in bundle["wheels"]])
        check_libraries(new, bundle)
        os.sync()  # boards lose their power
        if env.exists():
            env.rename(old)
        new.rename(env)
    finally:
        settle(env, new, old)


def settle(env: Path, new: Path, old: Path) -> None:
    if old.exists() and not env.exists():
        old.rename(env)
    for each in (new, old):
        shutil.rmtree(each, ignore_errors=True)


def run(bundle: Any, folder: Path, env: Path) -> None:
    problem = difference(bundle["board"])
    if problem:
        raise Refusal(
            f"This bundle is for {bundle['board']['name']}, which {problem}. "
            "Make one for this board: `wheelforge probe` writes its profile."
        )
    for wheel in bundle["wheels"]:
        verify(folder / wheel["file"], wheel["sha256"])
    if env in (folder, *folder.parents):
        raise Refusal(f"The bundle is in {env}, which would be replaced. Name another folder.")
    env.parent.mkdir(parents=True, exist_ok=True)
    fcntl.flock(os.open(env.parent, os.O_RDONLY), fcntl.LOCK_EX)  # two runs take turns
    replace(env, folder, bundle)
    print(f"Installed {bundle['name']} in {env}. Its Python is {shlex.quote(str(env / 'bin/python'))}")


def main(bundle: Any) -> None:
    script, *words = sys.argv[1:]
    default = f"~/{bundle['name']}-env"
    if len(words) > 1 or (words and words[0][:1] in ("", "-")):
        print(f"Usage: sh install.sh [FOLDER]\nMakes a virtual environment in FOLDER. Default: {default}")
        sys.exit(0 if words[0] in ("-h", "--help") else 2)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    env = Path(os.path.realpath(words[0] if words else Path(default).expanduser()))
    try:
        run(bundle, Path(script).resolve().parent, env)
    except Refusal as error:
        sys.exit(f"error: {error}\nNothing was changed.")
    except OSError as error:
        sys.exit(
            f"error: Cannot make {env}: {error}. Mend that, or name another folder.\nNothing was changed."
        )
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run it again.")
