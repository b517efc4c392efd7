"""Cross-compile inference runtimes into ARM wheels and libraries, proved under QEMU."""

from wheelforge.api import (
    BuildError,
    BuildResult,
    Plan,
    RecipeInfo,
    build,
    build_image,
    cache_info,
    cache_prune,
    inspect,
    list_recipes,
    plan,
)
from wheelforge.cache import CacheUsage
from wheelforge.deliver import Artifact
from wheelforge.errors import StepError, UsageError, WheelforgeError
from wheelforge.execute import Event
from wheelforge.inspection import Inspection
from wheelforge.settings import Settings, load_settings
from wheelforge.sharing.transfer import CacheTransfer, cache_export, cache_import

__version__ = "0.1.0"
__all__ = [
    "Artifact",
    "BuildError",
    "BuildResult",
    "CacheTransfer",
    "CacheUsage",
    "Event",
    "Inspection",
    "Plan",
    "RecipeInfo",
    "Settings",
    "StepError",
    "UsageError",
    "WheelforgeError",
    "build",
    "build_image",
    "cache_export",
    "cache_import",
    "cache_info",
    "cache_prune",
    "inspect",
    "list_recipes",
    "load_settings",
    "plan",
]
