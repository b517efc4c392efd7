"""A bundle's record, lock file and bill of materials. With no date, they can be made again exactly."""

import json
import re
import uuid
from collections.abc import Collection
from urllib.parse import quote

from packaging.utils import parse_wheel_filename

from wheelforge._util.pins import without_secrets
from wheelforge.bundles.gathering import Gathered
from wheelforge.bundles.writing.script import install_script
from wheelforge.pipeline import record as build_record
from wheelforge.pipeline.record import Record, RecordedAudit
from wheelforge.release.bundle_record import MARK, NAME, BundleRecord, RecordedPackage
from wheelforge.release.sbom import hashes, parts_of
from wheelforge.targets.boards import Board

SCRIPT, REQUIREMENTS, LOCK, SBOM = "install.sh", "requirements.txt", "pylock.toml", "sbom.cdx.json"


def describe(
    wheel: Gathered, board: Board, depends_on: list[str], provided: Collection[str], imports: list[str]
) -> RecordedPackage:
    """`provided` are the libraries that the bundle's wheels hold."""
    offer, (name, version, _, tags) = wheel.offer, parse_wheel_filename(wheel.file.name)
    record = wheel.record or Record(
        format=build_record.FORMAT,
        file=wheel.file.name,
        sha256=wheel.sha256,
        kind="wheel",
        recipe=name,
        version=str(version),
        arch=board.target.arch,
        python=board.python,
        audit=RecordedAudit(platform=min(tag.platform for tag in tags)),
    )
    libc = (board.libc or board.target.libc).parts
    return RecordedPackage(
        name=name,
        version=str(version),
        source=offer.source,
        origin=offer.origin,
        origin_sha256=offer.sdist_sha256,
        requires=list(map(without_secrets, wheel.distribution.requires)),
        depends_on=depends_on,
        imports=imports,
        libraries=[e for e in wheel.vetted.libraries if e not in provided and not re.fullmatch(libc, e)],
        license=wheel.vetted.license,
        # Without the steps, whose times differ from build to build.
        record=Record.model_validate(record.model_dump(by_alias=True, exclude_unset=True, exclude={"steps"})),
    )


def documents(record: BundleRecord, board: Board) -> dict[str, bytes]:
    """All the files but the wheels, by name."""
    texts = {REQUIREMENTS: record.requirements(), LOCK: _lock(record, board), SBOM: _sbom(record)}
    texts[SCRIPT] = install_script(record, board)
    return {NAME: record.to_json()} | {name: text.encode() for name, text in texts.items()}


def _lock(record: BundleRecord, board: Board) -> str:
    """PEP 751's format. All its strings are plain ASCII, which JSON and TOML quote alike."""
    machines = dict.fromkeys(
        [board.target.machine, *(["armv8l", "aarch64"] if board.target.arm_version else [])]
    )
    markers = [f"sys_platform == 'linux' and platform_machine == '{each}'" for each in machines]
    lines = [
        f"# {MARK}.",
        'lock-version = "1.0"',
        'created-by = "wheelforge"',
        f'requires-python = "=={record.python}.*"',
        f"environments = {json.dumps(markers)}",
    ]
    for each in record.packages:
        lines += ["", "[[packages]]", f'name = "{each.name}"', f'version = "{each.version}"']
        needs = ", ".join(f'{{ name = "{name}" }}' for name in each.depends_on)
        file = f'path = {json.dumps(each.record.file)}, hashes = {{ sha256 = "{each.record.sha256}" }}'
        lines += [f"dependencies = [{needs}]", f"wheels = [{{ {file} }}]"]
    return "\n".join(lines) + "\n"


def _sbom(record: BundleRecord) -> str:
    """CycloneDX 1.6. A wheel that wheelforge built holds what it was built from."""
    facts = {
        "board": record.board,
        "arch": record.arch,
        "python": record.python,
        "proof": record.proof.status,
    }
    required = {name for each in record.packages for name in each.depends_on}
    edges = {":bundle": [each.name for each in record.packages if each.name not in required]}
    edges |= {each.name: each.depends_on for each in record.packages}
    application = {"type": "application", "bom-ref": ":bundle", "name": record.name, "description": MARK}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, record.requirements()).urn,
        "version": 1,
        "metadata": {"component": application | {"properties": _properties(facts)}},
        "components": list(map(_component, record.packages)),
        "dependencies": [{"ref": name, "dependsOn": names} for name, names in edges.items()],
    }
    return json.dumps(document, indent=1) + "\n"


def _component(package: RecordedPackage) -> dict[str, object]:
    parts = [each | {"bom-ref": f"{package.name}/{each['bom-ref']}"} for each in parts_of(package.record)]
    return {
        "type": "library",
        "bom-ref": package.name,
        "name": package.name,
        "version": package.version,
        "purl": f"pkg:pypi/{package.name}@{quote(package.version)}",
        "hashes": hashes(package.record.sha256),
        "licenses": [{"expression": package.license}] if package.license else [],
        "properties": _properties({"file": package.record.file, "source": package.source}),
        "components": parts,
    }


def _properties(facts: dict[str, str]) -> list[dict[str, str]]:
    return [{"name": f"wheelforge:{name}", "value": value} for name, value in facts.items()]
