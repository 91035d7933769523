"""Find out why a model is not good enough, what will fix it, and what not to bother with."""

import lazy_loader

__version__ = "0.2.0"

# The public names stand in __init__.pyi. Each loads on first use, so that `fitdoctor --help` is instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
