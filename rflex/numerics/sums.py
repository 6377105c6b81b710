"""R's sums, means, variances and quantiles, to the last bit. NaN propagates unless `na_rm` is set."""

import math
from collections.abc import Callable

import numpy as np

from rflex.hints import Values
from rflex.numerics.aligned import aligned_doubles
from rflex.numerics.kernels import load_kernel

_sums = load_kernel("rflex.numerics._sums")
_SHRINKING = 600  # binary places


def _vector(x: Values, na_rm: bool = False) -> np.ndarray:
    values = aligned_doubles(x)
    values = values if values.ndim == 1 else values.ravel(order="F")
    return values[~np.isnan(values)] if na_rm else values


def _in_range(statistic: Callable[[np.ndarray], float], x: np.ndarray, degree: int = 1) -> float:
    """R's extended numbers do not overflow on the way to a result, and the kernel's may."""
    if math.isfinite(result := statistic(x)):
        return result
    with np.errstate(over="ignore", under="ignore"):
        return float(np.ldexp(statistic(np.ldexp(x, -_SHRINKING)), degree * _SHRINKING))


def r_sum(x: Values, na_rm: bool = False) -> float:
    return _in_range(_sums.total, _vector(x, na_rm))


def r_cumsum(x: Values) -> np.ndarray:
    return _sums.running_total(_vector(x))


def run_sums(x: Values, starts: np.ndarray) -> np.ndarray:
    """R's `sum` of each run of values, from one of the rising `starts` to the next."""
    return _sums.run_totals(_vector(x), starts.astype(np.intp, copy=False))


def r_mean(x: Values, na_rm: bool = False) -> float:
    """R's `mean`, which corrects the quotient in a second pass. `column_means` does not."""
    return _in_range(_sums.mean, _vector(x, na_rm))


def r_var(x: Values, na_rm: bool = False) -> float:
    return _in_range(_sums.variance, _vector(x, na_rm), degree=2)


def r_sd(x: Values, na_rm: bool = False) -> float:
    return math.sqrt(r_var(x, na_rm))


def column_sums(x: Values, na_rm: bool = False) -> np.ndarray:
    """R's `colSums`; of the transpose, `rowSums`."""
    return _sums.column_totals(aligned_doubles(x), False, na_rm)


def column_means(x: Values, na_rm: bool = False) -> np.ndarray:
    """R's `colMeans`; of the transpose, `rowMeans`."""
    return _sums.column_totals(aligned_doubles(x), True, na_rm)


def column_spreads(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The divisors of R's `scale`: root mean squares about the centres, without the missing values."""
    return _sums.column_spreads(x, centres)


def quantiles(x: Values, probs: Values = (0.0, 0.25, 0.5, 0.75, 1.0), *, is_sorted: bool = False) -> np.ndarray:
    """R's `quantile` of type 7, without the missing values."""
    values = _vector(x) if is_sorted else np.sort(_vector(x))
    return _sums.sorted_quantiles(values[: values.searchsorted(np.nan)], _vector(probs))


def r_median(x: Values, na_rm: bool = False) -> float:
    values = np.sort(_vector(x, na_rm))
    if not len(values) or math.isnan(values[-1]):
        return math.nan
    return r_mean(values[(len(values) - 1) // 2 : len(values) // 2 + 1])
