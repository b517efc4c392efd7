"""Runs on the board's Python, which may be old and lack most of the standard library."""

import os
import sys

# Read from here, since an emulator shows its CPU only to the programs that it runs.
try:
    with open("/proc/cpuinfo") as stream:  # noqa: PTH123
        cpuinfo = stream.read()
except OSError:
    cpuinfo = ""

facts = {
    "program": os.path.realpath(sys.executable),
    "version": ".".join(map(str, sys.version_info[:2])),
    "sites": [folder for folder in sys.path if folder.startswith("/")],
    "library_path": [
        each for each in os.environ.get("LD_LIBRARY_PATH", "").split(":") if each.startswith("/")
    ],
    "page_size": os.sysconf("SC_PAGESIZE"),
    "kernel": os.uname()[4],
    "cpuinfo": cpuinfo,
}
print("\n" + repr(facts))
