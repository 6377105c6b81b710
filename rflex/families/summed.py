"""A family's `aic` of rows that come in blocks."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import numpy as np

from rflex.families.family import Family, Response

Sums: TypeAlias = tuple[float, int]
RowTask: TypeAlias = Callable[[Response, np.ndarray], Sums]  # of a block's response and means


def summed_aic(family: Family, deviance: float, total: Callable[[RowTask], Sums]) -> float:
    """`total` adds up a task over all blocks, whose rows have positive weights.

    Each block takes the share of the deviance that gives it the scale of all, and that scale is counted once.
    """
    divisor, n_with_trials = total(partial(_sizes, family))
    value, n_blocks = total(partial(_block_aic, family, deviance / divisor, n_with_trials > 0))
    return value - 2 * (n_blocks - 1) * family.likelihood_has_scale


def _sizes(family: Family, response: Response, mu: np.ndarray) -> Sums:
    return family.scale_divisor(response.weights), int(response.trials.max() > 1)


def _block_aic(family: Family, scale: float, has_trials: bool, response: Response, mu: np.ndarray) -> Sums:
    y, weights, trials, _ = response
    # A binomial takes the weights for the totals unless some total is above 1, which may be in another block.
    trials = np.nextafter(trials, np.inf) if has_trials else trials
    return family.aic(y, trials, mu, weights, scale * family.scale_divisor(weights)), 1
