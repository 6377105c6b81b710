"""The parts of a normal quantile plot. With `half`, the sizes of values are compared with the half-normal."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.graphics.colors import ArtistOptions, color

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def _normal_quantiles(probabilities: np.ndarray, half: bool) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri((1 + probabilities) / 2 if half else probabilities)


def normal_scores(values: np.ndarray, half: bool = False) -> np.ndarray:
    """The x of R's `qqnorm`: the normal quantile of each value's rank, and NaN for a missing value."""
    n = int(np.isfinite(values).sum())
    shift = 3 / 8 if n <= 10 else 1 / 2
    scores = np.full(len(values), np.nan)
    scores[np.argsort(values)[:n]] = _normal_quantiles((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift), half)
    return scores


def quartile_line(ax: Axes, values: np.ndarray, half: bool = False, **options: Any) -> None:
    """R's `qqline`, dotted and grey. `options` are matplotlib's, and win."""
    quartiles = np.array([0.25, 0.75])
    look: ArtistOptions = {"color": color("gray50"), "linestyle": ":", "linewidth": 1}
    ax.axline(*zip(_normal_quantiles(quartiles, half), np.nanquantile(values, quartiles)), **look | options)
