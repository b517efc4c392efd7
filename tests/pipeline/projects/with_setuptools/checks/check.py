import importlib.util
import os
import shutil
import struct
import subprocess
import sys

import seen

truth = f"{os.uname().machine} {struct.calcsize('P')} hello {os.environ['VISITOR']} None"
assert seen.says() == truth, seen.says()
assert importlib.util.find_spec("six")
assert not importlib.util.find_spec("numpy")  # the root has it, and the project does not require it
# Programs start each other, though the kernel here may not know ARM binaries.
assert subprocess.run(["seen"], capture_output=True, text=True).stderr.strip() == truth
subprocess.run([sys.executable, "-I", "-c", "import seen"], check=True)
assert not any(map(shutil.which, ["pip", "gcc", "uname"]))  # the build machine's
