"""The boundary with the Docker engine."""

import contextlib
import uuid
from collections.abc import Generator, Iterator, Sequence

import requests
from docker.errors import APIError, DockerException
from docker.types import Mount

import docker
from wheelforge.errors import WheelforgeError, root_cause

LABEL = "wheelforge"


def connect() -> tuple[docker.DockerClient, str, bool]:
    """The client, the engine's architecture, and whether it is rootless."""
    try:
        client = docker.from_env()
        info = client.info()
    except (DockerException, requests.RequestException) as error:
        if isinstance(root_cause(error), PermissionError):
            message = "You may not use the Docker engine's socket. Join the `docker` group and log in again."
        else:
            message = "No Docker engine answers. Install or start Docker, or point DOCKER_HOST at its socket."
        raise WheelforgeError(message) from error
    if info["OSType"] != "linux":
        raise WheelforgeError("Docker is set to run Windows containers. Switch it to Linux containers.")
    return client, info["Architecture"], "name=rootless" in info.get("SecurityOptions", ())


@contextlib.contextmanager
def errors_explained() -> Iterator[None]:
    try:
        yield
    except APIError as error:
        raise WheelforgeError(f"Docker refused: {error.explanation}") from error
    except (DockerException, requests.RequestException) as error:
        raise WheelforgeError("The Docker engine stopped answering. Start it, and run this again.") from error


def run(
    client: docker.DockerClient,
    image: str,
    command: Sequence[str],
    *,
    mounts: Sequence[Mount] = (),
    user: str | None = None,
) -> Generator[str]:
    """The container's output, a line at a time as it comes. However this ends, the container is gone."""
    name = f"wheelforge-{uuid.uuid4().hex[:12]}"  # known beforehand, as Ctrl-C may come during `create`
    try:
        container = client.containers.create(
            image,
            entrypoint=list(command),
            name=name,
            labels=[LABEL],
            mounts=list(mounts),
            user=user,
            userns_mode="host",  # or an engine that remaps users would give the files to another
            network_mode="none",
            auto_remove=True,
        )
        chunks = container.attach(stdout=True, stderr=True, stream=True)
        container.start()
        pending = b""
        for chunk in chunks:
            *lines, pending = (pending + chunk).split(b"\n")
            yield from (line.decode(errors="replace") for line in lines)
    finally:
        with contextlib.suppress(APIError):  # gone already, or on its way
            client.api.remove_container(name, force=True)
        with contextlib.suppress(APIError):
            client.api.wait(name, condition="removed")
