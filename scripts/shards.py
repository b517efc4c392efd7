"""Print the slow tests as the jobs of a GitHub matrix: one for each file, and each architecture in it.

A file's tests share their builds, and architectures share none, so little is compiled twice.
"""

import contextlib
import json
import sys
from collections import defaultdict

import pytest

from wheelforge.targets.target import architectures

MAX_JOBS = 256  # GitHub's limit


class Shards:
    def __init__(self) -> None:
        self.tests: dict[str, list[str]] = defaultdict(list)

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        for item in session.items:
            parameters = item.callspec.id.split("-") if hasattr(item, "callspec") else []
            named = [arch for arch in architectures() if arch in parameters]
            self.tests[" ".join([item.nodeid.partition("::")[0], *named])].append(item.nodeid)


if __name__ == "__main__":
    shards = Shards()
    with contextlib.redirect_stdout(sys.stderr):
        if status := pytest.main(["-m", "slow", "--collect-only", "-qq", *sys.argv[1:]], plugins=[shards]):
            sys.exit(status)
    if len(shards.tests) > MAX_JOBS:
        sys.exit(f"{len(shards.tests)} jobs are over GitHub's limit of {MAX_JOBS}. Merge some test files.")
    jobs = [{"name": name, "tests": "\n".join(tests)} for name, tests in shards.tests.items()]
    print(json.dumps({"include": jobs}))
