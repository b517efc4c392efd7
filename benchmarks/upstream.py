"""The baseline: what upstream's build_pip_package_with_cmake.sh does, with Debian's cross GCC.

The sources and the features are those of the tflite recipe. Like that script, it starts from an empty
folder for each Python and builds with Make at -O3. Its first step, compiling flatc, and its last,
zipping the wheel, are left out.
"""

import random
import shlex
import shutil
from pathlib import Path

import gcc
from measure import Measurement, measure

from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers.cmake.steps import Bind, Core
from wheelforge.pipeline.planning import plan_goals
from wheelforge.runtimes.recipe_files import load_recipe
from wheelforge.runtimes.sources import source_step
from wheelforge.targets.emulator import Emulator
from wheelforge.targets.target import find_target

FLAGS = {
    "aarch64": ["-funsafe-math-optimizations"],
    "armhf": ["-march=armv7-a", "-mfpu=neon-vfpv4", "-funsafe-math-optimizations", "-mfp16-format=ieee"],
}


TARGET = "_pywrap_tensorflow_interpreter_wrapper"
BEFORE = """
add_library(eigen INTERFACE)
add_library(Eigen3::Eigen ALIAS eigen)
target_include_directories(eigen INTERFACE "{eigen}")
macro(add_subdirectory folder)
  if(NOT "${{folder}}" MATCHES "/(core/example|examples/label_image|proto|tools/benchmark)$")
    _add_subdirectory(${{ARGV}})
  endif()
endmacro()
"""


def build(
    arch: str, python: str, jobs: int, cache: Path, folder: Path, *, ccache: bool = False
) -> Measurement:
    """With `ccache`, runs in one `folder` share a ccache, as runs in one checkout would."""
    tools, configure = _configure(arch, python, cache, folder)
    if ccache:
        configure += [f"-DCMAKE_{each}_COMPILER_LAUNCHER={tools / 'ccache'}" for each in ("C", "CXX")]
    make = [tools / "cmake", "--build", folder / "build", "-j", jobs, "-t", TARGET]
    script = " && ".join(shlex.join(map(str, command)) for command in (configure, make))
    return measure(["sh", "-c", script], {"CCACHE_DIR": f"{folder}.ccache"})


def emulation_cost(python: str, sample: int, cache: Path, folder: Path) -> float:
    """How many times as long Debian's own aarch64 GCC takes under QEMU, on a random sample of the files."""
    tools, configure = _configure("aarch64", python, cache, folder)
    measure([*configure, "-GNinja", f"-DCMAKE_MAKE_PROGRAM={tools / 'ninja'}"])
    commands = gcc.compile_commands(tools / "ninja", folder / "build", TARGET)
    target = find_target("aarch64")
    trees = {"qemu": Emulator.of(target, "x86_64").qemu, "root": Tree.named("gcc-aarch64")}
    paths = gcc.folders_of(trees, cache)
    root, qemu = paths["root"], [str(paths["qemu"] / "usr/bin" / target.qemu), "-L", str(paths["root"])]
    cross = emulated = 0.0
    # C++ files are few and take most of the time, so each language has half of the sample.
    for language in ("gcc", "g++"):
        found = [each for each in commands if each.split()[0].endswith(language)]
        for command in random.Random(0).sample(found, sample // 2):
            # -wrapper runs the compiler proper and the assembler under QEMU too, as binfmt_misc would.
            native = [
                f"{root}/usr/bin/{target.triple}-{language}-12",
                f"--sysroot={root}",
                "-wrapper",
                ",".join(qemu),
            ]
            words = ["env", f"PATH={root}/usr/bin", *qemu, *native, f"-B{root}/usr/bin/{target.triple}-"]
            cross += len(found) * gcc.cpu_of(command, folder / "build")
            emulated += len(found) * gcc.cpu_of(
                f"{shlex.join(words)} {command.split(maxsplit=1)[1]}", folder / "build"
            )
    return emulated / cross


def _configure(arch: str, python: str, cache: Path, folder: Path) -> tuple[Path, list[str | Path]]:
    """The pinned tools' folder, and the command. `folder` is emptied."""
    shutil.rmtree(folder, ignore_errors=True)
    bind = plan_goals(load_recipe("tflite"), [arch], [python], "x86_64")[0][-1].audit.subject
    assert isinstance(bind, Bind)
    lite = bind.core.sources["lite"]
    assert isinstance(lite, Core)
    ml_dtypes = source_step("ml_dtypes", load_recipe("tflite").sources["ml_dtypes"], "x86_64")
    trees = {**lite.sources, **bind.sources, "abseil-cpp": lite.sources["abseil"], "ml_dtypes": ml_dtypes}
    trees |= {
        "flatc": Tree.named("flatc-25.9.23-x86_64"),
        "python": bind.python.headers,
        "numpy": bind.python.numpy_headers,
    }
    paths = gcc.folders_of(trees, cache)

    # Upstream's CMake files for Eigen would write into its sources, and those for the benchmark programs
    # download protobuf. Neither adds to the wheel's compile time.
    folder.mkdir(parents=True)
    (folder / "before.cmake").write_text(BEFORE.format(eigen=paths["eigen"]))

    includes = [
        paths["python"] / f"usr/include/python{python}",
        paths["python"] / "usr/include",
        paths["pybind11"] / "pybind11/include",
        bind.project / "fallback",
        next(paths["numpy"].rglob("numpy/arrayobject.h")).parents[1],
    ]
    flags = shlex.join([*FLAGS[arch], *(f"-I{include}" for include in includes)])
    target = find_target(arch)
    defines = {
        **lite.defines,
        **{f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": path for name, path in paths.items()},
        **{f"{name.upper()}_SOURCE_DIR": paths[name] for name in ("fp16", "fxdiv", "pthreadpool")},
        "CMAKE_PROJECT_tensorflow-lite_INCLUDE": folder / "before.cmake",
        "TENSORFLOW_SOURCE_DIR": paths["tensorflow"],
        "TFLITE_HOST_TOOLS_DIR": paths["flatc"] / "usr",
        "TFLITE_ENABLE_RUY": True,
        "CCACHE_BINARY": False,
        "CMAKE_POLICY_VERSION_MINIMUM": "3.5",
        "CMAKE_SYSTEM_NAME": "Linux",
        "CMAKE_SYSTEM_PROCESSOR": target.machine,
        "CMAKE_C_COMPILER": f"{target.triple}-gcc",
        "CMAKE_CXX_COMPILER": f"{target.triple}-g++",
        "CMAKE_C_FLAGS": flags,
        "CMAKE_CXX_FLAGS": flags,
    }
    tools = gcc.folders_of({"tools": bind.toolchain.tools}, cache)["tools"] / "usr/bin"
    places = ["-S", paths["tensorflow"] / "tensorflow/lite", "-B", folder / "build"]
    return tools, [tools / "cmake", *places, *(f"-D{name}={value}" for name, value in defines.items())]
