"""One way to get one package."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import parse_qs, unquote, urlsplit

from packaging.utils import canonicalize_name, parse_sdist_filename, parse_wheel_filename

from wheelforge._util.paths import user_path
from wheelforge._util.pins import split_url, without_secrets
from wheelforge._util.wheels import Distribution
from wheelforge.errors import UsageError
from wheelforge.pipeline.projects import SDIST_SUFFIXES
from wheelforge.pipeline.record import Record
from wheelforge.release.bundle_record import PackageSource

if TYPE_CHECKING:
    from pypi_simple import DistributionPackage


@dataclass(frozen=True)
class Offer:
    name: str
    version: str  # empty where only a build can tell
    source: PackageSource
    place: str  # a URL, which may hold a password; a path; a recipe's name; or a published file's name
    file: str = ""  # the name of the wheel or the sdist
    sha256: str | None = None
    build_as: str = field(default="", compare=False)  # what `build` calls it, if not its path
    # What is known already, and need not be fetched.
    known: Distribution | None = field(default=None, compare=False)
    record: Record | None = field(default=None, compare=False)
    built_from: str | None = field(default=None, compare=False)  # the hash of a finished wheel's sdist
    listed: "DistributionPackage | None" = field(default=None, compare=False)

    def __str__(self) -> str:
        return f"{self.name} {self.version}".strip()

    @property
    def origin(self) -> str:
        """Where it comes from, with no path and no password."""
        return self.build_as or self.file or self.name

    @property
    def is_wheel(self) -> bool:
        """Whether it needs no build. An earlier bundle's wheel needs none, whatever its source."""
        return self.file.endswith(".whl")

    @property
    def sdist_sha256(self) -> str | None:
        return self.sha256 if self.source == "sdist" and not self.is_wheel else self.built_from

    @property
    def is_remote(self) -> bool:
        return self.place.startswith(("http://", "https://"))

    @classmethod
    def of_file(cls, file: str, place: str, sha256: str | None, source: PackageSource) -> Self:
        """A wheel from `source`, or an sdist. Raises ValueError for any other name."""
        if Path(file).name != file:
            raise ValueError(file)
        if file.endswith(".whl"):
            name, version, *_ = parse_wheel_filename(file)
            return cls(name, str(version), source, place, file, sha256)
        suffix = next((each for each in SDIST_SUFFIXES if file.lower().endswith(each)), None)
        name, version = parse_sdist_filename(file[: -len(suffix)] + ".zip" if suffix else file)
        return cls(name, str(version), "sdist", place, file, sha256)

    @classmethod
    def at(cls, text: str, name: str = "", folder: Path = Path()) -> Self:
        """The wheel, sdist or project at a URL, or at a path from `folder`."""
        place = place_of(text, folder)
        sha256 = parse_qs(text.partition("#")[2]).get("sha256", [None])[0]
        if "subdirectory=" in text.partition("#")[2]:
            raise UsageError(
                f"{without_secrets(text)} names a subdirectory. Unpack it, and give that folder."
            )
        if isinstance(place, Path) and not place.exists():
            raise UsageError(f"{place} does not exist. Check the path.")
        if isinstance(place, Path) and place.is_dir():
            return cls(canonicalize_name(name or place.resolve().name), "", "project", str(place.resolve()))
        file = place.name if isinstance(place, Path) else unquote(urlsplit(place).path).rpartition("/")[2]
        try:
            return cls.of_file(file, str(place), sha256 and sha256.lower(), "file")
        except ValueError:
            if not file.lower().endswith(SDIST_SUFFIXES) or Path(file).name != file:
                raise UsageError(
                    f"{without_secrets(text)} is not named as a wheel or an sdist is. "
                    "Give such a file, a project's folder, or a requirements file after -r."
                ) from None
            return cls(canonicalize_name(name or "project"), "", "sdist", str(place), file, sha256)


def place_of(text: str, folder: Path) -> str | Path:
    """An HTTP URL, without its fragment, or a path."""
    scheme = text.partition(":")[0].lower()
    if scheme == "file":
        from urllib.request import url2pathname  # slow to import

        return folder / url2pathname(urlsplit(text).path)
    if "://" not in text and not text.startswith("git+"):
        return folder / user_path(text)
    if scheme not in ("http", "https"):
        raise UsageError(
            f"{without_secrets(text)} is in version control, or has an unknown scheme. "
            "Check it out, and give the folder."
        )
    try:
        return split_url(text.partition("#")[0]).geturl()
    except ValueError as error:
        raise UsageError(f"That is not a URL. {error}") from None
