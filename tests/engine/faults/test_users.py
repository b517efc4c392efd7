"""Other people's machines, and several people on one."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import WHEELFORGE, append, delivered
from wheelforge._util.files import remove
from wheelforge.engine.cache import Cache

# In this namespace root's files are the user's own, and root's powers are gone.
NOT_ROOT = [*["unshare", "--map-user=1000", "--map-group=1000"] * (os.geteuid() == 0), *WHEELFORGE]


@pytest.fixture(scope="module")
def turkish(tmp_path_factory):
    """A locale that is not UTF-8, writes 1,5 and has a dotless i."""
    folder = tmp_path_factory.mktemp("locales")
    pinned.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", folder / "tr_TR.ISO-8859-9"])
    return {"LOCPATH": str(folder), "LC_ALL": "tr_TR.ISO-8859-9", "TZ": "Pacific/Chatham", "PYTHONUTF8": "0"}


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", **options)
    assert "Traceback" not in done.stderr
    return done


def test_a_read_only_output_folder_or_cache_is_refused_at_once(tiny):
    for name, status, message in [("dist", 2, "another folder with --out"), ("cache", 1, "WHEELFORGE_CACHE")]:
        Path(name).mkdir(0o555)
        done = run([*NOT_ROOT, "build", tiny, "--offline"])
        assert (done.returncode, "Permission denied" in done.stderr) == (status, True)
        assert message in done.stderr
        Path(name).chmod(0o755)


def test_accents_that_the_locale_would_garble_are_refused_at_once(tiny, turkish):
    done = run(
        [*WHEELFORGE, "build", tiny, "--offline"], env=os.environ | turkish | {"WHEELFORGE_CACHE": "é"}
    )
    assert (done.returncode, "Use a UTF-8 locale" in done.stderr) == (2, True)


@pytest.mark.toolchain
def test_four_builds_and_a_prune_share_one_cache(sourced, turkish):
    """They are not root, and have another locale, time zone and umask than the plain build at the end."""
    append(
        sourced / "core/CMakeLists.txt",
        "file(WRITE ${CMAKE_BINARY_DIR}/shut/in 1)\n"
        "file(CHMOD ${CMAKE_BINARY_DIR}/shut PERMISSIONS OWNER_READ OWNER_EXECUTE)",
    )
    recipe = sourced.rename(sourced.with_name("""Zoë's "tiny" $recipe"""))
    outs = ["plain", """l'é "out" """, "İI", "-a b"]
    builds = [
        subprocess.Popen(
            [*NOT_ROOT, "build", recipe, "--python=3.11", "--json", f"--out={out}"],
            env=os.environ | turkish,
            umask=0o077,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
        for out in outs
    ]
    refusals = 0
    while any(build.poll() is None for build in builds):
        try:
            wheelforge.cache_prune()
        except wheelforge.WheelforgeError as error:
            refusals += "A build is using the cache" in str(error)
    outputs = [build.communicate() for build in builds]
    assert [build.returncode for build in builds] == [0] * 4, outputs
    assert refusals
    assert [len(json.loads(report)["artifacts"]) for report, _ in outputs] == [2] * 4
    assert sum(progress.count(b"core tiny aarch64: done") for _, progress in outputs) == 1

    cache = Cache(Path("cache"))
    for entry in cache.store.iterdir():
        if not entry.is_symlink():
            assert not cache.damage(entry.name)
            cache.discard(entry.name)
    remove(cache.ccache)
    wheelforge.build(recipe, python="3.11")
    assert [delivered(out) for out in outs] == [delivered()] * 4
