"""The cubic smoothing spline on arrays, for `smooth_spline` and for backfitting.

For ascending distinct points `u` in [0, 1]:

    spline = spline_smoother(u, knot_sequence(u[positions]))    # basis and penalty, once
    spline.set_weights(w)                                       # B'WB, once for each set of weights
    spline.search(kernel().Criterion.MATCH_DF, df=5)            # or set_spar, set_lambda; False if singular
    coefficients, fitted = spline.fit(y)                        # for any number of responses
    spline.leverages()
    evaluate_spline(knots, coefficients, new_u)

A search leaves the smoother at `spline.last_spar`, as R does; `spline.set_spar(spline.spar)` moves it to the best one.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import TYPE_CHECKING

import numpy as np

from rflex.numerics.kernels import load_kernel

if TYPE_CHECKING:
    from rflex.smoothers._spline import PenalisedSpline

# The number of knots grows geometrically between these numbers of distinct values.
_KNOT_COUNTS = ((50, 50), (200, 100), (800, 140), (3200, 200))


def kernel() -> ModuleType:
    return load_kernel("rflex.smoothers._spline")


def default_knot_count(n_distinct: int) -> int:
    """R's `.nknots.smspl`. Its rounding gives 49 knots for 50 values and 99 for 200."""
    if n_distinct < _KNOT_COUNTS[0][0]:
        return n_distinct
    for (start, low), (stop, high) in zip(_KNOT_COUNTS, _KNOT_COUNTS[1:]):
        if n_distinct < stop:
            return int(
                2 ** (math.log2(low) + (math.log2(high) - math.log2(low)) * (n_distinct - start) / (stop - start))
            )
    start, low = _KNOT_COUNTS[-1]
    return int(low + (n_distinct - start) ** 0.2)


def knot_sequence(knots: np.ndarray) -> np.ndarray:
    """The knots with each end repeated four times."""
    return np.concatenate([knots[:1]] * 3 + [knots] + [knots[-1:]] * 3)


def spline_smoother(u: np.ndarray, knots: np.ndarray, third: float = 0.333) -> "PenalisedSpline":
    """A `PenalisedSpline` at the points `u`, for a `knot_sequence`. `third` is what stands for 1/3 in the penalty."""
    spline = kernel().PenalisedSpline(len(u), len(knots) - 4)
    spline.set_points(u, knots, third)
    return spline


def is_accurate(spline: "PenalisedSpline", u: np.ndarray, w: np.ndarray, leverages: np.ndarray | None) -> bool:
    """Whether rounding has spared the smoother, which must leave a straight line as it is and have leverages up to 1.

    One x far from the others can make the penalty swamp the data, and yet leave a system that can be factored.
    """
    if leverages is not None and not (leverages.min() > -0.01 and leverages.max() < 1.01 and leverages.sum() > 1.98):
        return False
    line = 1 + u
    return bool((w * (np.square(spline.fit(line)[1] - line) - 0.01**2)).sum() < 0)


def search_beyond(
    spline: "PenalisedSpline", search: Callable[..., bool], high: float, least_df: float, u: np.ndarray, w: np.ndarray
) -> bool:
    """Carry on a `search` that ended at its upper limit `high`, too low for uneven x. Returns whether it moved.

    It goes in short stages, since rounding spoils the system somewhere beyond, and ends on the last sound one.
    """
    sound: dict[str, float] = {}
    while spline.spar > high - 0.01 and spline.df > 1.01 * least_df and high < 4:
        stage = {"low": high - 0.05, "high": (high := high + 0.25)}
        if not (search(**stage) and is_accurate(spline, u, w, spline.leverages())):
            search(**sound)
            break
        sound = stage
    return bool(sound)


def evaluate_spline(knots: np.ndarray, coefficients: np.ndarray, u: np.ndarray, derivative: int = 0) -> np.ndarray:
    """The spline or a derivative at any `u`. It is a straight line beyond the knots, and NaN at NaN."""
    arrays = (np.ascontiguousarray(values, dtype=np.float64) for values in (knots, coefficients, u))
    return kernel().evaluate_spline(*arrays, derivative)
