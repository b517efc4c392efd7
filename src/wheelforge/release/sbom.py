"""A file's bill of materials, in CycloneDX 1.6, from its build record."""

import json
import uuid
from collections.abc import Mapping
from urllib.parse import quote

from wheelforge.pipeline.record import BundledLibrary, Record
from wheelforge.release.index import Entry


def make_sbom(entry: Entry, record: Record) -> bytes:
    """The bill, as JSON. It has no date, so one record always gives the same bytes."""
    tools = sorted({pair for tree in record.tools.values() for pair in tree.items()})
    components = parts_of(record)
    downloads = {each.sha256: each.locations[0] for each in record.inputs.downloads}
    for each in record.inputs.downloads:
        if each.excerpt:
            downloads[each.excerpt.sha256] = f"excerpt of {each.locations[0]}"
    properties = {"file": entry.file, "arch": entry.arch, "python": entry.python, "proof": entry.proof}
    document = {
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "serialNumber": uuid.uuid5(uuid.NAMESPACE_URL, f"sha256:{entry.sha256}").urn,
        "version": 1,
        "metadata": {
            "component": {
                "type": "library",
                "bom-ref": entry.file,
                "name": entry.package[0] if entry.package else entry.recipe,
                "version": entry.version,
                "hashes": hashes(entry.sha256),
                "properties": [{"name": f"wheelforge:{k}", "value": v} for k, v in properties.items() if v],
            },
            "tools": {"components": [{"type": "application", "name": n, "version": v} for n, v in tools]},
        },
        "components": components,
        "dependencies": [{"ref": entry.file, "dependsOn": [each["bom-ref"] for each in components]}],
        # What the build and the proof downloaded. Most of it is not in the file.
        "formulation": [
            {"components": [{"type": "file", "name": n, "hashes": hashes(h)} for h, n in downloads.items()]}
        ],
    }
    return json.dumps(document).encode() + b"\n"


def parts_of(record: Record) -> list[dict[str, object]]:
    """What a file was built from, as components."""
    parts = dict(record.sources)
    if "-static-libstdc++" in record.flags.link:
        sysroot = record.tools.get(f"sysroot-{record.arch}", {})
        parts["libstdc++"] = sysroot.get("libstdc++6", "unknown")
    sources = [_library(name, version, record.commits.get(name)) for name, version in sorted(parts.items())]
    bundled = {each["bom-ref"]: each for each in map(_bundled, record.bundled)}  # a package may give several
    return [dict(each) for each in (*sources, *bundled.values())]


def _library(name: str, version: str, commit: str | None, kind: str = "generic") -> Mapping[str, object]:
    purl = f"pkg:{kind}/{quote(name, safe='')}@{quote(version, safe=':')}"
    library = {"type": "library", "bom-ref": purl, "name": name, "version": version, "purl": purl}
    return {**library, "pedigree": {"commits": [{"uid": commit}]}} if commit else library


def _bundled(each: BundledLibrary) -> Mapping[str, object]:
    if not (each.package and each.version):
        return {"type": "library", "bom-ref": each.library, "name": each.library}
    return _library(each.package, each.version, None, "deb/debian")


def hashes(sha256: str) -> list[dict[str, str]]:
    return [{"alg": "SHA-256", "content": sha256}]
