"""Choose a pinned Bazel, and make it ready to start."""

import os
import re
import shutil
import time
from pathlib import Path

from packaging.version import Version

from wheelforge.engine.step import Job
from wheelforge.errors import UsageError, WheelforgeError
from wheelforge.inputs import catalog
from wheelforge.inputs.unpack import Tree

_TEN_YEARS = 10 * 365 * 86400


def fits(pinned: str, wanted: str) -> bool:
    """Whether a pinned Bazel will do. It stays compatible within a major version."""
    return Version(pinned).major == Version(wanted).major and Version(pinned) >= Version(wanted)


def choose(wanted: str, host: str) -> Tree:
    pinned = catalog.versions("bazel", host)
    if not (fitting := [version for version in pinned if fits(version, wanted)]):
        raise UsageError(
            f"The source needs Bazel {wanted} or a later {Version(wanted).major}.x, and for {host} machines "
            f"wheelforge pins {', '.join(pinned) or 'no Bazel'}. "
            "Use --builder cmake, or pin one in toolchains/trees.toml."
        )
    return Tree.named(f"bazel-{fitting[0]}-{host}")


def check_workspace(bazel: Tree, workspace: Path) -> None:
    """Hold the pinned Bazel to the source's .bazelversion, which planning could not yet read."""
    file, pinned = workspace / ".bazelversion", bazel.versions["bazel"]
    wanted = re.match(r"\s*(\d+(\.\d+)*)", file.read_text("utf-8", "replace")) if file.exists() else None
    if wanted and not fits(pinned, wanted[1]):
        raise WheelforgeError(
            f"The source's .bazelversion asks for Bazel {wanted[1]}, which {pinned} cannot stand in for. "
            "Correct `version` in the recipe's Bazel file, or use --builder cmake."
        )


def install(job: Job, bazel: Tree) -> list[str | Path]:
    """Install a copy of Bazel, and return the program with its startup options.

    Bazel calls its installation corrupt unless every file is dated over nine years ahead. The package's
    dates fall short as it ages, and a copied cache may lose them, so each run dates a copy of its own.
    """
    prefix, copy = job.path(bazel) / "usr", job.work / "bazel"
    (packaged,) = (prefix / "share/bazel/install").iterdir()
    base = shutil.copytree(packaged, copy / packaged.relative_to(prefix))
    (copy / "lib").symlink_to(prefix / "lib")  # its programs find their libraries by a relative path
    future = time.time() + _TEN_YEARS
    for file in base.rglob("*"):
        os.utime(file, (future, future))
    return [
        prefix / "bin/bazel-real",
        "--batch",  # no server, so nothing outlives the command
        "--nosystem_rc",
        "--nohome_rc",
        f"--install_base={base}",
        f"--output_user_root={copy / 'user'}",
        f"--output_base={copy / 'output'}",
        f"--server_javabase={prefix / 'lib/jvm'}",
        # In so short a run, Java's optimising compiler costs more than it saves.
        "--host_jvm_args=-XX:TieredStopAtLevel=1",
        "--host_jvm_args=-XX:-UsePerfData",  # it would write to /tmp
    ]
