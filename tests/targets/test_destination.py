"""--board, --sysroot and --debug-symbols, on the tiny recipe."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import CHECKOUT, append
from wheelforge.inputs.unpack import Tree

TINY = CHECKOUT / "tests/tiny"
TRIPLE = "aarch64-linux-gnu"


def profile(text):
    Path("mine.toml").write_text(f'format = 1\nname = "mine"\n{text}')
    return "mine.toml"


@pytest.mark.parametrize(
    ("board", "arch", "python", "version"),
    [
        ("pi5-bookworm", "aarch64", "3.11", ".tuned.cortex.a76"),
        ("Pi4-Bookworm-32", "armhf", "3.11", ".tuned.cortex.a72"),
        ("tda4vm-sdk10", "aarch64", "3.12", ".tuned.cortex.a72"),
        ("beaglebone-bookworm-32", "armhf", "3.11", ""),  # it is the baseline
    ],
)
def test_a_board_picks_the_architecture_and_the_python(board, arch, python, version):
    plan = wheelforge.plan("tflite", board=board)
    assert plan.version == f"2.22.0+snapshot.20260518{version}"
    assert [(file.arch, file.python) for file in plan.files] == [(arch, None), (arch, python)]


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        ({"board": "pi5-bookworm", "arch": "armv7l"}, "pi5-bookworm is aarch64, and --arch armv7l is armhf"),
        ({"board": "pi-zero-bookworm-32"}, "is ARMv6, and the pinned sysroot is ARMv7"),
        ({"board": "tda4vm-sdk10", "tidl": "11.02.04.00"}, "has TIDL 10, and a build for 11_02_04_00"),
        ({"board": "pi5-bookworm", "tidl": "11.02.04.00"}, "has no TIDL"),
        ({"board": "coral-mendel"}, "has Python 3.7, for which this cannot be built. The nearest is 3.10"),
        ({"board": 'arch = "aarch64"\nmusl = "1.2"'}, "has musl"),
        ({"board": 'arch = "aarch64"\nglibc = "2.27"'}, "has glibc 2.27, and this build may need 2.28"),
        (
            {"board": 'arch = "aarch64"\nglibc = "2.30"\npython = "3.12"', "tidl": "11.02.04.00"},
            "may need 2.31",
        ),
        ({"board": 'arch = "aarch64"'}, "does not say its Python"),
        ({"sysroot": "nowhere"}, "is no folder"),
        ({"sysroot": "."}, "has no usr/include/features.h"),
    ],
)
def test_what_would_not_run_there_is_refused(request_, message):
    if "=" in request_.get("board", ""):
        request_ = request_ | {"board": profile(request_["board"])}
    with pytest.raises(wheelforge.UsageError, match=message):
        wheelforge.plan("onnxruntime", **request_)


def test_the_boards_own_tidl_release_is_taken():
    assert (
        "+tidl.10.1.0.2.tuned"
        in wheelforge.plan("onnxruntime", board="tda4vm-sdk10", tidl="10_01_00_02").version
    )


def module_of(wheel):
    with zipfile.ZipFile(wheel.path) as contents:
        return next(contents.read(name) for name in contents.namelist() if name.endswith(".so"))


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("board", "arch", "cpu", "macro"),
    [
        ("pi5-bookworm", "aarch64", "cortex-a76", "__ARM_FEATURE_DOTPROD && __ARM_FEATURE_ATOMICS"),
        ("pi4-bookworm", "aarch64", "cortex-a72", "__ARM_FEATURE_CRC32 && !__ARM_FEATURE_AES"),
        ("pi4-bookworm-32", "armhf", "cortex-a15", "__ARM_FEATURE_FMA && __ARM_FEATURE_IDIV"),
    ],
)
def test_a_tuned_build_is_proved_on_that_cpu_and_cannot_pass_for_portable(
    tiny, fetched, board, arch, cpu, macro
):
    fetched(arch, "3.11")
    append(tiny / "core/tiny.c", f"#if !({macro})\n#error not tuned\n#endif")
    for artifact in wheelforge.build(tiny, board=board).artifacts:
        assert ("+tuned." in artifact.path.name, artifact.platform.startswith("linux_")) == (True, True)
        assert (artifact.proof, artifact.proof_details["cpu"]) == ("passed", cpu)
        assert json.loads(artifact.record.read_text())["board"]["name"] == board


@pytest.fixture
def copied_root():
    """Debian 12 with GCC, with absolute links as a board has them."""
    root = shutil.copytree(
        pinned.folder_of(Tree.named("gcc-aarch64")),
        Path("Pi root").absolute(),
        symlinks=True,
        ignore=shutil.ignore_patterns("bin", "share", "cc1*", "lto*"),
    )
    (link := root / f"usr/lib/{TRIPLE}/libstdc++.so.6").rename(link.with_name("elsewhere"))
    link.symlink_to(f"/usr/lib/{TRIPLE}/libstdc++.so.6.0.30")
    return root


def as_yocto_sdk(root):
    """The same files, where a Yocto SDK has them."""
    (root / "usr/lib/aarch64-poky-linux").mkdir()
    (root / f"usr/lib/gcc/{TRIPLE}/12").rename(root / "usr/lib/aarch64-poky-linux/12.2.0")
    shutil.rmtree(root / "usr/lib/gcc")
    headers = (root / "usr/include/c++/12").rename(root / "usr/include/c++/12.2.0")
    (root / f"usr/include/{TRIPLE}/c++/12").rename(headers / "aarch64-poky-linux")
    shutil.copytree(root / f"usr/include/{TRIPLE}", root / "usr/include", dirs_exist_ok=True)
    shutil.rmtree(root / f"usr/include/{TRIPLE}")
    (root / "usr/lib/libstdc++.so").symlink_to(f"{TRIPLE}/libstdc++.so.6")
    (root / "usr/lib/aarch64-poky-linux/12.2.0/libstdc++.so").unlink()
    Path("sdk/sysroots/x86_64-pokysdk-linux/usr/include").mkdir(parents=True)
    Path("sdk/sysroots/x86_64-pokysdk-linux/usr/include/features.h").touch()
    root.rename("sdk/sysroots/armv8a-poky-linux")
    return Path("sdk")


@pytest.mark.toolchain
@pytest.mark.parametrize("arrange", [Path, as_yocto_sdk])
def test_a_sysroot_lends_its_newer_libraries_to_the_build_and_the_proof(tiny, fetched, copied_root, arrange):
    fetched("aarch64", "3.9")
    # Both calls are newer than the pinned sysroot, and than the root of Python 3.9.
    code = "#include <malloc.h>\n#include <sstream>\n"
    code += "auto used = mallinfo2().arena + std::stringstream().str().size();"
    (tiny / "bind/newer.cc").write_text(code)
    append(tiny / "bind/CMakeLists.txt", "enable_language(CXX)\ntarget_sources(tiny PRIVATE newer.cc)")
    _, wheel = wheelforge.build(tiny, sysroot=arrange(copied_root), python="3.9").artifacts
    assert ("+sysroot." in wheel.path.name, wheel.platform) == (True, "linux_aarch64")
    assert (wheel.proof, wheel.proof_details["system"]["glibc"]) == ("passed", "2.36")
    assert all(name in module_of(wheel) for name in (b"GLIBC_2.33", b"libstdc++.so.6"))


@pytest.mark.toolchain
def test_a_sysroot_that_does_not_fit_is_refused(copied_root):
    def refusal(**request):
        with pytest.raises(wheelforge.UsageError) as caught:
            wheelforge.plan(TINY, **{"sysroot": copied_root} | request)
        return str(caught.value)

    assert "--sysroot is aarch64, and --arch armhf is armhf" in refusal(arch="armhf")
    assert "pi4-bullseye has glibc 2.31, and this build may need 2.36" in refusal(board="pi4-bullseye")
    debians = pinned.folder_of(Tree.named("sysroot-armhf"))
    assert "is ARMv6, and that sysroot is ARMv7" in refusal(board="pi-zero-bookworm-32", sysroot=debians)
    shutil.rmtree(copied_root / "usr/lib/gcc")
    assert "Install build-essential on the board" in refusal()


@pytest.mark.toolchain
def test_an_armv6_build_is_planned_and_labelled_as_not_run():
    root = shutil.copytree(pinned.folder_of(Tree.named("sysroot-armhf")), "root", symlinks=True)
    # Only this file's attributes are read at plan time.
    (start,) = Path(root).rglob("crtbeginS.o")
    pinned.run(["arm-linux-gnueabihf-gcc", "-march=armv6+fp", "-marm", "-xc", "-c", "/dev/null", "-o", start])
    plan = wheelforge.plan(TINY, board="pi-zero-bookworm-32", sysroot=root)
    assert [file.will_prove for file in plan.files if file.python] == [False]
    assert "The proof is not run: no Python 3.11 interpreter for armv6 can be had." in plan.notes


@pytest.mark.toolchain
def test_debug_symbols(fetched):
    fetched("aarch64", "3.11")
    plain, debug = (
        wheelforge.build(TINY, python="3.11", debug_symbols=each).artifacts[1] for each in (False, True)
    )
    assert "+debug-" in debug.path.name
    assert [b".debug_line" in module_of(wheel) for wheel in (plain, debug)] == [False, True]
