"""R's flexible regression and classification methods, with R's numbers and R's text."""

from . import (
    additive,
    backfitting,
    base,
    datasets,
    design,
    effects,
    families,
    generics,
    linear,
    mars,
    neural,
    pursuit,
    rfiles,
    saving,
    selection,
    series,
    smoothers,
)
from .additive import *
from .additive import mixed
from .additive.mixed import *
from .backfitting import *
from .base import *
from .datasets import *
from .design import *
from .effects import *
from .families import *
from .generics import *
from .linear import *
from .mars import *
from .neural import *
from .pursuit import *
from .rfiles import *
from .saving import *
from .selection import *
from .series import *
from .smoothers import *
from .trees import boosting, cart, classic, forest
from .trees.boosting import *
from .trees.cart import *
from .trees.classic import *
from .trees.forest import *

__version__ = "0.2.0"

__all__: list[str] = []
__all__ += additive.__all__
__all__ += backfitting.__all__
__all__ += base.__all__
__all__ += boosting.__all__
__all__ += cart.__all__
__all__ += classic.__all__
__all__ += datasets.__all__
__all__ += design.__all__
__all__ += effects.__all__
__all__ += families.__all__
__all__ += forest.__all__
__all__ += generics.__all__
__all__ += linear.__all__
__all__ += mars.__all__
__all__ += mixed.__all__
__all__ += neural.__all__
__all__ += pursuit.__all__
__all__ += rfiles.__all__
__all__ += saving.__all__
__all__ += selection.__all__
__all__ += series.__all__
__all__ += smoothers.__all__
