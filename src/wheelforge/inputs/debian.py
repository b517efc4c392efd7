"""Choose packages from the signed index of one of Debian's releases."""

import contextlib
import difflib
import functools
import lzma
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

from wheelforge._util.documents import Document
from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.step import Job, Phase, Step
from wheelforge.errors import CommandError, WheelforgeError
from wheelforge.inputs.unpack import Tree

if TYPE_CHECKING:
    from debian.deb822 import Packages

_RELEASE, _INDEX = "InRelease", "Packages.xz"


class PackageIndex:
    def __init__(self, compressed: bytes) -> None:
        paragraphs = lzma.decompress(compressed).decode().split("\n\n")
        self._texts = {text.split(maxsplit=2)[1]: text for text in paragraphs if text}
        self._providers: dict[str, list[str]] = {}
        for name, text in self._texts.items():
            for provided in re.findall(r"\nProvides: (.*)", text):
                for each in provided.split(","):
                    self._providers.setdefault(each.split()[0], []).append(name)

    def closure(self, names: Iterable[str], follow: Callable[["Packages"], object]) -> Iterator["Packages"]:
        """The named packages, and those that they depend on and that `follow` takes."""
        from debian.deb822 import Packages  # slow to import

        chosen = list(dict.fromkeys(map(self._only_one, names)))
        for name in chosen:
            yield (package := Packages(self._texts[name]))
            for options in [*(package.relations["depends"] or ()), *(package.relations["pre-depends"] or ())]:
                offered = [each for option in options for each in self._answers_to(option["name"])]
                if offered and set(chosen).isdisjoint(offered) and follow(Packages(self._texts[offered[0]])):
                    chosen.append(offered[0])

    def _answers_to(self, name: str) -> list[str]:
        return [*([name] if name in self._texts else []), *self._providers.get(name, ())]

    def _only_one(self, name: str) -> str:
        offered = self._answers_to(name)
        if name in offered or len(offered) == 1:
            return offered[0]
        if offered:
            raise WheelforgeError(f"several packages provide {name}. Name one of: {', '.join(offered)}.")
        nearest = difflib.get_close_matches(name, self._texts, n=1, cutoff=0.7)
        advice = f"Did you mean {nearest[0]}?" if nearest else "Give Debian's name, such as libyaml-dev."
        raise WheelforgeError(f"there is no package {name}. {advice}")


def day_of(release: str) -> str:
    """The day on which a release's indexes were made."""
    from email.utils import parsedate_to_datetime  # slow to import

    return parsedate_to_datetime(re.findall(r"(?m)^Date: (.*)", release)[0]).date().isoformat()


def pin_of(package: "Packages", day: str | None = None) -> Pin:
    table = {"from": f"debian:{package['Filename']}", "sha256": package["SHA256"], "size": package["Size"]}
    return Pin.model_validate(table | ({"day": day} if day else {}))


class FetchIndex(Step):
    """Downloads a release's list of packages, and the signed file that has its hash. It checks neither."""

    phase = Phase.FETCH
    kind = "index"
    on_host = True

    suite: str
    arch: str  # in Debian's spelling
    wanted: tuple[str, ...]  # so that a new request gets today's packages

    def hash_in(self, release: str) -> str:
        listed = re.search(rf"(?m)^ (\w{{64}}) +\d+ main/binary-{self.arch}/{_INDEX}$", release)
        if not (listed and f"\nCodename: {self.suite}\n" in release):
            raise WheelforgeError(f"it is not that of {self.suite} for {self.arch}")
        return listed[1]

    def run(self, job: Job) -> None:
        import requests  # slow to import

        from wheelforge.inputs.fetch import download, locate, snapshot

        if job.settings.offline:
            raise WheelforgeError("it is not in the cache, and this build is offline. Run it once online.")
        problems: list[str] = []
        for url in locate.urls(f"debian:dists/{self.suite}/{_RELEASE}", job.settings):
            get = functools.partial(download.save, url, job.out / _RELEASE, job.progress)
            # The snapshot service comes last, and limits requests. For a busy mirror, there is the next.
            patient = url.startswith(tuple(snapshot.archives(job.settings)))
            try:
                download.patiently(url, get, job.progress) if patient else get()
                sha256 = self.hash_in((job.out / _RELEASE).read_text("utf-8", "replace"))
            except (WheelforgeError, requests.RequestException) as error:
                problems.append(f"{url}: {error}")
                continue
            folder = f"{url.rpartition('/')[0]}/main/binary-{self.arch}"
            urls = [f"{folder}/by-hash/SHA256/{sha256}", f"{folder}/{_INDEX}"]  # the second changes in place
            if download.save_first(urls, sha256, job.out / _INDEX, job.progress, problems, patient=patient):
                return
        raise WheelforgeError(
            without_secrets("\n  ".join([f"no mirror served the index of {self.suite}.", *problems]))
            + "\nCheck the network, or set WHEELFORGE_DEBIAN_MIRROR to a mirror that has it."
        )


class Chosen(Document):
    versions: dict[str, str] = {}
    pins: tuple[Pin, ...] = ()


class ChoosePackages(Step):
    """Checks an index against Debian's keys, and pins the wanted packages with what they depend on."""

    phase = Phase.FETCH
    kind = "packages"

    index: FetchIndex
    keys: Tree
    follow: str  # a pattern for the dependencies to take, each written as SECTION/NAME

    @classmethod
    def of(cls, what: str, suite: str, arch: str, names: Iterable[str], follow: str, host: str) -> Self:
        label = f"{what} of {suite} {arch}"
        index = FetchIndex(label, suite, arch, tuple(names))
        return cls(label, index, Tree.named(f"debian-keys-{host}"), follow)

    def run(self, job: Job) -> Chosen:
        file = job.path(self.index) / _INDEX
        release = self._signed_text(job, file.with_name(_RELEASE))
        if self.index.hash_in(release) != sha256_of(file):
            raise self._refusal(job)
        found = PackageIndex(file.read_bytes()).closure(
            self.index.wanted, lambda each: re.fullmatch(self.follow, f"{each['Section']}/{each['Package']}")
        )
        packages = sorted(found, key=lambda each: each["Package"])
        versions = {each["Package"]: each["Version"] for each in packages}
        return Chosen(versions=versions, pins=tuple(pin_of(each, day_of(release)) for each in packages))

    def _signed_text(self, job: Job, release: Path) -> str:
        """Only the text that a signature covers."""
        keys, text = job.path(self.keys), job.work / "text"
        keyring = keys / "usr/share/keyrings/debian-archive-keyring.gpg"
        command: list[str | Path] = [
            keys / "usr/bin/gpgv-static",
            "--keyring",
            keyring,
            "--status-fd=1",
            "--output",
            text,
        ]
        said: list[str] = []
        with contextlib.suppress(CommandError):  # it fails too if one of several keys is newer than ours
            job.run([*command, release], {}, follow=said.append)
        verdicts = set(re.findall(r"(?m)^\[GNUPG:\] (GOODSIG|BADSIG|ERROR) ", "".join(said)))
        if "GOODSIG" not in verdicts or verdicts & {"BADSIG", "ERROR"}:
            raise self._refusal(job)
        return text.read_text("utf-8", "replace")

    def _refusal(self, job: Job) -> WheelforgeError:
        job.cache.discard(self.index.key)  # or another mirror would never be asked
        return WheelforgeError(
            f"the index of {self.index.suite} does not have Debian's signature. "
            "Set WHEELFORGE_DEBIAN_MIRROR to a true mirror of Debian's archive."
        )
