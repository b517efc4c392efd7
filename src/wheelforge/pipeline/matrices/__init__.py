"""The matrix: many builds, listed in the settings file, and built in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

from wheelforge.engine.context import Observer
from wheelforge.errors import WheelforgeError
from wheelforge.pipeline import api, deliver
from wheelforge.pipeline.deliver import Artifact
from wheelforge.pipeline.matrices.expand import Matrix as Matrix
from wheelforge.pipeline.matrices.expand import MatrixJob as MatrixJob
from wheelforge.pipeline.matrices.expand import matrix
from wheelforge.settings import Settings, load_settings


@dataclass(frozen=True)
class JobResult:
    id: str
    result: api.BuildResult | None  # what was delivered; None if the job could not start
    error: str | None


@dataclass(frozen=True)
class MatrixResult:
    jobs: list[JobResult]
    notes: list[str]

    @property
    def artifacts(self) -> list[Artifact]:
        return [artifact for job in self.jobs if job.result for artifact in job.result.artifacts]


class MatrixError(WheelforgeError):
    """Jobs failed. The others ran, and `result` holds all of them."""

    def __init__(self, result: MatrixResult) -> None:
        failed = [job for job in result.jobs if job.error]
        again = " ".join(f"--only {job.id}" for job in failed)
        last = f"{len(failed)} of {len(result.jobs)} jobs failed. To run just those: wheelforge build {again}"
        super().__init__("\n\n".join([*(f"{job.id}: {job.error}" for job in failed), last]))
        self.result = result


def build_matrix(
    *,
    only: str | Sequence[str] = (),
    arch: str | Sequence[str] = (),
    python: str | Sequence[str] = (),
    settings: Settings | None = None,
    observer: Observer = lambda event: None,
) -> MatrixResult:
    """Build what `matrix` gives. Raises UsageError before any job, or MatrixError after the last."""
    settings = settings or load_settings()
    found = matrix(only=only, arch=arch, python=python, settings=settings)
    deliver.prepare(settings.out)
    result = MatrixResult([], found.notes)
    for job in found.jobs:  # in turn, since each uses every core
        try:
            built = api.build(job.recipe, settings=settings, observer=observer, **job.options)
            result.jobs.append(JobResult(job.id, built, None))
        except (WheelforgeError, OSError) as error:
            delivered = error.result if isinstance(error, api.BuildError) else None
            result.jobs.append(JobResult(job.id, delivered, str(error)))
    if any(job.error for job in result.jobs):
        raise MatrixError(result)
    return result
