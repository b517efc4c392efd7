"""Files as `build` delivers them, made in a moment. The wheels install and import."""

import base64
import hashlib
import json
import zipfile
from pathlib import Path

from helpers import sha256, tarball

PLATFORMS = {
    "aarch64": "manylinux_2_27_aarch64",
    "armhf": "manylinux_2_27_armv7l",
    "x86_64": "manylinux_2_17_x86_64",
}


def wheel(
    version="1.0",
    arch="aarch64",
    python="3.11",
    *,
    platform=None,
    data=b"",
    folder="dist",
    name="demo",
    **facts,
):
    platform = platform or PLATFORMS[arch]
    tag = "cp{0}-cp{0}-{1}".format(python.replace(".", ""), platform)
    info = f"{name}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: >=3.8\n"
    members = {
        f"{name}/__init__.py": f"BUILD = {f'{version} {tag}'!r}".encode(),
        f"{name}/data": data,
        f"{info}/METADATA": metadata.encode(),
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n".encode(),
    }
    lines = [f"{path},sha256={_base64_hash(content)},{len(content)}\n" for path, content in members.items()]
    members[f"{info}/RECORD"] = "".join([*lines, f"{info}/RECORD,,\n"]).encode()
    file = Path(folder, f"{name}-{version}-{tag}.whl")
    file.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(file, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content)
    return with_record(file, name, version, arch, python, platform, facts)


def archive(version="1.0", arch="aarch64", *, platform=None, folder="dist", name="demo", **facts):
    file = Path(folder, f"{name}-{version}-linux-{arch}.tar.gz")
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(tarball({"demo/lib/libdemo.so": version.encode()}))
    return with_record(file, name, version, arch, None, platform or PLATFORMS[arch], facts)


def sdist(folder="dist"):
    file = Path(folder, "demo-1.0.tar.gz")
    file.write_bytes(tarball({"demo-1.0/PKG-INFO": b"Name: demo"}))
    return with_record(file, "demo", "1.0", "any", None, "any", {"kind": "sdist"})


def with_record(file, recipe, version, arch, python, platform, facts):
    record = {
        "format": 1,
        "file": file.name,
        "sha256": sha256(file.read_bytes()),
        "recipe": recipe,
        "version": version,
        "variants": {},
        "arch": arch,
        "python": python,
        "audit": {"platform": platform},
        "proof": {"status": "passed"},
    }
    Path(f"{file}.record.json").write_text(json.dumps(record | facts))
    return file


def snapshot(folder):
    """Each file under `folder`, with what would show that it was written again."""
    files = [file for file in Path(folder).rglob("*") if file.is_file() and file.suffix != ".lock"]
    return {str(file.relative_to(folder)): (file.read_bytes(), file.stat().st_ino) for file in files}


def _base64_hash(content):
    return base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
