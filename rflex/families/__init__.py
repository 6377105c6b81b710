"""The families that gam adds to those of glm."""

from collections.abc import Callable
from typing import Any

from rflex.families.beta import betar
from rflex.families.negative_binomial import nb, negbin
from rflex.families.scaled_t import scat
from rflex.families.tweedie import Tweedie, tw

__all__ = ["Tweedie", "betar", "nb", "negbin", "scat", "tw"]

FAMILIES: dict[str, Callable[..., Any]] = {make.__name__: make for make in (nb, negbin, tw, Tweedie, betar, scat)}
