"""From a gene-expression matrix of any size to a validated signature."""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that a command imports only what it needs.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
