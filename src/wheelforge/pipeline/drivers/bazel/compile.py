"""Run Bazel once, and keep some of the files that it builds."""

import contextlib
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wheelforge._util.pins import without_secrets
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.unpack import Tree
from wheelforge.pipeline.drivers.bazel import release, toolchains
from wheelforge.pipeline.drivers.bazel.layout import Layout
from wheelforge.pipeline.drivers.python import Python
from wheelforge.targets.toolchain import Toolchain

_PROGRESS = re.compile(r"\[([\d,]+) / ([\d,]+)\]")
_OPTIONS = (
    "--compilation_mode=opt",
    "--force_pic",  # one set of objects for libraries and extensions
    "--spawn_strategy=local",  # a sandbox would hide the toolchain, and containers seldom allow one
    "--experimental_repository_disable_download",
    "--noannounce_rc",
    "--color=no",
    "--curses=no",
    "--show_progress_rate_limit=1",
)


class Compile(Step):
    """Builds `targets`, and keeps `outputs` at their paths in bazel-bin."""

    phase = Phase.CORE
    kind = "bazel"
    compiles = True

    bazel: Tree
    toolchain: Toolchain
    host_toolchain: Toolchain  # for the code generators that the build runs
    workspace: Layout
    repositories: dict[str, Layout]
    options: tuple[str, ...]
    targets: tuple[str, ...]
    outputs: tuple[str, ...]

    def instructions(self, job: Job) -> object:
        pair = self.toolchain, self.host_toolchain
        return _OPTIONS, toolchains.options(*pair), toolchains.definitions(job, *pair)

    def run(self, job: Job) -> None:
        def follow(line: str) -> None:
            if match := _PROGRESS.match(line):
                done, total = (int(number.replace(",", "")) for number in match.groups())
                job.progress(done, total)

        workspace, repositories = job.work / "workspace", job.work / "repositories"
        self.workspace.create(job, workspace, workspace)
        release.check_workspace(self.bazel, workspace)
        self.lay_out(job, repositories, workspace)
        options = [
            *self.options,
            *toolchains.options(self.toolchain, self.host_toolchain),
            *(f"--override_repository={each.name}={each}" for each in sorted(repositories.iterdir())),
            *_OPTIONS,
            f"--jobs={job.jobs}",
            f"--local_cpu_resources={job.jobs}",
            f"--symlink_prefix={job.work}/bazel-",
        ]
        environment = {
            "PATH": f"{job.path(self.toolchain.tools)}/usr/bin:/usr/bin:/bin",
            "JAVA_HOME": f"{job.path(self.bazel)}/usr/lib/jvm",
            "USER": "wheelforge",  # in a container, the user may have no name
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        with cache_options(job) as caches:
            command = [*release.install(job, self.bazel), "build", *options, *caches, "--", *self.targets]
            job.run(command, environment, workspace, follow=follow)
        for name in self.outputs:
            if not (built := job.work / "bazel-bin" / name).is_file():
                raise WheelforgeError(f"Bazel built no file {name}. Correct `outputs` or `targets`.")
            (job.out / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(built, job.out / name)

    def lay_out(self, job: Job, folder: Path, workspace: Path) -> None:
        """Put each repository in `folder`."""
        for name, layout in self.repositories.items():
            layout.create(job, folder / name, workspace)
        toolchains.write_toolchains(job, folder / toolchains.NAME, self.toolchain, self.host_toolchain)


class CompileExtension(Compile):
    """Like `Compile`, with one Python's headers as a repository."""

    phase = Phase.BIND

    core: Compile  # leaves its objects in the disk cache
    python: Python

    def lay_out(self, job: Job, folder: Path, workspace: Path) -> None:
        toolchains.write_python_headers(job, folder / toolchains.PYTHON_NAME, self.python)
        super().lay_out(job, folder, workspace)


@contextlib.contextmanager
def cache_options(job: Job) -> Iterator[list[str]]:
    """Give the options for Bazel's caches. It logs them, so a password goes into a passing .netrc."""
    options = [f"--disk_cache={job.settings.bazel_disk_cache or job.cache.bazel}"]
    netrc = job.work / ".netrc"
    try:
        if url := job.settings.bazel_remote_cache:
            options.append(f"--remote_cache={without_secrets(url)}")
            if (parts := urlsplit(url)).username:
                user, password = unquote(parts.username), unquote(parts.password or "")
                netrc.touch(0o600)
                netrc.write_text(f"machine {parts.hostname} login {user} password {password}\n", "utf-8")
        yield options
    finally:
        netrc.unlink(missing_ok=True)
