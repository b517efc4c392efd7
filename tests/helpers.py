import contextlib
import hashlib
import io
import subprocess
import sys
import tarfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
WHEELFORGE = [sys.executable, "-m", "wheelforge"]


def cli(*arguments, **options):
    done = subprocess.run([*WHEELFORGE, *map(str, arguments)], capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr
    return done


def edit(file, old, new):
    text = file.read_text()
    assert old in text
    file.write_text(text.replace(old, new))


def append(file, text):
    file.write_text(f"{file.read_text()}\n{text}\n")


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def delivered(folder="dist"):
    return {file.name: sha256(file.read_bytes()) for file in Path(folder).iterdir() if file.suffix != ".json"}


def add_endless_command(recipe):
    """It touches `started` in its build folder first."""
    wait = "COMMAND cmake -E touch started COMMAND cmake -E sleep 600"
    append(recipe / "core/CMakeLists.txt", f"add_custom_target(wait ALL {wait})")


def wait_until_started(build):
    while not list(Path("cache").glob("*/work/core-*/build/started")):
        assert build.poll() is None
        time.sleep(0.05)


def tarball(members):
    """Values are a file's bytes, or a link's target as a string."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(content, str):
                member.type, member.linkname, content = tarfile.SYMTYPE, content, b""
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return stream.getvalue()


def add_source(recipe, url, data, extra=""):
    edit(recipe / "recipe.toml", 'project = "core"', 'project = "core"\nsources = ["extra"]')
    table = f'version = "1"\nfrom = "{url}"\nsha256 = "{sha256(data)}"\nlicenses = ["COPYING"]\n{extra}'
    append(recipe / "recipe.toml", f"[sources.extra]\n{table}")


def processes_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # gone by now, or not ours
            if (process / "cwd").readlink().is_relative_to(folder):
                found.append(process.name)
    return found
