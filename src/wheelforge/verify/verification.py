"""Steps whose result is a verdict. No verdict outlives the code and the libraries that gave it."""

import functools
import importlib.metadata
import sys
from pathlib import Path

from wheelforge._util.files import hashes_under
from wheelforge.engine import host, keys
from wheelforge.engine.step import Job, Step
from wheelforge.inputs import catalog

_PACKAGE = Path(__file__).parents[1]
_UNUSED = ("cli", "release", "data")  # the import contract keeps the first two out of every step
# The distributions that these steps import. A test holds the list to their imports.
LIBRARIES: tuple[str, ...] = (
    "auditwheel",
    "installer",
    "numpy",
    "packaging",
    "pydantic",
    "pyelftools",
    "wheel",
)
LIBRARIES += ("backports.tarfile", "py-rattler", "python-debian")  # through the unpacker


class Verification(Step):
    def instructions(self, job: Job) -> str:
        return _judges()


@functools.cache
def _judges() -> str:
    code = [hashes_under(path) for path in sorted(_PACKAGE.iterdir()) if path.name not in _UNUSED]
    installed = [[each.version for each in importlib.metadata.distributions(name=name)] for name in LIBRARIES]
    in_docker = [pin.sha256 for pin in catalog.tree(f"engine-{host.architecture()}").pins]
    return keys.digest([[each for each in code if each], sys.version, installed, in_docker])
