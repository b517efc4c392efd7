"""Results as text for people. Each module is imported when first used, so that commands start fast."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
