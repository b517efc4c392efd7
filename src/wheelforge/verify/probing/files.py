"""A system's files, in a folder here or behind a shell. What is missing or unreadable is not an error."""

import contextlib
import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from wheelforge._util.paths import resolve_inside
from wheelforge.targets.target import Target
from wheelforge.verify.shell import Shell


class Files(Protocol):
    def read(self, path: str) -> bytes: ...

    def entries(self, folders: Iterable[str]) -> list[str]:
        """The paths of what is in them, but for broken links."""


@dataclass(frozen=True)
class RootFiles:
    root: Path

    def read(self, path: str) -> bytes:
        with contextlib.suppress(OSError):
            if (file := resolve_inside(self.root, path)) and file.is_file():
                return file.read_bytes()
        return b""

    def entries(self, folders: Iterable[str]) -> list[str]:
        paths = []
        for folder in folders:
            with contextlib.suppress(OSError):
                for entry in sorted(here.iterdir()) if (here := resolve_inside(self.root, folder)) else ():
                    path = f"{folder}/{entry.name}"
                    if not entry.is_symlink() or (
                        (file := resolve_inside(self.root, path)) and file.exists()
                    ):
                        paths.append(path)
        return paths


@dataclass(frozen=True)
class ShellFiles:
    shell: Shell

    def read(self, path: str) -> bytes:
        return self.shell.run(f"cat {shlex.quote(path)}") or b""

    def entries(self, folders: Iterable[str]) -> list[str]:
        patterns = " ".join(f"{shlex.quote(folder)}/*" for folder in folders)
        found = self.shell.run(f'for f in {patterns}; do [ ! -e "$f" ] || printf "%s\\n" "$f"; done')
        return os.fsdecode(found or b"").splitlines()


def library_folders(files: Files, target: Target) -> list[str]:
    """Where the loader looks, in order."""
    lists = ["/etc/ld.so.conf", *(p for p in files.entries(["/etc/ld.so.conf.d"]) if p.endswith(".conf"))]
    lines = [
        line.partition("#")[0].strip() for p in lists for line in os.fsdecode(files.read(p)).splitlines()
    ]
    usual = [f"/{top}/{target.triple}" for top in ("lib", "usr/lib")]
    usual += ["/lib64", "/usr/lib64"] * (target.arch != "armhf") + ["/lib", "/usr/lib"]
    # Debian's folders for other architectures hold nothing that this one can load.
    own = [
        line for line in lines if line.startswith("/") and ("-linux-" not in line or target.triple in line)
    ]
    return list(dict.fromkeys(folder.rstrip("/") for folder in own + usual))
