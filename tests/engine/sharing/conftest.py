import base64
import hashlib
import shutil
import socket
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import wheelforge
from wheelforge._util.documents import Stored
from wheelforge.engine.context import Context
from wheelforge.engine.step import Phase, Step
from wheelforge.pipeline.runner import Runner

PASSWORD, QUOTED = "hunter2/é @", "hunter2%2F%C3%A9%20%40"
CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; error_log error.log;
events {{}}
http {{
  access_log access.log;
  client_body_temp_path body; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{port};
    root data;
    dav_methods PUT; create_full_put_path on; client_max_body_size 4g;
    location /private/ {{ auth_basic wheelforge; auth_basic_user_file users; }}
    location /read-only/ {{ dav_methods off; alias data/; }}
    location /small/ {{ client_max_body_size 20k; }}
    location /moved/ {{ if ($request_method = PUT) {{ return 302 /; }} }}
  }}
}}
"""


@pytest.fixture
def nginx(tmp_path):
    """A real server with PUT. `private` is a URL of it with a password."""
    (folder := tmp_path / "nginx").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (folder / "nginx.conf").write_text(CONFIGURATION.format(port=port))
    (folder / "users").write_bytes(b"me:{SHA}" + base64.b64encode(hashlib.sha1(PASSWORD.encode()).digest()))
    command = [
        shutil.which("nginx") or "/usr/sbin/nginx",
        "-p",
        folder,
        "-c",
        "nginx.conf",
        "-e",
        "error.log",
    ]
    with subprocess.Popen(command) as process:
        try:
            while not (folder / "nginx.pid").exists():
                assert process.poll() is None
                time.sleep(0.01)
            yield SimpleNamespace(
                url=f"http://127.0.0.1:{port}",
                private=f"http://me:{QUOTED}@127.0.0.1:{port}/private/",
                data=folder / "data",
                log=folder / "access.log",
            )
        finally:
            process.terminate()


class Script(Step):
    """Stands where a compiler would, in tests of what happens to its output."""

    phase = Phase.CORE
    kind = "core"

    script: str
    inputs: tuple[Step, ...] = ()

    def run(self, job):
        job.run(["/bin/sh", "-ec", self.script, *map(job.path, self.inputs)], {}, job.out)
        return Stored(cache=job.cache.path.name)


@pytest.fixture
def script():
    return Script


@pytest.fixture
def machine():
    """machine(name, url, *steps) runs steps in the cache of that name, and tells what ran."""

    def run(name, url, *steps, **values):
        settings = wheelforge.load_settings(cache=Path(name), remote_cache=url, **values)
        events = []
        context = Context.of(settings, events.append)
        cache, outcome = context.cache, context.outcome
        with cache.in_use():
            runner = Runner(context, "cmake")
            failed = runner.run(steps, 1)
            runner.share(steps)
        assert len(list(cache.work.iterdir())) == len(failed) == 0
        ran = [event.step.removeprefix("core ") for event in events if event.state == "waiting"]
        return SimpleNamespace(cache=cache, ran=ran, notes="\n".join(outcome.notes))

    return run
