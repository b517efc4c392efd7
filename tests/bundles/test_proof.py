"""Bundles that are proved under QEMU, and what then lies in --out."""

import json
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
from cyclonedx.schema import SchemaVersion
from cyclonedx.validation.json import JsonStrictValidator
from packaging.pylock import Pylock

import wheelforge
from bundles.made import BOARD, contents, lend, saved, wheel
from helpers import CHECKOUT, cli
from verify.audit.compiling import CALLS_OTHER, OTHER, compiled
from verify.check.making import downloaded
from wheelforge.bundles.proving import offline
from wheelforge.runtimes.adapters import Runtimes
from wheelforge.verify.benching.bundled import with_bundles
from wheelforge.verify.checking.models import read_all

pytestmark = pytest.mark.toolchain
ARM = "cp311-cp311-manylinux_2_17_armv7l"
MODEL = CHECKOUT / "recipes/tflite/proof/cnn_float.tflite"
OTHERS = {"bundle.json", "install.sh", "pylock.toml", "requirements.txt", "sbom.cdx.json"}
LOOK_AROUND = """import ctypes.util, importlib.util, platform, socket, subprocess, sys
assert [ctypes.util.find_library(name) for name in ("z", "apt-pkg")] == ["libz.so.1", None]
try:
    socket.create_connection(("127.0.0.1", int(sys.argv[1])))
except OSError:
    subprocess.run(["greet"], check=True)
    print("no way out,", platform.machine(), [importlib.util.find_spec(name) for name in ("numpy", "pip")])"""


@pytest.fixture(autouse=True)
def roots(index):
    lend()


def bundle(*requirements, **options):
    return wheelforge.bundle(requirements, **{"board": BOARD} | options)


def test_a_bundle_is_proved_in_a_bare_root_and_holds_its_files(index, server):
    files = {
        "app/cli.py": "def main(): print('hello')",
        "app-1.dist-info/entry_points.txt": "[console_scripts]\ngreet = app.cli:main",
    }
    index("app-1", "lib", files=files, headers="License-Expression: MIT\n")
    index("lib-2")
    Path("look.py").write_text(LOOK_AROUND)
    done = cli("bundle", "app", "--board", BOARD, "--test", f"python look.py {server.server_port}")
    assert (
        "Proved on cortex-a15 (python 3.11.2, glibc 2.36), with no network: install.sh, 2 imports"
        in done.stdout
    )
    assert "  hello\n  no way out, armv7l [None, None]\n" in done.stdout
    found = contents()
    assert found.keys() == {"app-1-py3-none-any.whl", "lib-2-py3-none-any.whl", *OTHERS}
    lock = Pylock.from_dict(tomllib.loads(found["pylock.toml"].decode()))
    assert [(each.name, each.dependencies) for each in lock.packages] == [
        ("app", [{"name": "lib"}]),
        ("lib", []),
    ]
    assert JsonStrictValidator(SchemaVersion.V1_6).validate_str(found["sbom.cdx.json"].decode()) is None
    assert json.loads(found["sbom.cdx.json"])["components"][0]["licenses"] == [{"expression": "MIT"}]
    assert not any(text in data for data in found.values() for text in (bytes(Path.cwd()), b"127.0.0.1"))


def test_running_again_keeps_the_versions_and_the_bytes_until_an_upgrade(index, server):
    index("a-1", "b")
    index("b-1")
    mine = saved(wheel("mine-1"), "dist")
    bundle("a", mine)
    first, pages = contents(), dict(server.files)
    server.files.clear()  # an unchanged bundle asks no index
    bundle("a", mine)
    assert contents() == first
    server.files |= pages
    index("a-2")
    Path("dist/a-1-py3-none-any.whl").write_bytes(b"damaged")
    bundle("a", mine)
    assert contents() == first
    bundle("a", upgrade=True)
    assert contents().keys() == {"a-2-py3-none-any.whl", mine.name, *OTHERS}
    assert sorted(index.fetched) == [f"{stem}-py3-none-any.whl" for stem in ("a-1", "a-2", "b-1")]


@pytest.mark.parametrize("name", ["requirements.txt", "install.sh", "bundle.json", "a-1-py3-none-any.whl"])
def test_a_users_file_in_the_folder_is_never_replaced(index, name):
    index("a-1")
    saved((name, b"mine"), "dist")
    with pytest.raises(wheelforge.UsageError, match=name):
        bundle("a")
    assert contents() == {name: b"mine"}


def test_a_bundle_that_fails_is_not_delivered_and_a_test_is_never_remembered(index):
    index("a-1")
    index("b-1", "heavy", files={"b/__init__.py": "import heavy"})
    Path("check.sh").write_text("exit 0")
    bundle("a", test="sh check.sh")
    before = contents()
    Path("check.sh").write_text("echo too quiet; exit 3")
    with pytest.raises(wheelforge.StepError, match="status 3\n  too quiet"):
        bundle("a", test="sh check.sh")
    with pytest.raises(wheelforge.StepError, match=r"`import b`, of b, fails: .*No module named 'heavy'"):
        bundle("b", override="heavy=")
    assert contents() == before
    result = bundle("b", override="heavy=", no_import="b")
    assert result.proof_details["not_run"] == [{"model": "import b", "reason": "--no-import names it"}]


def test_an_instruction_that_the_board_lacks_fails_the_proof(index):
    # ARMv8's own, in a module that nothing else imports, and that no attribute gives away.
    code = 'void *PyInit_fast(void) { __asm__(".inst 0xe1000040"); return 0; }'
    index("a-1", tag=ARM, files={"a/fast.so": compiled(code, "-marm", arch="armhf")})
    with pytest.raises(wheelforge.StepError, match=r"at `import a\.fast`, .* was killed by SIGILL"):
        bundle("a")


def test_a_system_library_is_named_and_is_fatal_only_where_the_package_needs_it(index):
    other = compiled(OTHER, "-Wl,-soname,libother.so.1", arch="armhf", name="libother.so.1")
    library = compiled(CALLS_OTHER, other, arch="armhf")
    index("a-1", tag=ARM, files={"a/x.so": library})
    index(
        "b-1",
        tag=ARM,
        files={"b/x.so": library, "b/__init__.py": "import ctypes; ctypes.CDLL(__path__[0] + '/x.so')"},
    )
    assert bundle("a").notes == ["a takes libother.so.1 from the system, and pi4-bookworm-32 may lack that."]
    with pytest.raises(wheelforge.StepError, match=r"b needs libother\.so\.1(.|\n)*--system-package"):
        bundle("b")


def test_a_board_that_cannot_be_emulated_gets_a_bundle_that_says_so(index):
    index("a-1")
    result = bundle("a", board="pi-zero-bookworm-32", test="false")
    assert (result.proof, "no ARMv6 system is pinned" in result.proof_details["reason"]) == ("not run", True)
    with pytest.raises(wheelforge.WheelforgeError, match="--allow-unproved"):
        wheelforge.publish("dist", to="site")


def test_where_no_namespace_is_allowed_sockets_are_refused(server):
    code = f"""import ctypes, runpy, socket
runpy.run_path({offline.__file__!r})["forbid_sockets"](ctypes.CDLL(None))
socket.socketpair()
socket.create_connection(("127.0.0.1", {server.server_port}))"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stderr.endswith("Network is down\n")


@pytest.mark.slow
def test_a_model_is_held_to_its_reference_and_bench_finds_its_wheels(index, shared_cache):
    """With Google's own wheel for this machine."""
    wheels = [downloaded(each, "x86_64") for each in ("ai-edge-litert==1.4.0", "numpy==1.26.4")]
    index("unrelated-1")
    options = {
        "board": None,
        "arch": "x86_64",
        "python": "3.11",
        "model": shutil.copy(MODEL, "my model.tflite"),
    }
    options |= {
        "override": [f"{name}=" for name in ("flatbuffers", "backports.strenum", "tqdm", "typing-extensions")]
    }
    options |= {"settings": wheelforge.load_settings(cache=shared_cache)}
    arrays = dict(np.load(MODEL.with_suffix(".npz")))
    np.savez("my model.npz", **arrays)
    runs = bundle(*wheels, "unrelated", **options).proof_details["runs"]
    assert [run["error"] < 1e-5 for run in runs if run["model"] == "my model.tflite"] == [True]
    timed, needed = with_bundles(["dist"], read_all([MODEL], Runtimes()), Runtimes())
    assert [file.name for file in timed + needed] == [file.name for file in wheels]
    np.savez("my model.npz", **arrays | {"out0": arrays["out0"] + 0.5})
    with pytest.raises(wheelforge.StepError, match=r"my model\.tflite"):
        bundle(*wheels, **options)
