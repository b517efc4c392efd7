"""Made-up packages, an index on loopback that serves them, and bundles of them."""

import io
import zipfile
from pathlib import Path

import pinned
import wheelforge
from helpers import sha256, tarball
from wheelforge.bundles.asking.destination import board_of
from wheelforge.bundles.proving.root import without_numpy
from wheelforge.engine.cache import Cache
from wheelforge.inputs.fetch import locate
from wheelforge.targets.emulator import Emulator
from wheelforge.verify.checking.stand_in import StandIn

BOARD = "pi4-bookworm-32"


def wheel(stem, *requires, tag="py3-none-any", files=None, headers=""):
    """The name and the bytes of a wheel. `files` are texts, bytes or paths, by their names in it."""
    name, version = stem.split("-")
    needs = "".join(f"Requires-Dist: {each}\n" for each in requires)
    members = {f"{name}/__init__.py": f"VERSION = {version!r}\n"} | (files or {})
    members[f"{stem}.dist-info/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{headers}{needs}"
    )
    members[f"{stem}.dist-info/WHEEL"] = f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n"
    members[f"{stem}.dist-info/RECORD"] = "".join(
        f"{each},,\n" for each in [*members, f"{stem}.dist-info/RECORD"]
    )
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for member, content in members.items():
            archive.writestr(
                zipfile.ZipInfo(member), content.read_bytes() if isinstance(content, Path) else content
            )
    return f"{stem}-{tag}.whl", stream.getvalue()


def saved(name_and_data, folder="."):
    name, data = name_and_data
    Path(folder).mkdir(exist_ok=True)
    (file := Path(folder, name)).write_bytes(data)
    return file


def sdist(stem, files):
    name, version = stem.split("-")
    members = {"PKG-INFO": f"Metadata-Version: 1.1\nName: {name}\nVersion: {version}\n"} | files
    return f"{stem}.tar.gz", tarball({f"{stem}/{path}": text.encode() for path, text in members.items()})


class Index:
    def __init__(self, server, top=""):
        self.server, self.top, self.url, self.fetched = server, top, server.url + top, []

    def add(self, name_and_data, attributes="", *, hashed=True):
        file, data = name_and_data

        def serve(handler):
            self.fetched += [] if "Range" in handler.headers else [file]
            handler.send_response(200)
            handler.send_header("Content-Length", len(data))
            handler.end_headers()
            handler.wfile.write(data)

        page, files = f"{self.top}/{file.partition('-')[0].replace('_', '-')}/", self.server.files
        fragment = f"#sha256={sha256(data)}" if hashed else ""
        link = f'<a href="{self.url}/{file}{fragment}" {attributes}>{file}</a>'
        files[f"{self.top}/{file}"], files[page] = serve, files.get(page, b"") + link.encode()
        locate.pypi_files.cache_clear()
        return sha256(data)

    def __call__(self, stem, *requires, attributes="", **options):
        return self.add(wheel(stem, *requires, **options), attributes)


def plan(*requirements, **options):
    result = wheelforge.bundle(requirements, **{"board": BOARD} | options, dry_run=True)
    return {each.name: each for each in result.packages}, result.notes


def versions(*requirements, **options):
    return " ".join(f"{name}-{each.version}" for name, each in plan(*requirements, **options)[0].items())


def lend(board=BOARD, arch=None, python=None):
    """Lend the test's cache what stands in for a board."""
    profile, store = board_of(board, arch, python), Cache(wheelforge.load_settings().cache).store
    stand_in, qemu = StandIn(profile, None), Emulator.of(profile.target, "x86_64").qemu
    store.mkdir(parents=True, exist_ok=True)
    for tree in (stand_in.python, without_numpy(stand_in.python), stand_in.system(stand_in.python), qemu):
        if not (store / tree.key).exists():
            pinned.link_with_bytecode(pinned.folder_of(tree).parent, store / tree.key)


def contents(folder="dist"):
    return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
