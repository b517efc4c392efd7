"""Get each offer's file once, into the cache, and say what it requires."""

import functools
import tempfile
import uuid
from collections.abc import Callable, Iterable
from dataclasses import field, replace
from pathlib import Path

from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge._util.wheels import Distribution
from wheelforge.bundles.asking.manifests import Manifest
from wheelforge.bundles.offer import Offer
from wheelforge.bundles.runtimes import Ours
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.engine.step import Job, Progress
from wheelforge.errors import UsageError, WheelforgeError, cannot, root_cause
from wheelforge.inputs.fetch import Download
from wheelforge.pipeline.record import FORMAT, SUFFIX, Record
from wheelforge.release import index

_Save = Callable[[Path, Progress], object]


class Obtain(Download):
    """A download that is kept as any other, and comes by its own way."""

    save: _Save = field(compare=False)

    def run(self, job: Job) -> None:
        self.save(partial := job.cache.partial / self.key, job.progress)
        partial.replace(job.out / self.label)


class Shelf:
    def __init__(self, context: Context, ours: Ours) -> None:
        self._context, self._ours = context, ours
        self._files: dict[Offer, tuple[Path, str]] = {}
        self.distribution = functools.cache(self._distribution)

    def file(self, offer: Offer) -> tuple[Path, str]:
        """Its file on this machine, and the hash of that."""
        self.fetch([offer])
        return self._files[offer]

    def fetch(self, offers: Iterable[Offer]) -> None:
        """Download side by side."""
        steps = {}
        for offer in (each for each in offers if each not in self._files):
            if offer.place and not offer.is_remote:
                self._files[offer] = _local(offer)
            else:
                steps[offer] = self._step(offer)
        make(list(steps.values()), self._context)
        for offer, step in steps.items():
            self._files[offer] = self._context.cache.files(step.key) / step.label, step.pin.sha256

    def _step(self, offer: Offer) -> Obtain:
        sha256, save = offer.sha256, functools.partial(self._save, offer)
        if not sha256:  # the cache knows files by their hashes, so this one must come first
            self._save(offer, first := self._context.cache.partial / uuid.uuid4().hex, lambda *_: None)
            return _obtain(offer.file, sha256_of(first), lambda file, _: first.replace(file))
        return _obtain(offer.file, sha256, save)

    def _save(self, offer: Offer, file: Path, progress: Progress) -> None:
        from wheelforge.inputs.fetch.download import save, save_first  # slow to import

        problems = list[str]()
        if offer.source == "site" and offer.sha256:
            return self._ours.reader.save(offer.file, offer.sha256, file, progress)
        if self._context.settings.offline:
            raise WheelforgeError(
                f"{offer.file} is not in the cache, and this run is offline. Run it once online."
            )
        try:
            if offer.sha256:
                save_first([offer.place], offer.sha256, file, progress, problems)
            else:
                save(offer.place, file, progress)
        except OSError as error:
            problems.append(f"{offer.place}: {root_cause(error)}")
        if problems:
            raise WheelforgeError(
                f"Cannot get {without_secrets(problems[0])}. Check the address and the network."
            )
        return None

    def record(self, offer: Offer) -> Record | None:
        """The build record of a wheel from a site, or from an earlier bundle."""
        if offer.record or offer.source != "site":
            return offer.record
        name, sha256 = offer.file + SUFFIX, self._ours.published[offer.file].beside.get(SUFFIX)
        if not sha256:
            return None
        file, _ = self.file(replace(offer, file=name, sha256=sha256))
        try:
            record = index.load(Record, index.chunks_of(file), name, FORMAT)
        except ValueError as error:
            raise WheelforgeError(
                f"{name} is damaged: {index.describe(error)}. Tell the publisher."
            ) from error
        return record if (record.file, record.sha256) == (offer.file, offer.sha256) else None

    def _distribution(self, offer: Offer) -> Distribution:
        """Its metadata. Of what must be built, as much as can be known before."""
        if offer.known:
            return offer.known
        if offer.source == "project":
            return Manifest.at(file := Path(offer.place, "pyproject.toml")).distribution(
                offer.name, "", str(file)
            )
        if offer.source == "sdist":
            return _of_sdist(offer, self.file(offer)[0])
        is_cached = offer.sha256 and self._context.cache.has(self._step(offer).key)
        if offer.listed and offer.is_remote and not is_cached:
            from wheelforge.inputs.fetch.peek import wheel_metadata  # slow to import

            if (found := Distribution.parse(wheel_metadata(offer.listed))).name == offer.name:
                return found
        return Distribution.of(self.file(offer)[0])


def hash_of(file: Path) -> str:
    """A file's SHA-256. A bundle is large, so each file is read once, unless it changes."""
    state = file.stat()
    return _hash_at(file.absolute(), state.st_ino, state.st_size, state.st_mtime_ns, state.st_ctime_ns)


@functools.lru_cache(maxsize=1024)
def _hash_at(file: Path, *state: int) -> str:
    return sha256_of(file)


def _obtain(name: str, sha256: str, save: _Save) -> Obtain:
    return Obtain(name, Pin.model_construct(None, sha256=sha256, locations=(name,)), save)


def _local(offer: Offer) -> tuple[Path, str]:
    with cannot("read", "Check the path."):
        file, found = Path(offer.place).absolute(), hash_of(Path(offer.place))
    if offer.sha256 not in (None, found):
        raise WheelforgeError(f"{file} has the hash {found}, and {offer.sha256} was expected. Get it again.")
    return file, found


def _of_sdist(offer: Offer, file: Path) -> Distribution:
    from wheelforge.inputs.unpack.archives import extract  # slow to import

    with tempfile.TemporaryDirectory() as scratch:
        top = Path(scratch)
        try:
            extract(file, top, strip=None, keep=("PKG-INFO", "pyproject.toml", "*.egg-info/*"))
        except WheelforgeError as error:
            raise UsageError(str(error)) from error
        info = Distribution.parse((top / "PKG-INFO").read_bytes() if (top / "PKG-INFO").is_file() else b"")
        name, version = info.name or offer.name, info.version or offer.version
        stated = Manifest.at(top / "pyproject.toml").distribution(name, version, offer.file)
        eggs = [
            each for each in top.glob("**/*.egg-info/requires.txt") if len(each.relative_to(top).parts) < 4
        ]
        requires = info.requires or stated.requires or (_egg_requires(min(eggs).parent) if eggs else ())
        return replace(
            stated, requires=requires, requires_python=info.requires_python or stated.requires_python
        )


def _egg_requires(folder: Path) -> tuple[str, ...]:
    """Older setuptools wrote the requirements only here."""
    import importlib.metadata

    found = importlib.metadata.PathDistribution(folder)
    return tuple(found.requires or ()) if (folder / "PKG-INFO").is_file() else ()
