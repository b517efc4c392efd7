"""A temporary folder on the board, and the runs in it. Nothing outlives the connection."""

import contextlib
import os
import shlex
import subprocess
import tarfile
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge._util.files import plain_member
from wheelforge.errors import WheelforgeError
from wheelforge.verify.checking import trials
from wheelforge.verify.checking.trials import Failure, Measurement
from wheelforge.verify.shell import Shell, finish

_OTHER_FOLDER = "Name a folder there that has room and lets programs run, with --tmp."


@dataclass(frozen=True)
class Workspace:
    shell: Shell
    folder: str

    def send(self, files: Mapping[str, Path]) -> None:
        """`files` are files and folders, by their names on the board."""
        command = self.shell.command(f"cd {shlex.quote(self.folder)} && tar xf -")
        with tempfile.TemporaryFile() as log:
            with (
                subprocess.Popen(command, stdin=subprocess.PIPE, stdout=log, stderr=log, bufsize=0) as tar,
                contextlib.suppress(BrokenPipeError),
                # BusyBox reads GNU's long names in more builds than it reads those of POSIX.
                tarfile.open(None, "w|", tar.stdin, format=tarfile.GNU_FORMAT, dereference=True) as stream,
            ):
                for name, file in files.items():
                    stream.add(file, name, filter=plain_member)
            log.seek(0)
            said = self.shell.output(log.read(), tar.returncode).decode(errors="replace").strip()
        if tar.returncode:
            raise WheelforgeError(
                f"Cannot copy to {self.shell.name}: {said.partition(chr(10))[0]}. {_OTHER_FOLDER}"
            )

    def fetch(self, name: str, folder: Path) -> Path:
        """A copy in `folder` of a file on the board, which is empty if there is none."""
        (folder / name).write_bytes(self.shell.run(shlex.join(["cat", f"{self.folder}/{name}"])) or b"")
        return folder / name

    def run(self, python: str, arguments: Sequence[str], timeout: float) -> Measurement | Failure | None:
        settings = " ".join(f"{name}={value}" for name, value in trials.ENVIRONMENT.items())
        command = shlex.join([f"{self.folder}/{trials.SCRIPT}", *arguments])
        # A second process kills the first when the input ends: at the timeout, or with the connection.
        script = (
            f"exec 3<&0; ulimit -c 0; {settings} {python} {command} </dev/null & run=$!; "
            "{ read -r _; kill -9 $run; } <&3 >/dev/null 2>&1 & guard=$!; "
            "wait $run 2>/dev/null; status=$?; kill $guard 2>/dev/null; exit $((status == 255 ? 1 : status))"
        )
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            child = subprocess.Popen(
                self.shell.command(script), stdin=subprocess.PIPE, stdout=output, stderr=errors
            )
            try:
                status = child.wait(timeout)
            except subprocess.TimeoutExpired:
                return Failure(f"it did not finish in {timeout:g} s. If it is only slow, raise --timeout")
            finally:
                finish(child)
            output.seek(0)
            errors.seek(max(0, errors.seek(0, os.SEEK_END) - 4096))
            return trials.read_report(self.shell.output(output.read(), status), errors.read(), status)


@contextlib.contextmanager
def workspace(shell: Shell, parent: str | None) -> Iterator[Workspace]:
    place = shlex.quote(parent.removeprefix("~/")) if parent else '"${TMPDIR:-/tmp}"'
    script = (
        f'cd -- {place} && folder=$(mktemp -d "$PWD/wheelforge.XXXXXX") || exit; '
        """trap 'rm -rf "$folder"' EXIT; trap exit HUP INT TERM PIPE; printf '%s\\n' "$folder"; read -r _"""
    )
    with tempfile.NamedTemporaryFile() as errors, shell.hold(script, Path(errors.name)) as folder:
        if not folder:
            said = errors.read().decode(errors="replace").strip()
            raise WheelforgeError(f"Cannot make a folder on {shell.name}: {said}. {_OTHER_FOLDER}")
        yield Workspace(shell, os.fsdecode(folder))
