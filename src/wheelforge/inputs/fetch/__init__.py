"""Download pinned files. No other step uses the network."""

import functools
from collections.abc import Mapping

from wheelforge._util.pins import Pin
from wheelforge.engine import keys
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import WheelforgeError


class Download(Step):
    phase = Phase.FETCH
    kind = "download"
    on_host = True

    pin: Pin

    @classmethod
    def of(cls, pin: Pin) -> "Download":
        # Just the pin: a source's patches are no input of its download.
        fields = {name: getattr(pin, name) for name in Pin.model_fields}
        return cls(pin.stored.filename, Pin.model_construct(None, **fields))

    @functools.cached_property
    def key(self) -> str:
        # The hash says it all: neither a new mirror nor new download code changes the bytes.
        return f"{self.kind}-{keys.digest([self.pin.stored.sha256, self.label])}"

    def is_right(self, files: Mapping[str, str]) -> bool:
        return files == {self.label: self.pin.stored.sha256}

    def run(self, job: Job) -> None:
        # Slow to import, and most runs fetch nothing.
        from wheelforge.inputs.fetch.download import download
        from wheelforge.inputs.fetch.excerpt import download_excerpt

        if job.settings.offline:
            raise WheelforgeError("it is not in the cache, and this build is offline. Run it once online.")
        partial = job.cache.partial / self.key  # outlives the scratch folder, for the next run to finish
        get = download_excerpt if self.pin.excerpt else download
        get(self.pin, partial, job.settings, job.progress)
        partial.replace(job.out / self.label)
