"""Neural networks with one hidden layer, and multinomial regression: R's package nnet."""

from rflex.neural.classes import class_ind, which_is_max
from rflex.neural.fit import nnet, nnetHess
from rflex.neural.multinom_fit import multinom

__all__ = ["class_ind", "multinom", "nnet", "nnetHess", "which_is_max"]
