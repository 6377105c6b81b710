"""R's flexible regression and classification methods, with R's numbers and R's text."""

import lazy_loader

from rflex import model as model
from rflex.storage.format1 import answer_for_moved_modules

__version__ = "0.2.0"

# What all models share is imported at once. __init__.pyi lists the exports, each of which is imported when asked for.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
answer_for_moved_modules()
