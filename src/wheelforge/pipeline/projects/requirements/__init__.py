"""The packages that a project needs, to build or to be tested: chosen once, then pinned like any download."""

from wheelforge._util.documents import Document
from wheelforge._util.pins import Pin
from wheelforge._util.wheel_metadata import Distribution
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline.projects.requirements.machine import Machine


class Resolved(Document):
    pins: tuple[Pin, ...] = ()
    present: tuple[str, ...] = ()  # the names that need no download
    problem: str = ""  # why there is no answer


class Resolve(Step):
    """Chooses a wheel for each requirement."""

    phase = Phase.FETCH
    kind = "resolve"
    on_host = True

    requirements: tuple[str, ...]
    machine: Machine
    index: str | None  # another may have other wheels
    built: tuple[Distribution, ...] = ()  # never taken from the index
    installed: tuple[Distribution, ...] = ()  # taken from the index only if they do not fit
    vital: bool = False  # then a problem is an error, so that the next build asks the index again

    def run(self, job: Job) -> Resolved:
        from wheelforge.pipeline.projects.requirements.resolver import resolve  # slow to import

        facts = resolve(job, self)
        if self.vital and facts.problem:
            raise WheelforgeError(
                f"{facts.problem}. Check the project's build requirements, "
                "or set WHEELFORGE_PYPI_INDEX to an index that has such a wheel."
            )
        return facts


class Site(Step):
    """Installed wheels. The same ones give the same key, whatever asked for them."""

    phase = Phase.FETCH
    kind = "site"

    wheels: tuple[Download, ...]

    def run(self, job: Job) -> None:
        from installer.exceptions import InstallerError  # slow to import

        from wheelforge.verify.prove.install import install

        for wheel in self.wheels:
            try:
                install(job.file(wheel), job.out)
            except (InstallerError, ValueError) as error:
                raise WheelforgeError(f"cannot install {wheel.label}: {error}. Require another.") from error
