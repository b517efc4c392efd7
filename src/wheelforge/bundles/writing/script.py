"""Write install.sh: a shell script around one Python program, and the facts that this program needs."""

import json
from pathlib import Path

from wheelforge.release.bundle_record import MARK, BundleRecord
from wheelforge.targets.boards import Board, cores
from wheelforge.targets.target import targets

# With the braces, the shell refuses a copy that is cut short. In the quoted document, it expands nothing.
_SCRIPT = """#!/bin/sh
# {mark}. Usage: sh install.sh [FOLDER]
{{
python=${{PYTHON:-$(command -v python{python} || command -v python3)}}
if ! command -v "$python" >/dev/null; then
    echo "error: This needs Python {python}. Install it, or name it with PYTHON=PATH." >&2
    exit 1
fi
exec "$python" -I -S - "$0" "$@" <<'END_OF_PROGRAM'
{program}

main({facts})
END_OF_PROGRAM
}}
"""


def install_script(record: BundleRecord, board: Board) -> str:
    wheels = [
        {"file": each.record.file, "sha256": each.record.sha256}
        | each.model_dump(include={"name", "libraries", "imports"})
        for each in record.packages
    ]
    facts = {"name": record.name, "board": _facts(board), "wheels": wheels}
    needed = [name for name in record.system_packages if not name.endswith("-dev")]  # those are for builds
    # With no true, false or null in it, JSON is Python too.
    text = json.dumps(facts | {"system_packages": needed}, indent=1)
    program = Path(__file__).with_name("on_board.py").read_text(encoding="utf-8")
    return _SCRIPT.format(mark=MARK, python=board.python, program=program, facts=text)


def _facts(board: Board) -> dict[str, object]:
    """What the wheels were checked and proved for. A system with less is the wrong board."""
    target = board.target
    as_new = [
        each.machine
        for each in targets().values()
        if each.arch == target.arch and each.arm_version >= target.arm_version
    ]
    extensions = cores()[board.cpu].extensions if board.cpu and target.bits == 64 else ()
    features = [name for name in board.features or () if name in ("neon", *target.tuned_features)]
    return {
        "name": board.name,
        "arch": board.arch,
        "machines": as_new + (["armv8l", "aarch64"] if target.arm_version else []),
        "bits": target.bits,
        "python": board.python,
        "glibc": board.glibc or "",
        "libc": f"{(board.libc or target.libc).name} {board.libc_version}",
        "page_size": board.page_size or target.page_size,
        "features": [*extensions, *features],
    }
