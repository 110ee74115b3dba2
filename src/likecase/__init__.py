"""Medical case retrieval: show it an image, get the most similar earlier cases."""

import lazy_loader

# The names are in __init__.pyi. Each is imported on first use, so that `--help` is quick.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
