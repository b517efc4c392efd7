"""Each fault is made with the real compiler and linker."""

import shutil
from pathlib import Path

import pytest

import pinned
import wheelforge
from helpers import tarball
from verify.audit.compiling import CALLS_OTHER, EXP, OTHER, compiled
from verify.check.making import board, says, told, wheel
from wheelforge.inputs.unpack import Tree
from wheelforge.verify.checking import check
from wheelforge.verify.probing import probe

pytestmark = pytest.mark.toolchain
ARMHF = "demo-1.0-cp311-cp311-linux_armv7l"
TIDL_NEEDS = ["TIDL_populateOptions", "TIDL_computeInvokeFunc", "TIDL_getOutputShapeAndPitch"]


def calls(name):
    return f"int {name}(void); int f(void) {{ return {name}(); }}"


def holds(*texts):
    return "".join(f'const char *text{number} = "{text}";' for number, text in enumerate(texts))


def newer(name, soname):
    return next(pinned.folder_of(Tree.named(f"libraries-{name}-aarch64")).rglob(soname))


@pytest.fixture
def root():
    """A root with a libc and little else."""
    shutil.copytree(newer("bookworm", "libc.so.6").parent, "root/usr/lib", symlinks=True)
    return Path("root")


def test_a_system_that_is_too_old_whatever_the_tag_says():
    code = calls("__isoc23_strtol") + calls("__cxa_call_terminate").replace(" f(", " g(")
    file = compiled(code, "-nostdlib", newer("trixie", "libc.so.6"), newer("trixie", "libstdc++.so.6"))
    says("no", "needs GLIBC_2.38, and pi4-bookworm has glibc 2.36", wheel({"a.so": file}))
    says("no", "needs CXXABI_1.3.15", file, "imx8mp-scarthgap")
    says("yes", "", file, "pi4-noble")


def test_a_symbol_is_no_only_if_nothing_can_define_it():
    says("no", "undefined symbols: other", compiled(CALLS_OTHER))
    says("yes", "", compiled(f"__attribute__((weak)) {CALLS_OTHER}"))
    # The stand-in for glibc 2.35 is 2.36, which has this.
    says("yes", "", compiled(calls("arc4random")))
    says("no", "arc4random", compiled(calls("arc4random")), "pi4-jammy")
    says(
        "not known",
        "loads demo/b.so first",
        wheel({"a.so": compiled(CALLS_OTHER), "b.so": compiled(OTHER, name="b.so")}),
    )


def test_pythons_symbols_are_those_of_the_boards_version():
    file = wheel({"a.so": compiled(calls("PyList_GetItemRef"))}, "demo-1.0-cp39-abi3-linux_aarch64")
    says("no", "PyList_GetItemRef. Build it for the Python", file)
    says("yes", "", file, "pi4-trixie")


@pytest.mark.parametrize("code", [EXP, CALLS_OTHER, calls("PyList_GetItemRef")])
def test_without_the_boards_data_symbols_are_in_doubt(code):
    offline = wheelforge.load_settings(offline=True)
    for file in (compiled(code), wheel({"a.so": Path("a.so")})):
        (finding,) = check(file, "pi4-bookworm", settings=offline).files[0].findings
        assert (finding.level, "offline" in finding.remedy) == ("not known", True)


@pytest.mark.parametrize("on", ["pi4-focal", "coral-mendel", "pi4-bookworm"])
def test_a_module_has_the_libraries_that_python_loads(on):
    def module(name):
        file = compiled(calls(name), "-fno-builtin", "-nostdlib", libraries=())
        return wheel({"a.abi3.so": file}, "demo-1.0-cp37-abi3-linux_aarch64")

    for name in ("sqrt", "pthread_create", "dlopen"):
        says("yes", "", module(name), on)
    says("no", "undefined symbols: dlopen", "a.so", on)
    says("no", "undefined symbols: other", module("other"), on)
    assert told(module("crc32"), on)[0] == ("yes" if on == "pi4-bookworm" else "not known")


@pytest.mark.parametrize("machine", [0, 8, 190, 0x7777], ids=["none", "MIPS", "CUDA", "unassigned"])
def test_a_module_for_an_unknown_machine(machine):
    data = bytearray(compiled("int PyInit_a;").read_bytes())
    data[18:20] = machine.to_bytes(2, "little")
    for name in ("a.so", "a.abi3.so", "a.cpython-311-aarch64-linux-gnu.so"):
        says("no", f"demo/{name} is built for", wheel({name: bytes(data)}))
    says("yes", "", wheel({"firmware.elf": bytes(data)}))
    assert told(wheel({"libb.so": bytes(data)}))[0] == ("yes" if machine == 190 else "no")


def test_a_32_bit_file_that_names_a_64_bit_machine():
    data = bytearray(compiled("int a;", "-nostdlib", arch="armhf").read_bytes())
    data[18] = 183
    says("no", "another word size", wheel({"a.so": bytes(data)}))


def test_a_library_of_a_library_is_missing(root):
    deep = compiled(OTHER, "-Wl,-soname,libdeep.so.3", name="root/usr/lib/libdeep.so.3")
    middle = compiled(CALLS_OTHER, deep, "-Wl,-soname,libmiddle.so", name="root/usr/lib/libmiddle.so")
    user = compiled("int f(void); int g(void) { return f(); }", middle)
    says("not known", "needs libmiddle.so, which pi4-bookworm may lack", user)
    says("yes", "", [user, middle, deep])
    says("yes", "", user, probe(root))
    deep.unlink()
    says("no", "needs libmiddle.so, which needs libdeep.so.3, which root lacks", user, probe(root))


def test_contents_that_belie_the_label():
    host = compiled(OTHER, arch="x86_64", name="host.so")
    says("no", "demo/libx.so is built for x86-64, not aarch64", wheel({"libx.so": host}))
    says("yes", "", wheel({"pc/libx.so": host, "pi/libx.so": compiled(OTHER)}, "demo-1.0-py3-none-any"))
    says("no", "No module named", wheel({"a.cpython-311-x86_64-linux-gnu.so": compiled(OTHER)}))
    says("yes", "", wheel({f"a.cpython-{n}-aarch64-linux-gnu.so": Path("a.so") for n in (310, 311)}))
    says("no", "cut short", wheel({"a.so": Path("a.so").read_bytes()[:1000]}))


def test_loader_rules_depend_on_the_board():
    small_pages = compiled(EXP, "-Wl,-z,max-page-size=4096")
    says("yes", "", small_pages)
    says("no", "4K pages, and pi5-bookworm has 16K", small_pages, "pi5-bookworm")
    says("not known", "may have 64K", small_pages, board(page_size=None))
    stack = compiled(EXP, "-Wl,-z,execstack")
    says("yes", "", stack)
    says("no", "executable stack", stack, "pi4-trixie")


def test_a_32_bit_time_t_beside_a_library_with_a_64_bit_one():
    other = compiled(OTHER, "-Wl,-soname,libother.so", arch="armhf", name="libother.so")
    file = compiled(
        f"#include <time.h>\n{CALLS_OTHER} long g(void) {{ return time(0); }}", other, arch="armhf"
    )
    assert "32-bit time_t" in told(file, "pi4-trixie-32")[1]
    assert "time_t" not in told(file, "pi4-bookworm-32")[1]


@pytest.mark.parametrize(
    ("code", "flags", "on", "verdict", "words"),
    [
        (OTHER, [], "beaglebone-bookworm-32", "yes", ""),
        (OTHER, [], "pi-zero-bookworm-32", "no", "built for ARMv7 and VFPv3 and NEON"),
        (OTHER, ["-mfpu=neon-vfpv4"], "beaglebone-bookworm-32", "no", "built for VFPv4"),
        (OTHER, ["-march=armv8-a"], "beaglebone-bookworm-32", "no", "built for ARMv8"),
        (OTHER, ["-march=armv8-a"], "pi4-bookworm-32", "yes", ""),
        (holds("/proc/cpuinfo"), ["-march=armv8-a"], "beaglebone-bookworm-32", "not known", "--run"),
    ],
)
def test_attributes(code, flags, on, verdict, words):
    says(verdict, words, compiled(code, "-nostdlib", *flags, arch="armhf"), on)


def test_a_tuned_wheel_is_for_its_own_kind_of_core():
    file = wheel(name="demo-1.0+tuned.cortex.a76-cp311-cp311-linux_aarch64")
    says("no", "tuned for a cortex-a76", file)
    says("yes", "", file, board("orin-jetpack6", python="3.11"))


def test_a_64_bit_kernel_hides_no_feature_from_a_tuned_32_bit_wheel():
    file = wheel(name="demo-1.0+tuned.cortex.a53-cp311-cp311-linux_armv7l")
    says("yes", "", file, board("pi4-bookworm-32", features=("fp", "asimd", "crc32")))
    says("no", "lacks idiva, vfpv4", file, "beaglebone-bookworm-32")


def test_a_tuned_archive_is_for_its_own_kind_of_core():
    file = Path("demo-1.0+tuned.cortex.a76-linux-aarch64.tar.gz")
    file.write_bytes(tarball({"demo/lib/libdemo.so": compiled("int f;").read_bytes()}))
    says("no", "tuned for a cortex-a76", file)
    says("yes", "", file, "pi5-bookworm")


def test_numpy():
    def built(*texts, bound):
        module = compiled(calls("PyCapsule_GetPointer") + holds("_ARRAY_API", *texts))
        return wheel({"a.so": module}, metadata=f"Requires-Dist: numpy{bound}\n")

    old = built("numpy.core._multiarray_umath", bound=">=1.23")
    says("no", "compiled using NumPy 1.x", old, board(numpy="2.2.4"))
    says("yes", "which pip picks in a new environment", old)
    says("not known", "numpy<2", old, board(numpy=None))
    says(
        "yes",
        "pip will fetch another",
        built("numpy.core._multiarray_umath", bound="<2"),
        board(numpy="2.2.4"),
    )
    says("not known", "no lower bound", built("numpy.core", "compiled against API version", bound=""))
    says("no", "needs NumPy 1.25", built("numpy._core", "C-API version 0x%x (NumPy 1.25)", bound=""))


def tidl_wheel(version):
    module = compiled(holds("libtidl_onnxrt_EP.so", *TIDL_NEEDS))
    return wheel(
        {"a.so": module}, f"onnxruntime_tidl-{version}-py3-none-linux_aarch64", package="onnxruntime"
    )


def provider(symbols, arch="aarch64"):
    return compiled(
        "".join(f"int {name};" for name in symbols), arch=arch, name="root/usr/lib/libtidl_onnxrt_EP.so"
    )


@pytest.mark.parametrize("keeps_root", [True, False])
def test_a_vendors_library_must_be_in_step(root, keeps_root):
    def probed():
        return probe(root).model_copy(update={"tidl": "11_02_04_00"} | ({} if keeps_root else {"root": None}))

    file = tidl_wheel("1.15.0+tidl.11.2.4.0")
    provider(TIDL_NEEDS)
    says("no", "opens libtidl_onnxrt_EP.so, which needs libvx_tidl_rt.so", file, probed())
    compiled(OTHER, name="root/usr/lib/libvx_tidl_rt.so")
    says("yes", "", file, probed())
    provider(TIDL_NEEDS[:-1])
    says("no", "looks up TIDL_getOutputShapeAndPitch", file, probed())
    on_pc = provider(TIDL_NEEDS, "x86_64")
    for subject in (file, on_pc):
        says("no", "it is the PC's library, from TI's tidl_tools", subject, probed())
        says("no", "needs the aarch64 libtidl_onnxrt_EP.so from TI's Processor SDK", subject, probed())


def test_tidl_releases_and_shadowing(root):
    says(
        "no",
        "is for TIDL 11_02_04_00, and tda4vm-sdk10 has TIDL 10",
        tidl_wheel("1.15.0+tidl.11.2.4.0"),
        "tda4vm-sdk10",
    )
    says("no", "is for TIDL 11 or 12", tidl_wheel("1.23.0"), "tda4vm-sdk10")
    says("not known", "not exact enough", tidl_wheel("1.15.0"), "tda4vm-sdk10")
    says("no", "libtidl_onnxrt_EP.so", tidl_wheel("1.15.0"))
    stock = wheel(name="onnxruntime-1.21.0-py3-none-any", package="onnxruntime")
    says("yes", "overwrite the board's onnxruntime_tidl", stock, "tda4vm-sdk10")
    Path("root/usr/lib/libtivision_apps.so.10.1.0").touch()
    assert probe(root).tidl == "10_01"


def test_only_a_run_finds_an_unguarded_instruction():
    code = '__attribute__((constructor)) void f(void) { __asm__("sdot v0.4s, v1.16b, v2.16b"); }'
    file = compiled(code, "-march=armv8.2-a+dotprod")
    says("yes", "", file)
    says("no", "illegal instruction", file, run=True)
    says("yes", "", file, "pi5-bookworm", run=True)


@pytest.mark.parametrize(("size", "loads"), [(1400, True), (2048, False)])
def test_static_tls_is_judged_as_the_loader_does(size, loads):
    file = compiled(
        f"__thread char room[{size}]; char *f(void) {{ return room; }}", "-ftls-model=initial-exec"
    )
    says("yes" if loads else "no", "" if loads else "static TLS", wheel({"a.so": file}))
    says("yes" if loads else "no", "" if loads else "cannot allocate memory in static TLS", file, run=True)


def test_a_run_tells_a_missing_requirement_from_a_fault(server):
    file = wheel({"__init__.py": b"import helper"}, metadata="Requires-Dist: Helper\n")
    settings = pinned.SETTINGS.model_copy(update={"pypi_index": server.url})
    says("not known", "Give the wheel that has helper too", file, run=True, settings=settings)
    helper = wheel({"__init__.py": b"1 / 0"}, "helper-1.0-py3-none-any", package="helper")
    says("no", "ZeroDivisionError", [file, helper], run=True)
    says("not known", "not run: no ARMv6 system", helper, "pi-zero-bookworm-32", run=True)
