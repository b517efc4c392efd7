"""Run commands on a board: through one ssh login, or on this machine."""

import contextlib
import logging
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from wheelforge.errors import UsageError, WheelforgeError

_URL = re.compile(
    r"ssh://(?:(?P<user>\w[\w.@\\-]*)@)?(?:(?P<host>\w[\w.-]*)|\[(?P<ip>[\da-f:][\w:.%]*)\])(?::(?P<port>\d{1,5}))?/?",
    re.IGNORECASE,
)
_START = b"wheelforge starts here\n"  # a login script may print before it
_SSH_FAILED = 255
# No terminal, and nothing of the user's configuration that is meant for sessions of their own.
_PLAIN = ["-T", "-oRemoteCommand=none", "-oClearAllForwardings=yes", "-oPermitLocalCommand=no"]
# A board that is switched off is given up within a minute.
_PATIENCE = ["-oConnectTimeout=15", "-oServerAliveInterval=10", "-oServerAliveCountMax=5"]
_log = logging.getLogger(__name__)


class ConnectionLost(WheelforgeError):
    def __init__(self, name: str) -> None:
        super().__init__(f"The connection to {name} was lost. Check its power and network.")


@dataclass(frozen=True)
class Shell:
    name: str
    prefix: Sequence[str] = ("sh", "-c")  # takes a command line as its last argument

    def command(self, script: str) -> list[str]:
        """`script` is one line for a POSIX shell, which the user's login shell need not be."""
        return [*self.prefix, shlex.join(["exec", "sh", "-c", f"echo {_START.decode().strip()}; {script}"])]

    def output(self, raw: bytes, status: int) -> bytes:
        """What the script itself printed."""
        if status == _SSH_FAILED or _START not in raw:
            raise ConnectionLost(self.name)
        return raw.partition(_START)[2]

    def run(self, script: str, stdin: bytes = b"") -> bytes | None:
        """Run a script, and give its output, or None if it failed."""
        done = subprocess.run(self.command(script), input=stdin, capture_output=True, check=False)
        output = self.output(done.stdout, done.returncode)
        return None if done.returncode else output

    @contextlib.contextmanager
    def hold(self, script: str, errors: Path) -> Iterator[bytes | None]:
        """Give the first line that `script` prints. It should then wait for its input to end.

        That happens even if this process is killed or the network fails, so the script can tidy up.
        """
        pipe = subprocess.PIPE
        with errors.open("wb") as log:
            child = subprocess.Popen(self.command(script), stdin=pipe, stdout=pipe, stderr=log)
        try:
            assert child.stdout
            any(line.endswith(_START) for line in child.stdout)
            yield child.stdout.readline().removesuffix(b"\n") or None
        finally:
            finish(child)


def finish(child: subprocess.Popen[bytes]) -> None:
    """End a child's input, and give it time to tidy up."""
    try:
        child.communicate(timeout=20)
    except subprocess.TimeoutExpired:
        child.kill()
        child.wait()


@contextlib.contextmanager
def connect(url: str, config: str | Path | None = None) -> Iterator[Shell]:
    """Log in once with the system's ssh, so that the user's configuration, keys and known hosts hold."""
    found = _URL.fullmatch(url.strip())
    if not found or not 0 < int(found["port"] or 22) < 1 << 16:
        raise UsageError("Give the device as ssh://[USER@]HOST[:PORT], with no password and no path.")
    if sys.platform == "win32" or not shutil.which("ssh"):
        raise UsageError("Reaching a board needs OpenSSH's `ssh`. Install it, or on Windows use WSL.")
    if config is not None and not Path(config).is_file():
        raise UsageError(f"{config} is not a file. Check the path of the ssh configuration.")
    host = found["host"] or found["ip"]
    options = {"-F": config, "-l": found["user"], "-p": found["port"]}
    ssh = ["ssh", *_PLAIN, *(f"{flag}{value}" for flag, value in options.items() if value)]
    # A socket's path may have about 100 bytes, which rules out some systems' temporary folders.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        ssh += ["-S", f"{folder}/socket"]
        master = Shell(host, [*ssh, *_PATIENCE, "-oControlMaster=yes", "-oControlPersist=no", "--", host])
        errors = Path(folder, "errors")
        _log.debug("logging in to %s", host)
        with master.hold("echo in; read -r _", errors) as answer:
            if answer:
                # Were the first connection gone, ssh would log in again. The proxy makes that fail.
                yield Shell(host, [*ssh, "-oControlMaster=no", "-oProxyCommand=false", "--", host])
                return
        said = errors.read_text(errors="replace").strip().splitlines()[-3:]
    raise WheelforgeError(
        "\n  ".join([f"Cannot log in to {host}.", *said]) + f"\nMake `ssh {found[0]}` work first."
    )
