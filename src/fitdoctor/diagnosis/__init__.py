"""Diagnosis. Its modules are internal: import their names from `fitdoctor`."""

import lazy_loader

# What other features may use stands in __init__.pyi. It loads on first use, so that `fitdoctor --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
