import functools
import http.server
import io
import shutil
import threading
import zipfile

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, add_source, append, sha256, tarball
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Outcome
from wheelforge.engine.step import in_order
from wheelforge.inputs.fetch import locate
from wheelforge.inputs.unpack import Tree


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """Each test starts in an empty folder, with an empty cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHEELFORGE_CACHE", str(tmp_path / "cache"))
    for name in ("OUT", "JOBS", "OFFLINE", "RUNNER", "REMOTE_CACHE"):
        monkeypatch.delenv(f"WHEELFORGE_{name}", raising=False)


@pytest.fixture
def tiny(tmp_path):
    """A copy of the tiny recipe, to edit."""
    return shutil.copytree(CHECKOUT / "tests/tiny", tmp_path / "tiny")


@pytest.fixture
def fetched():
    """fetched(arch, python) lends the test's cache the tools that the tiny recipe needs."""

    def lend(arch, python, kinds=("download", "tree")):
        cache = Cache(wheelforge.load_settings().cache)
        pinned.lend(CHECKOUT / "tests/tiny", cache.path, arch, python, kinds, pinned.link_with_bytecode)
        for step in in_order([Tree.named("patch-x86_64")]):
            if step.kind in kinds and not cache.has(step.key):
                (cache.store / step.key).symlink_to(pinned.folder_of(step).parent)

    return lend


@pytest.fixture
def sourced(tiny, fetched, server):
    """The tiny recipe, with its tools lent, and a source on `server` that it patches and compiles."""
    source = tarball({"top/COPYING": b"Use it freely.", "top/extra.c": b"int extra = 1;\n"})
    server.files["/extra.tar.gz"] = source
    (tiny / "two.patch").write_text(
        "--- a/extra.c\n+++ b/extra.c\n@@ -1 +1 @@\n-int extra = 1;\n+int extra = 2;\n"
    )
    add_source(tiny, f"{server.url}/extra.tar.gz", source, 'patches = ["two.patch"]')
    append(tiny / "core/CMakeLists.txt", 'target_sources(tiny PRIVATE "${WHEELFORGE_SOURCES}/extra/extra.c")')
    fetched("aarch64", "3.11")
    return tiny


@pytest.fixture
def notes(monkeypatch):
    """What the builds in this process had to say about trouble, whether or not they failed."""
    said = []
    monkeypatch.setattr(Outcome, "__init__", functools.partialmethod(Outcome.__init__, notes=said))
    return said


@pytest.fixture
def server():
    """Serves `server.files` on loopback. A value is bytes, a status, or a list of them to give in turn."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = httpd.files.get(self.path, 404)
            if isinstance(answer, list):
                answer = answer.pop(0)
            if callable(answer):
                answer(self)
            elif isinstance(answer, int):
                self.send_error(answer)
            else:
                self.send_response(200)
                self.send_header("Content-Length", len(answer))
                self.send_header("Content-Type", "text/html")
                self.end_headers()
                self.wfile.write(answer)

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        httpd.files, httpd.url = {}, f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
        yield httpd
        httpd.shutdown()


@pytest.fixture
def offer(server):
    """offer("name-1", "its requirement", ...) puts a wheel on the index."""
    locate.pypi_files.cache_clear()

    def offer(stem, *requires, tag="py3-none-any", attributes=""):
        name, version = stem.split("-")
        lines = [f"Name: {name}", f"Version: {version}", *(f"Requires-Dist: {each}" for each in requires)]
        with zipfile.ZipFile(stream := io.BytesIO(), "w") as wheel:
            wheel.writestr(f"{stem}.dist-info/METADATA", "\n".join(lines))
        file = f"{stem}-{tag}.whl"
        server.files[f"/{file}"] = data = stream.getvalue()
        link = f'<a href="/{file}#sha256={sha256(data)}" {attributes}>{file}</a>'
        server.files[f"/{name}/"] = server.files.get(f"/{name}/", b"") + link.encode()

    return offer


@pytest.fixture(scope="session")
def shared_cache():
    """The developer's own cache, so that tools are fetched and TFLite is compiled only once."""
    return pinned.SETTINGS.cache


@pytest.fixture(scope="session")
def tflite(shared_cache, tmp_path_factory):
    """tflite(arch, python) gives that wheel's Artifact, and tflite(arch, None) the archive's."""

    @functools.cache
    def build(arch, python, recipe="tflite", **request):
        settings = wheelforge.load_settings(cache=shared_cache, out=tmp_path_factory.mktemp("dist"))
        result = wheelforge.build(recipe, arch=arch, python=python or "3.11", settings=settings, **request)
        return next(artifact for artifact in result.artifacts if artifact.python == python)

    return build
