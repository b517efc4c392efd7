import time
from pathlib import Path

import pytest

from helpers import processes_in


@pytest.fixture
def until_quiet(tmp_path):
    """Waits for the last process that works in the test's cache to end."""

    def wait():
        deadline = time.monotonic() + 60
        while living := processes_in(tmp_path / "cache"):
            assert time.monotonic() < deadline, [Path("/proc", pid, "cmdline").read_bytes() for pid in living]
            time.sleep(0.02)

    return wait
