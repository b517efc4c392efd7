"""Say what each optional file registers and includes. Run in the source, as: index.py FOLDER COMPILER...

Registrations hide in layers of macros, so the real preprocessor finds them, in one run over all the files.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

from includes import includes, reached

PRELUDE = f"""
#include "{Path(__file__).parent.parent}/flex-common/common_headers.h"
#undef REGISTER_KERNEL_BUILDER_IMPL
#undef REGISTER_OP_IMPL
#define REGISTER_KERNEL_BUILDER_IMPL(builder, ...) WHEELFORGE_KERNEL #builder
#define REGISTER_OP_IMPL(counter, name, ...) WHEELFORGE_OP(name)
"""
# -MG passes over missing headers: those of libraries that only some builds need, and that register nothing.
LENIENT = ["-dependency-file", "/dev/null", "-MT", "none", "-MG"]
STRINGS = r'(?:"\w*"\s*)+'


def name_in(expression: str, text: str) -> str:
    """Of an operator, given as literals or as a constant that `text` defines."""
    if not re.fullmatch(STRINGS, expression := expression.strip()):
        constant = re.escape(expression.rpartition(":")[2])
        values = re.findall(rf"\b{constant}(?:\[\])?\s*=\s*({STRINGS})", text)
        expression = values[-1] if values else ""
    return re.sub(r'["\s]', "", expression)


def main(folder: Path, compiler: list[str]) -> None:
    files = (folder / "optional.txt").read_text().split()
    program = PRELUDE + "".join(f'WHEELFORGE_FILE\n#include "{file}"\n' for file in files)
    options = ["-E", "-P", "-w", "-std=c++17", *(f"-Xclang={word}" for word in LENIENT), "-xc++", "-"]
    output = subprocess.check_output([*compiler, *options], input=os.fsencode(program)).decode("latin-1")
    index = {}
    for file, text in zip(files, output.split("WHEELFORGE_FILE")[1:], strict=True):
        builders = [json.loads(each) for each in re.findall(r'WHEELFORGE_KERNEL\s+("(?:\\.|[^"\\])*")', text)]
        kernels = {each: name_in(re.split("[()]", each)[1], output) for each in builders}
        # A few files use TensorFlow's C API.
        kernels |= {name: name for name in re.findall(r'TF_NewKernelBuilder\(\s*"(\w+)"', text)}
        definitions = re.findall(r"(?:WHEELFORGE_OP|TF_NewOpDefinitionBuilder)\(([^()]+)\)", text)
        code = {each for each in reached([file]) if not each.endswith(".proto")}
        index[file] = {
            "kernels": kernels,
            "definitions": sorted({name_in(each, text) for each in definitions} - {""}),
            "includes": sorted({name for each in code for name in includes(each)}),
        }
    (folder / "index.json").write_text(json.dumps(index))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
