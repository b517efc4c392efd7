"""Cross-compile inference runtimes into ARM wheels and libraries, proved under QEMU."""

import lazy_loader

__version__ = "0.1.0"
# The public names are those in __init__.pyi. Each is imported when first used, so that commands start fast.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
