"""Download pinned files. No other step uses the network."""

import functools
from dataclasses import dataclass

from wheelforge import keys
from wheelforge.errors import WheelforgeError
from wheelforge.pins import Pin
from wheelforge.step import Facts, Job, Phase, Step


@dataclass(frozen=True, eq=False)
class Download(Step):
    phase = Phase.FETCH
    kind = "download"
    on_host = True

    pin: Pin

    @classmethod
    def of(cls, pin: Pin) -> "Download":
        # Just the pin: a source's patches are no input of its download.
        return cls(
            pin.filename, Pin.model_construct(None, sha256=pin.sha256, locations=pin.locations, size=pin.size)
        )

    @functools.cached_property
    def key(self) -> str:
        # The hash says it all: neither a new mirror nor new download code changes the bytes.
        return f"{self.kind}-{keys.digest([self.pin.sha256, self.label])}"

    def run(self, job: Job) -> Facts:
        from wheelforge.fetch.download import download  # slow to import, and most runs fetch nothing

        if job.settings.offline:
            raise WheelforgeError("it is not in the cache, and this build is offline. Run it once online.")
        partial = job.cache.partial / self.key  # outlives the scratch folder, for the next run to finish
        download(self.pin, partial, job.settings, job.progress)
        partial.replace(job.out / self.label)
        return {}
