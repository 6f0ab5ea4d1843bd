"""Is this regression model wrong? Goodness-of-fit tests for models stated as R formulas."""

import lazy_loader

__version__ = "0.5.0"
# The public names are in __init__.pyi. Each loads what it needs on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
