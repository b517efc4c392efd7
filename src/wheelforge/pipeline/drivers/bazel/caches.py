"""Point Bazel at its disk and remote caches."""

import contextlib
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from wheelforge._util.pins import without_secrets
from wheelforge.engine.step import Job


@contextlib.contextmanager
def cache_options(job: Job) -> Iterator[list[str]]:
    """Give the options for Bazel's caches. It logs them, so a password goes into a passing .netrc."""
    options = [f"--disk_cache={job.settings.bazel_disk_cache or job.cache.bazel}"]
    netrc = job.work / ".netrc"
    try:
        if url := job.settings.bazel_remote_cache:
            options.append(f"--remote_cache={without_secrets(url)}")
            if (parts := urlsplit(url)).username:
                user, password = unquote(parts.username), unquote(parts.password or "")
                netrc.touch(0o600)
                netrc.write_text(f"machine {parts.hostname} login {user} password {password}\n", "utf-8")
        yield options
    finally:
        netrc.unlink(missing_ok=True)
