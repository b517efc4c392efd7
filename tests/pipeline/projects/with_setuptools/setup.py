"""Compiles in what it takes the machine for, which the module then compares with the truth."""

import os
import platform
import struct
import sys
import sysconfig

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class Probing(build_ext):
    def build_extensions(self):
        assert self.compiler.has_function("cos", libraries=["m"])
        assert not self.compiler.has_function("no_such_function", libraries=["m"])
        assert not self.compiler.has_function("cos", libraries=["no_such_library"])
        super().build_extensions()


sizes = {struct.calcsize("P"), (sys.maxsize.bit_length() + 1) // 8, sysconfig.get_config_var("SIZEOF_VOID_P")}
(size,) = sizes
seen = f"{platform.machine()} {size} {os.environ.get('GREETING')} {os.environ.get('UNPASSED')}"
setup(
    name="Seen",
    version="1.0",
    ext_modules=[
        Extension(
            "seen",
            ["seen.cc"],
            define_macros=[("SEEN", f'"{seen}"')],
            extra_compile_args=["-Werror=unused-command-line-argument"],
        )
    ],
    cmdclass={"build_ext": Probing},
    entry_points={"console_scripts": ["seen=seen:says"]},
    setup_requires=["iniconfig"],
    install_requires=["six; platform_machine == 'armv7l'"],
)
if "bdist_wheel" in sys.argv:
    import iniconfig  # noqa: F401 (only the backend can tell that it is required)
