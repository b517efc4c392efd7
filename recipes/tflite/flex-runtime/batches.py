"""Group files to be compiled as one. CMake's own groups would mix files whose private names clash.

As a program: batches.py FOLDER FILE...
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

_BYTES = 400_000  # of code in a batch
_PRIVATE = re.compile(
    r"^namespace \{.*?^\} *// (?:end )?(?:of )?(?:anonymous )?namespace"
    r"|^(?:static|const|typedef)[^\n]*\n[^\n]*",
    re.M | re.S,
)
# What a line defines from its first column, unless that is a member of a class.
_DEFINED = re.compile(r"^(?!namespace|using)(?=\w)[\w:<>*&, ]*?(?<![:\w])(\w+) ?(?:[(=\[{;]|: )", re.M)
_USED = re.compile(r"(?<![\w.>:])\w+")


@dataclass
class _Batch:
    files: list[str] = field(default_factory=list)
    size: int = 0
    private: set[str] = field(default_factory=set)
    used: set[str] = field(default_factory=set)


def batches(files: Iterable[str]) -> list[list[str]]:
    found: list[_Batch] = []
    for file in sorted(files):
        text = Path(file).read_text("latin-1")
        private = {name for name in _DEFINED.findall("\n".join(_PRIVATE.findall(text))) if not name.isupper()}
        used = set(_USED.findall(re.sub(r'//.*|"(?:\\.|[^"\n])*"', "", text)))
        fitting = (
            each
            for each in found
            if each.size < _BYTES and not private & each.used and not used & each.private
        )
        if not (batch := next(fitting, None)):
            found.append(batch := _Batch())
        batch.files.append(file)
        batch.size += len(text)
        batch.private |= private
        batch.used |= used
    return [batch.files for batch in found]


def write_batches(folder: Path, files: Iterable[str]) -> None:
    folder.mkdir(parents=True)
    for number, batch in enumerate(batches(files)):
        (folder / f"{number}.cc").write_text("".join(f'#include "{file}"\n' for file in batch))


if __name__ == "__main__":
    write_batches(Path(sys.argv[1]), sys.argv[2:])
