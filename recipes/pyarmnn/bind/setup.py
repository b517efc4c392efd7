"""Compiles PyArmNN's generated wrappers against an Arm NN that is already built.

ARMNN_LIB names its libraries' folder, and ARMNN_INCLUDE its headers' folders, with colons between.
Left unset, the system's are used.
"""

from __future__ import annotations

import os
import re
import shutil
import sysconfig
from pathlib import Path

from setuptools import Extension, find_packages, setup
from setuptools.command.build_ext import build_ext

VERSION = Path("VERSION").read_text(encoding="utf-8")
# wheelforge sets one of these: to its own build, which is bundled, or to the board's.
BUNDLED, ON_BOARD = os.environ.get("WHEELFORGE_CORE"), os.environ.get("WHEELFORGE_EXISTING")
PARSERS = {
    "caffeparser": "libarmnnCaffeParser.so",
    "deserializer": "libarmnnSerializer.so",
    "onnxparser": "libarmnnOnnxParser.so",
    "tfliteparser": "libarmnnTfLiteParser.so",
    "tfparser": "libarmnnTfParser.so",
}


def folders(variable: str, under_prefix: str, *system: str) -> list[Path]:
    if prefix := BUNDLED or ON_BOARD:
        return [Path(prefix, under_prefix)]
    return [Path(name).absolute() for name in os.environ.get(variable, "").split(":") if name] or [
        *map(Path, system)
    ]


LIBRARIES = folders(
    "ARMNN_LIB", "lib", "/usr/local/lib", f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}", "/usr/lib"
)
INCLUDES = folders("ARMNN_INCLUDE", "include", "/usr/local/include", "/usr/include")
# Where our archive and Debian keep a header that upstream does not install.
INCLUDES += [
    each / name for each in INCLUDES for name in ("common/include", "armnn/profiling/common/include")
]


def find(pattern: str, places: list[Path]) -> Path | None:
    return next((file for place in places for file in sorted(place.glob(pattern))), None)


def check_release() -> None:
    header, library = find("armnn/Version.hpp", INCLUDES), find("libarmnn.so*", LIBRARIES)
    if not (header and library):
        raise SystemExit(
            "error: Arm NN was not found. Give its folders' full paths in ARMNN_LIB and ARMNN_INCLUDE."
        )
    wanted = VERSION.split(".")[:2]
    in_header = re.findall(r"#define ARMNN_M(?:AJ|IN)OR_VERSION (\d+)", header.read_text("latin-1"))
    for file, found in ((header, in_header), (library, re.findall(r"\.(\d+)", library.resolve().name)[:2])):
        if found != wanted[: len(found)]:
            raise SystemExit(
                f"error: {file} is version {'.'.join(found)}, and these bindings need {'.'.join(wanted)}."
            )


def extension(source: Path) -> Extension | None:
    """None for a parser that this Arm NN lacks. One that it has must compile, or the build fails."""
    name = source.stem[len("armnn") : -len("_wrap")]
    needed = [find(f"{each}*", LIBRARIES) for each in (PARSERS.get(name[1:]), "libarmnn.so") if each]
    if name[1:] in PARSERS and not needed[0]:
        if BUNDLED:
            raise SystemExit(f"error: the build has no {PARSERS[name[1:]]}.")
        return None
    # DT_RPATH, so that a vendor's Arm NN in LD_LIBRARY_PATH cannot take the bundled one's place.
    run_paths = ["$ORIGIN/../lib"] if BUNDLED else [] if ON_BOARD else [str(each) for each in LIBRARIES]
    return Extension(
        f"pyarmnn._generated._pyarmnn{name}",
        [str(source)],
        include_dirs=[str(each) for each in INCLUDES if each.is_dir()],
        extra_objects=[str(each) for each in needed],
        # The wrappers only pass calls on, and compile three times as fast at this level.
        extra_compile_args=["-std=c++17", "-O1", "-w", "-fvisibility=hidden", "-include", "cstdint"],
        extra_link_args=[
            "-Wl,--exclude-libs,ALL,--disable-new-dtags",
            *(f"-Wl,-rpath,{each}" for each in run_paths),
        ],
        language="c++",
    )


class BuildExtensions(build_ext):
    def run(self) -> None:
        check_release()
        self.parallel = int(os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", 1))
        super().run()
        if BUNDLED:
            (folder := Path(self.build_lib, "pyarmnn/lib")).mkdir(exist_ok=True)
            for link in LIBRARIES[0].glob("*.so"):
                # By SONAME, but for the delegate, which users name themselves.
                shutil.copy(link, folder / (link.name if "Delegate" in link.name else link.readlink()))


# setuptools keeps only the last part of a licence's path.
for licence in Path("third-party").glob("*/*"):
    shutil.copy(licence, f"LICENSE.{licence.parent.name}.{licence.name}")

setup(
    name="pyarmnn",
    version=VERSION,
    description="Python bindings for Arm NN",
    license="MIT",
    license_files=["LICENSE*"],
    python_requires=">=3.8",
    install_requires=["numpy"],
    package_dir={"": "src"},
    packages=find_packages("src"),
    include_package_data=False,
    ext_modules=list(filter(None, map(extension, sorted(Path("src/pyarmnn/_generated").glob("*_wrap.cpp"))))),
    cmdclass={"build_ext": BuildExtensions},
)
