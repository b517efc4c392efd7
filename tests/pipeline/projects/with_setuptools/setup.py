"""Compiles in what it takes the machine for, which the module then compares with the truth."""

import os
import platform
import struct
import sys
import sysconfig

from setuptools import Extension, setup

sizes = {struct.calcsize("P"), (sys.maxsize.bit_length() + 1) // 8, sysconfig.get_config_var("SIZEOF_VOID_P")}
(size,) = sizes
seen = f"{platform.machine()} {size} {os.environ.get('GREETING')} {os.environ.get('UNPASSED')}"
setup(
    name="Seen",
    version="1.0",
    ext_modules=[Extension("seen", ["seen.cc"], define_macros=[("SEEN", f'"{seen}"')])],
    entry_points={"console_scripts": ["seen=seen:says"]},
    setup_requires=["iniconfig"],
    install_requires=["six; platform_machine == 'armv7l'"],
)
if "bdist_wheel" in sys.argv:
    import iniconfig  # noqa: F401 (only the backend can tell that it is required)
