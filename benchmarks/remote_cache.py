"""Time a build on one machine, then on a second with an empty cache that shares a server with it.

Needs nginx, unless given --server. Exits 1 if a goal is missed.
"""

import argparse
import contextlib
import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from command import build, conclude, heading

import wheelforge
from wheelforge._util.files import sha256_of
from wheelforge.engine import host
from wheelforge.engine.cache import Cache
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import Phase, in_order
from wheelforge.pipeline.request import Request

NGINX = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off; log_not_found off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  dav_methods PUT; create_full_put_path on; client_max_body_size 4g;
  server {{ listen 127.0.0.1:{port}; root data; }}
}}
"""


@contextlib.contextmanager
def nginx(folder: Path) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(NGINX.format(port=port))
    command = [shutil.which("nginx") or "/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with subprocess.Popen(command) as server:
        try:
            while server.poll() is None and not (folder / "nginx.pid").exists():
                time.sleep(0.01)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def lend_fetched(recipe: str, python: str, caches: list[Cache]) -> None:
    """Downloads are no part of the goal, so both machines get them from your own cache."""
    settings = wheelforge.load_settings()
    planned = Request(recipe, Context.of(settings), python=python).plan(host.architecture())
    steps = [step for step in in_order(planned.steps) if step.phase is Phase.FETCH]
    with Cache(settings.cache).in_use():
        make(steps, Context.of(settings))
    for cache in caches:
        cache.store.mkdir(parents=True)
        for step in steps:
            (cache.store / step.key).symlink_to(Cache(settings.cache).store / step.key)


def delivered(folder: Path) -> dict[str, str]:
    return {file.name: sha256_of(file) for file in folder.glob("dist/*") if file.suffix != ".json"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipe", default="tflite")
    parser.add_argument("--python", default="3.11")
    parser.add_argument("--server", help="the URL of an empty cache server of your own")
    options = parser.parse_args()
    request = [options.recipe, "--python", options.python]

    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        first, second = Path(name, "first"), Path(name, "second")
        lend_fetched(options.recipe, options.python, [Cache(each / "cache") for each in (first, second)])
        os.environ["WHEELFORGE_REMOTE_CACHE"] = options.server or stack.enter_context(nginx(Path(name)))
        heading()
        cold = build("the first machine, which uploads", first, *request).seconds
        shared = build("the second machine", second, *request).seconds
        unchanged = build("unchanged rebuild", second, *request).seconds
        same = delivered(first) == delivered(second)

    conclude(
        {
            f"the second machine against the first: {cold / shared:.1f}x, goal 5x": cold / shared >= 5,
            "the same bytes": same,
            f"unchanged rebuild: {unchanged:.2f} s, goal 1 s": unchanged <= 1,
        }
    )


if __name__ == "__main__":
    main()
