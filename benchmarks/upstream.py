"""The baseline: what upstream's build_pip_package_with_cmake.sh does, with Debian's cross GCC.

The sources and the features are those of the tflite recipe. Like that script, it starts from an empty
folder for each Python and builds with Make at -O3. Its last step, zipping the wheel, is left out.
"""

import shlex
import shutil
from pathlib import Path

from measure import Measurement, measure

from wheelforge import Settings, catalog
from wheelforge.cache import Cache
from wheelforge.drivers.cmake.bind import Bind
from wheelforge.drivers.cmake.core import Core
from wheelforge.execute import Executor, Outcome
from wheelforge.planning import plan_goals
from wheelforge.recipe import load_recipe
from wheelforge.sources import source_step

FLAGS = {
    "aarch64": ["-funsafe-math-optimizations"],
    "armhf": ["-march=armv7-a", "-mfpu=neon-vfpv4", "-funsafe-math-optimizations", "-mfp16-format=ieee"],
}


def build(arch: str, python: str, jobs: int, settings: Settings, folder: Path) -> Measurement:
    bind = plan_goals(load_recipe("tflite"), [arch], [python], "x86_64")[0][-1].audit.subject
    assert isinstance(bind, Bind)
    lite = bind.core.sources["lite"]
    assert isinstance(lite, Core)
    abseil = source_step("abseil", load_recipe("tflite").all_sources()["abseil"], "x86_64")
    trees = {**lite.sources, **bind.sources, "abseil-cpp": abseil}
    trees |= {"python": bind.python.headers, "numpy": bind.python.numpy_headers}
    cache = Cache(settings.cache)
    with cache.in_use():
        Executor(settings, jobs, lambda event: None, Outcome()).run(list(trees.values()))
    paths = {name: cache.files(tree.key) for name, tree in trees.items()}

    # Upstream's module for Eigen writes into its sources, and its module for ml_dtypes wants two files
    # that nothing reads.
    paths["eigen"] = shutil.copytree(paths["eigen"], folder / "eigen")
    paths["ml_dtypes"] = folder / "ml_dtypes"
    (paths["ml_dtypes"] / "ml_dtypes/include").mkdir(parents=True)
    for name in ("LICENSE", "ml_dtypes/include/float8.h"):
        (paths["ml_dtypes"] / name).touch()

    includes = [
        paths["python"] / f"usr/include/python{python}",
        paths["python"] / "usr/include",
        paths["pybind11"] / "pybind11/include",
        next(paths["numpy"].rglob("numpy/arrayobject.h")).parents[1],
    ]
    flags = shlex.join([*FLAGS[arch], *(f"-I{include}" for include in includes)])
    target = catalog.find_target(arch)
    defines = {
        **lite.defines,
        **{f"FETCHCONTENT_SOURCE_DIR_{name.upper()}": path for name, path in paths.items()},
        **{f"{name.upper()}_SOURCE_DIR": paths[name] for name in ("fp16", "fxdiv", "pthreadpool")},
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
    cmake = cache.files(bind.toolchain.tools.key) / "usr/bin/cmake"
    configure = [cmake, "-S", paths["tensorflow"] / "tensorflow/lite", "-B", folder / "build"]
    configure += [f"-D{name}={value}" for name, value in defines.items()]
    make = [cmake, "--build", folder / "build", "-j", jobs, "-t", "_pywrap_tensorflow_interpreter_wrapper"]
    return measure(["sh", "-c", " && ".join(shlex.join(map(str, command)) for command in (configure, make))])
