import json
import shutil
from pathlib import Path

import pytest

from helpers import cli, delivered, edit

pytestmark = pytest.mark.toolchain


def test_one_failure_does_not_lose_the_rest(tiny, fetched):
    fetched("aarch64", "3.11")
    broken = shutil.copytree(tiny, "broken")
    edit(Path(broken, "recipe.toml"), 'name = "tiny"', 'name = "broken"')
    Path(broken, "core/tiny.c").write_text("#error on purpose")
    entries = "".join(f'[[matrix.recipes]]\nrecipe = "{name}"\n' for name in ("broken", "tiny"))
    Path("wheelforge.toml").write_text(f'[matrix]\nbuild = "cp311-*_aarch64"\n{entries}')

    done = cli("build", "--json")
    assert done.returncode == 1
    assert "on purpose" in done.stderr
    assert "1 of 2 jobs failed. To run just those: wheelforge build --only broken-aarch64" in done.stderr
    report = json.loads(done.stdout)
    assert [(job["id"], job["error"] is None) for job in report["jobs"]] == [
        ("broken-aarch64", False),
        ("tiny-aarch64", True),
    ]
    assert [artifact["proof"] for artifact in report["artifacts"]] == ["passed"] * 2

    alone = cli("build", "--only", "tiny-aarch64", "--out", "alone")
    assert (alone.returncode, "Delivered 2 files." in alone.stdout) == (0, True)
    assert delivered("alone") == delivered()
