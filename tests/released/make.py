"""Write the files of this folder with the release's own code. README.md says how to run it."""

import functools
import http.server
import shutil
import tarfile
import threading
from pathlib import Path

from boards import devices

import wheelforge
from helpers import CHECKOUT, add_source, append, cli, tarball
from wheelforge.cache import Cache
from wheelforge.sharing import bundle

HERE = Path(__file__).parent


def run(*arguments):
    done = cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def serve_a_source(recipe):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory="served")
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    source = tarball({"top/COPYING": b"Use it freely.", "top/extra.c": b"int extra = 1;\n"})
    Path("served").mkdir()
    Path("served/extra.tar.gz").write_bytes(source)
    add_source(recipe, f"http://127.0.0.1:{server.server_port}/extra.tar.gz", source)
    append(
        recipe / "core/CMakeLists.txt", 'target_sources(tiny PRIVATE "${WHEELFORGE_SOURCES}/extra/extra.c")'
    )


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


serve_a_source(shutil.copytree(CHECKOUT / "tests/tiny", Path("tiny")))
run("build", "./tiny", "--python", "3.8,3.11")
run("build", "./tiny", "--board", "pi5-bookworm")
for file in Path("dist").glob("*tuned*.tar.gz*"):  # 42 kB that would show nothing more
    file.unlink()
run("publish", "dist", "--to", "site", "--allow-unproved")
with tarfile.open(HERE / "built.tar.xz", "w:xz") as archive:
    for name in ("tiny", "dist", "site"):
        archive.add(name, filter=without_owner)

steps = wheelforge.plan("./tiny", python="3.11").steps
small = [each.key for each in steps if each.step == "download extra.tar.gz"]
with (HERE / "export.zip").open("wb") as stream:
    bundle.write(stream, Cache(wheelforge.load_settings().cache), small)

shutil.copyfile(CHECKOUT / "wheelforge.toml", HERE / "matrix.toml")
wheelforge.save_board(wheelforge.load_board("tda4vm-sdk10"), HERE / "saved.toml")
root = devices.arm_root(Path.cwd() / "root", "armhf")
with devices.emulated(Path.cwd(), root, "armhf", "cortex-a9") as device:
    run("probe", device.url, "--ssh-config", device.config, "--out", HERE / "probed.toml")
