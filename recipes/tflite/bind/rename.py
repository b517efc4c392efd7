"""Copy a shared library under another name, inside too. Usage: rename.py LIBRARY COPY"""

import sys
from pathlib import Path

library, copy = map(Path, sys.argv[1:])
old, new = (file.name.encode() + b"\0" for file in (library, copy))
assert len(old) == len(new), "a name of another length would move what follows it"
copy.write_bytes(library.read_bytes().replace(old, new))
