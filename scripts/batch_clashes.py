"""batch_clashes.py BUILD_FOLDER: list the names that hide one another in CMake's unity batches.

Two files that define one name in one namespace fail to compile. With one namespace inside the other they do
compile, and a file may then call its neighbour's function.
"""

import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

NOT_CODE = re.compile(
    r"/\*[\s\S]*?\*/|//.*|\"(?:\\.|[^\"\\\n])*\"|'(?:\\.|[^'\\\n])'|^\s*#(?:.*\\\n)*.*", re.MULTILINE
)
NAME = re.compile(r"([:~]?)\b(\w+)\s*(?:[(=\[]|:\s|$)")


def defined(code: str) -> Iterator[tuple[str, str]]:
    """The names outside any class or function, each with its namespace."""
    scopes: list[str | None] = []
    for head, end in re.findall(r"([^{};]*)([{};])", NOT_CODE.sub("", code)):
        head = re.sub(r"template\s*<[^>]*>", "", head).rstrip()
        namespace = re.search(r"\bnamespace\b\s*([\w:]*)$", head)
        defines = None not in scopes and not namespace and (end == "{" or "=" in head)
        if defines and (name := NAME.search(head)) and not name[1] and not name[2].isupper():
            yield name[2], "".join(f"{scope}::" for scope in scopes if scope)
        if end == "{":
            scopes.append(namespace and namespace[1])
        elif end == "}":
            del scopes[-1:]


if __name__ == "__main__":
    for batch in sorted(Path(sys.argv[1]).rglob("Unity/*.cxx")):
        files = map(Path, re.findall(r'#include "(.*)"', batch.read_text("latin-1")))
        names = {file.name: set(defined(file.read_text("latin-1"))) for file in files}
        for (first, own), (second, others) in itertools.permutations(names.items(), 2):
            for (name, outer), (other, inner) in itertools.product(own, others):
                inside = name == other and inner != outer and inner.startswith(outer)
                if inside and any(namespace.startswith(inner) for _, namespace in own):
                    print(f"In {first}, {inner}{name} of {second} hides {outer}{name}.")
