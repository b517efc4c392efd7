"""A system's files, in a folder here or behind a shell. What is missing or unreadable is not an error."""

import contextlib
import os
import shlex
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util.paths import resolve_inside
from wheelforge.targets.target import Target
from wheelforge.verify.shell import Shell


@dataclass(frozen=True)
class RootFiles:
    root: Path

    def read(self, path: str) -> bytes:
        with contextlib.suppress(OSError):
            file = resolve_inside(self.root, path)
            if file and file.is_file():
                return file.read_bytes()
        return b""

    def entries(self, folders: Iterable[str]) -> list[str]:
        """The paths of what is in `folders`, but for broken links."""
        paths = []
        for folder in folders:
            with contextlib.suppress(OSError):
                here = resolve_inside(self.root, folder)
                for entry in sorted(here.iterdir()) if here else ():
                    path = f"{folder}/{entry.name}"
                    file = resolve_inside(self.root, path) if entry.is_symlink() else entry
                    if file and file.exists():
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


Files = RootFiles | ShellFiles


def library_folders(files: Files, target: Target) -> list[str]:
    """Where the loader looks, in order."""
    lists = ["/etc/ld.so.conf", *(p for p in files.entries(["/etc/ld.so.conf.d"]) if p.endswith(".conf"))]
    lines = [
        line.partition("#")[0].strip() for p in lists for line in os.fsdecode(files.read(p)).splitlines()
    ]
    usual = [f"/{top}/{target.triple}" for top in ("lib", "usr/lib")]
    usual += ["/lib64", "/usr/lib64", "/lib", "/usr/lib"] if target.bits == 64 else ["/lib", "/usr/lib"]
    # Debian's folders for other architectures hold nothing that this one can load.
    own = [
        line for line in lines if line.startswith("/") and ("-linux-" not in line or target.triple in line)
    ]
    return list(dict.fromkeys(folder.rstrip("/") for folder in own + usual))
