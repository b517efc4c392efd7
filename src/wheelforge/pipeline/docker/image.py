"""The toolchain image: a Debian base, a pinned Python, and the wheelforge that is running."""

import contextlib
import re
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from docker.errors import APIError, ImageNotFound

import docker
from wheelforge._util.documents import DATA
from wheelforge._util.files import files_under, plain_member, sha256_of
from wheelforge.engine import keys
from wheelforge.engine.context import Context, Event
from wheelforge.engine.step import Phase
from wheelforge.errors import StepError, WheelforgeError
from wheelforge.inputs.fetch import Download
from wheelforge.inputs.unpack import Tree

_ENGINE = Path(__file__).parents[2]


def runtime(arch: str) -> Sequence[Download]:
    """Python and wheelforge's dependencies, which the host downloads so that the image asks no index."""
    return Tree.named(f"engine-{arch}").packages


def tag(client: docker.DockerClient, base: str, arch: str) -> str:
    try:
        base_id = (client.images.get(base) if exists(client, base) else client.images.pull(base)).id
    except APIError as error:
        raise WheelforgeError(
            f"Cannot get the base image {base}: {error.explanation}. "
            "Set WHEELFORGE_BASE_IMAGE to a Debian image."
        ) from error
    hashes = {name: sha256_of(file) for name, file in _files().items()}
    return f"wheelforge:{keys.digest([base_id, runtime(arch), hashes])}"


def exists(client: docker.DockerClient, name: str) -> bool:
    with contextlib.suppress(ImageNotFound):
        return bool(client.images.get(name))
    return False


def build(client: docker.DockerClient, name: str, packages: Sequence[Download], context: Context) -> None:
    cache, settings = context.cache, context.settings
    files = _files() | {f"packages/{each.label}": cache.files(each.key) / each.label for each in packages}
    log = cache.logs / "image.log"
    with (
        cache.lock("image"),
        tempfile.TemporaryFile(dir=cache.work) as stream,
        log.open("w", encoding="utf-8", buffering=1) as output,
    ):
        with tarfile.open(fileobj=stream, mode="w", dereference=True) as archive:
            for path, file in files.items():
                archive.add(file, path, filter=plain_member)
        stream.seek(0)
        for message in client.api.build(
            fileobj=stream,
            custom_context=True,
            tag=name,
            buildargs={"BASE_IMAGE": settings.base_image},
            network_mode=settings.docker_network,
            forcerm=True,
            rm=True,
            decode=True,
        ):
            output.write(message.get("stream", ""))
            if match := re.match(r"Step (\d+)/(\d+)", message.get("stream", "")):
                context.observer(Event(Phase.IMAGE, f"image {name}", "running", int(match[1]), int(match[2])))
            if "error" in message:
                advice = "If apt could not reach its mirror, set WHEELFORGE_DOCKER_NETWORK=host."
                raise StepError(f"image {name}", f"{message['error'].strip()[-200:]}\n{advice}", log)


def _files() -> dict[str, Path]:
    """The files that go into the image, by their paths in the build context."""
    folders = {
        "wheelforge": _ENGINE,
        **{f"wheelforge/data/{name}": DATA / name for name in ("recipes", "toolchains", "docker")},
    }
    files = {"Dockerfile": DATA / "docker/Dockerfile"}
    for prefix, folder in folders.items():
        files |= {f"{prefix}/{name.partition('/')[2]}": file for name, file in files_under(folder).items()}
    return dict(sorted(files.items()))
