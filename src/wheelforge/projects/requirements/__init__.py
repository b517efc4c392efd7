"""The packages that a project needs, to build or to be tested: chosen once, then pinned like any download."""

from dataclasses import dataclass

from wheelforge.errors import WheelforgeError
from wheelforge.fetch import Download
from wheelforge.projects.requirements.machine import Machine
from wheelforge.projects.requirements.metadata import Distribution
from wheelforge.step import Facts, Job, Phase, Step


@dataclass(frozen=True, eq=False)
class Resolve(Step):
    """Its facts are `pins` and the names that are `present`, or else the `problem`."""

    phase = Phase.FETCH
    kind = "resolve"
    uses = ("boards/tags.py", "wheel_metadata.py")
    on_host = True

    requirements: tuple[str, ...]
    machine: Machine
    index: str | None  # another may have other wheels
    built: tuple[Distribution, ...] = ()  # never taken from the index
    installed: tuple[Distribution, ...] = ()  # taken from the index only if they do not fit
    vital: bool = False  # then a problem is an error, so that the next build asks the index again

    def run(self, job: Job) -> Facts:
        from wheelforge.projects.requirements.resolver import resolve  # slow to import

        facts = resolve(job, self)
        if self.vital and "problem" in facts:
            raise WheelforgeError(
                f"{facts['problem']}. Check the project's build requirements, "
                "or set WHEELFORGE_PYPI_INDEX to an index that has such a wheel."
            )
        return facts


@dataclass(frozen=True, eq=False)
class Site(Step):
    """Installed wheels. The same ones give the same key, whatever asked for them."""

    phase = Phase.FETCH
    kind = "site"
    uses = ("prove/install.py",)

    wheels: tuple[Download, ...]

    def run(self, job: Job) -> Facts:
        from installer.exceptions import InstallerError  # slow to import

        from wheelforge.prove.install import install

        for wheel in self.wheels:
            try:
                install(job.file(wheel), job.out)
            except (InstallerError, ValueError) as error:
                raise WheelforgeError(f"cannot install {wheel.label}: {error}. Require another.") from error
        return {}
