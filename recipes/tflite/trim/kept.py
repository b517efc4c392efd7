"""Write the names of the kept operators for filter.h. Usage: kept.py KEPT_JSON HEADER"""

import json
import sys
from pathlib import Path

kept, header = map(Path, sys.argv[1:])
operators = json.loads(kept.read_bytes())
# A model names its custom operators freely, so each name is written as escaped bytes.
names = {
    "BuiltinOperator_" * (each["kind"] == "built-in") + each["name"]
    for each in operators
    if each["kind"] != "flex"
}
literals = ('"' + "".join(f"\\{byte:03o}" for byte in name.encode()) + '"' for name in sorted(names))
header.parent.mkdir(exist_ok=True)
header.write_text("".join(f"{literal},\n" for literal in literals), encoding="ascii")
