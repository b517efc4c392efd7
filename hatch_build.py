"""Give wheelforge the dependencies that the Python which installs it can have without a compiler."""

import platform
import sys
from typing import Any

from hatchling.metadata.plugin.interface import MetadataHookInterface

_NOT_ON_32_BIT_ARM = "'armv' not in platform_machine"


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict[str, Any]) -> None:
        wanted = self.config["dependencies"]
        # A 32-bit Pi 4 runs a 64-bit kernel, and no marker can tell it from a 64-bit system.
        if platform.machine() == "aarch64" and sys.maxsize < 2**32:
            wanted = [each for each in wanted if _NOT_ON_32_BIT_ARM not in each]
        metadata["dependencies"] = wanted
