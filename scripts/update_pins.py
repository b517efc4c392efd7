"""Regenerate the pins: toolchains/pins.json from toolchains/trees.toml, and the hashes of recipes' sources.

Run it from a checkout with the `dev` extra, read the diff, then run the slow tests.
Given names of trees or of sources, it resolves just those.
"""

import asyncio
import functools
import hashlib
import itertools
import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from http import HTTPStatus
from pathlib import Path
from typing import Any

import excerpts
import rattler
import requests
import tomlkit
from debian.deb822 import Packages
from packaging import tags
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
from packaging.version import Version
from pinned_sources import recipe_files, sources_in

from wheelforge._util.documents import DATA, read_toml
from wheelforge._util.files import sha256_of
from wheelforge._util.pins import Pin, without_secrets
from wheelforge.engine.context import Context
from wheelforge.engine.execute import make
from wheelforge.errors import WheelforgeError
from wheelforge.inputs import catalog
from wheelforge.inputs.debian import PackageIndex, day_of, pin_of
from wheelforge.inputs.fetch import Download, download, locate, snapshot
from wheelforge.settings import load_settings
from wheelforge.targets.target import targets

SETTINGS = load_settings()
CONDA_SUBDIR = {"aarch64": "linux-aarch64", "x86_64": "linux-64"}
SUITE_OF_PYTHON = {"3.9": "bullseye", "3.11": "bookworm", "3.13": "trixie", "3.14": "forky", "3.15": "forky"}
# Dependencies are followed only into libraries, Python and the kernel; nothing runs the rest.
DEBIAN_LIBRARY = re.compile(r"lib.*|linux-image-.*|zlib1g|python3\.\d+-minimal")
CONDA_UNUSED = re.compile(r"compiler-rt.*|ld_impl.*|tk|tzdata|xz-.*tools|ca-certificates")
DATES: dict[str, str] = {}  # by suite, the day of the indexes that this run has read

Package = tuple[str, str, dict[str, Any]]  # name, version, pin


def pin(location: str, sha256: str, size: int) -> dict[str, Any]:
    return {"from": location, "sha256": sha256, "size": size}


def save_first(urls: list[str], file: Path) -> str | None:
    """The first URL that has the file. Any other failure ends the run, or it could pin what is older."""
    for url in urls:
        try:
            download.patiently(url, functools.partial(download.save, url, file, quiet), quiet)
            return url
        except requests.HTTPError as error:
            if error.response.status_code != HTTPStatus.NOT_FOUND:
                raise
    return None


def quiet(*_: float) -> None:
    pass


def sha1_of(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha1").hexdigest()


@functools.cache
def debian_index(suite: str, arch: str) -> PackageIndex:
    path = f"main/binary-{targets()[arch].debian}/Packages.xz"
    with tempfile.TemporaryDirectory() as folder:
        index, release = Path(folder, "index"), Path(folder, "release")
        url = save_first(locate.urls(f"debian:dists/{suite}/{path}", SETTINGS), index)
        if not (url and save_first([f"{url.removesuffix(path)}InRelease"], release)):
            raise WheelforgeError(
                f"No place has the index of {suite} for {arch}. Unset WHEELFORGE_DEBIAN_MIRROR, or add to it."
            )
        day = day_of(release.read_text("utf-8"))
        DATES[suite] = min(day, DATES.get(suite, day))
        return PackageIndex(index.read_bytes())


def debian_packages(tree: dict[str, Any]) -> Iterator[Package]:
    def follow(package: Packages) -> bool:
        name, unwanted = package["Package"], tree.get("without", "")
        return bool(
            tree.get("depends") and DEBIAN_LIBRARY.fullmatch(name) and not re.fullmatch(unwanted, name)
        )

    index = debian_index(tree.get("suite") or SUITE_OF_PYTHON[tree["python"]], tree["arch"])
    for package in index.closure(tree["debian"], follow):
        found = pin_of(package)
        yield package["Package"], package["Version"], pin(found.locations[0], found.sha256, found.size)


def conda_packages(tree: dict[str, Any]) -> Iterator[Package]:
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in {"__glibc": "2.28", "__linux": "4.18", "__unix": "0"}.items()
    ]
    solution = rattler.solve(
        [locate.conda_channel(SETTINGS)],
        tree["conda"],
        gateway=rattler.Gateway(cache_dir=SETTINGS.cache / "rattler"),
        platforms=[CONDA_SUBDIR[tree["arch"]], "noarch"],
        virtual_packages=system,
        constraints=['python[build="^.*_(cpython|cp[0-9]+)$"]'],  # not the free-threaded builds
    )
    for record in sorted(asyncio.run(solution), key=lambda record: record.file_name):
        name = record.name.normalized
        if name in asked_for(tree) or (tree.get("depends") and not CONDA_UNUSED.fullmatch(name)):
            location = f"conda:{record.subdir}/{record.file_name}"
            yield name, str(record.version), pin(location, record.sha256.hex(), record.size)


def pypi_packages(tree: dict[str, Any]) -> Iterator[Package]:
    version = tuple(int(part) for part in tree["python"].split("."))
    platforms = [f"manylinux{tag}_{tree['arch']}" for tag in ("2014", *(f"_2_{n}" for n in range(17, 29)))]
    abi = f"cp{tree['python'].replace('.', '')}"
    usable = {*tags.cpython_tags(version, [abi], platforms), *tags.compatible_tags(version, abi, platforms)}
    for name, _, exactly in (spec.partition(" ==") for spec in tree["pypi"]):
        wheels = {}
        for file in locate.pypi_files(name, SETTINGS):
            if file.package_type == "wheel" and not file.is_yanked:
                try:
                    _, release, _, offered = parse_wheel_filename(file.filename)
                    fits = f"{tree['python']}.99" in SpecifierSet(file.requires_python or "")
                except (InvalidWheelFilename, InvalidSpecifier):  # some very old ones
                    continue
                if fits and offered & usable and not release.is_prerelease:
                    wheels[release] = file
        release = Version(exactly) if exactly else max(wheels)
        file = wheels[release]
        yield name, str(release), pin(f"pypi:{name}/{file.filename}", file.digests["sha256"], file.size)


RESOLVERS = {"debian": debian_packages, "conda": conda_packages, "pypi": pypi_packages}


def asked_for(tree: dict[str, Any]) -> set[str]:
    return {spec.split()[0] for kind in RESOLVERS for spec in tree.get(kind, [])}


@functools.cache
def with_dependencies(python: str, *direct: str) -> list[str]:
    """As pip resolves them."""
    options = ["--dry-run", "--quiet", "--report=-", "--ignore-installed", "--only-binary=:all:"]
    options += [f"--python-version={python}", "--target=unused"]
    report = json.loads(subprocess.check_output([sys.executable, "-m", "pip", "install", *options, *direct]))
    found = (item["metadata"] for item in report["install"])
    return sorted(f"{canonicalize_name(each['name'])} =={each['version']}" for each in found)


def expand(table: dict[str, Any]) -> Iterator[dict[str, Any]]:
    axes = table.get("for", {})
    for values in itertools.product(*axes.values()):
        tree = {"arch": "x86_64"} | table | dict(zip(axes, values, strict=True))
        yield (
            tree
            | {kind: [spec.format(**tree) for spec in tree[kind]] for kind in RESOLVERS if kind in tree}
            | {"name": tree["name"].format(**tree)}
        )


def resolve(tree: dict[str, Any]) -> dict[str, Any]:
    print(tree["name"])
    if tree.get("project"):
        hooks = read_toml(DATA / "pyproject.toml")["tool"]["hatch"]["metadata"]["hooks"]
        tree["pypi"] = hooks["custom"]["dependencies"]
    if tree.get("project") or tree.get("resolve"):
        found, unwanted = with_dependencies(tree["python"], *tree["pypi"]), tree.get("without", "")
        tree["pypi"] = [each for each in found if not re.fullmatch(unwanted, each.split()[0])]
    packages = [package for kind, find in RESOLVERS.items() if kind in tree for package in find(tree)]
    versions = {name: version for name, version, _ in packages if name in asked_for(tree)}
    return {"versions": versions, "pins": [pin for _, _, pin in packages]}


def add_sha1s(pins: list[dict[str, Any]], known: dict[str, str]) -> None:
    """Debian's indexes have no sha1, so a file that is new to the pins is downloaded."""
    debian = [pin for pin in pins if pin["from"].startswith("debian:")]
    new = [Download.of(Pin.model_validate(pin)) for pin in debian if pin["sha256"] not in known]
    context = Context.of(SETTINGS)
    with context.cache.in_use():
        make(new, context)
        known = known | {each.pin.sha256: sha1_of(context.cache.files(each.key) / each.label) for each in new}
    for pin in debian:
        pin["sha1"] = known[pin["sha256"]]


def update_trees(only: list[str]) -> None:
    file = catalog.FOLDER / "pins.json"
    old = json.loads(file.read_text())
    dates = old.pop("dates")
    trees = {
        tree["name"]: old[tree["name"]] if only and tree["name"] not in only else resolve(tree)
        for table in read_toml(catalog.FOLDER / "trees.toml")["tree"]
        for tree in expand(table)
    }
    known = {pin["sha256"]: pin["sha1"] for tree in old.values() for pin in tree["pins"] if "sha1" in pin}
    add_sha1s([pin for tree in trees.values() for pin in tree["pins"]], known)
    entries = [f'"dates": {json.dumps(dates | DATES if only else DATES, sort_keys=True)}']
    for name, tree in trees.items():
        pins = ",\n".join(f"  {json.dumps(pin)}" for pin in tree["pins"])  # one a line, for diffs
        entries.append(f'"{name}": {{"versions": {json.dumps(tree["versions"])}, "pins": [\n{pins}\n]}}')
    file.write_text("{\n" + ",\n".join(entries) + "\n}\n")


def update_sources(file: Path, only: list[str]) -> None:
    document = tomlkit.parse(text := file.read_text())
    for name, source in sources_in(file, document):
        # By its path alone: after an edit of `from`, the old sha1 would find the old file.
        pin = Pin.model_validate({"from": source.unwrap()["from"], "sha256": "0" * 64})
        # A URL's hash came from elsewhere, and is not to follow what the URL serves today.
        is_settled = "sha256" in source and pin.locations[0].startswith("http")
        if not is_settled and (name in only or not only):
            print(name)
            update_source(source, pin)
    if tomlkit.dumps(document) != text:
        file.write_text(tomlkit.dumps(document))


def update_source(source: Any, pin: Pin) -> None:
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder, "source")
        if not save_first(locate.urls(pin.locations[0], SETTINGS) + snapshot.urls(pin, SETTINGS), saved):
            if "sha1" not in source:
                raise WheelforgeError(f"No place has {pin.locations[0]}. Check this source's `from`.")
            print(f"No place has {pin.locations[0]}, so its pin stays, and builds find it by its sha1.")
            return
        source["sha256"], source["size"] = sha256_of(saved), saved.stat().st_size
        if any(location.startswith("debian:") for location in pin.locations):
            source["sha1"] = sha1_of(saved)
        if keep := excerpts.kept_of(source["sha256"]):
            excerpt = excerpts.excerpt_of(saved, keep)
            source["excerpt"] = excerpt.model_dump(mode="json")
            for rows in ("keep", "blocks"):
                source["excerpt"][rows].multiline(True)
            source["excerpt"].add(tomlkit.nl())


if __name__ == "__main__":
    try:
        update_trees(sys.argv[1:])
        for recipe_file in recipe_files():
            update_sources(recipe_file, sys.argv[1:])
    except (WheelforgeError, requests.RequestException) as error:
        sys.exit(f"error: {without_secrets(str(error))}")
