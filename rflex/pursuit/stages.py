"""The forward and backward stages of projection pursuit, on arrays.

The fit is chaotic, so sums here run from left to right and products keep R's order, as in the kernel.
"""

import math
from types import ModuleType
from typing import Any

import numpy as np

from rflex.numerics.kernels import load_kernel
from rflex.pursuit.state import Ridges, sum_of_terms

_LEAST_DIFFERENCE = 1 / float(np.float32(1e20))
_LARGEST_WW = 1e6  # the error of a trial direction grows with ww, and one of 1e20 counts as a failure


def _total(values: np.ndarray) -> np.ndarray:
    return np.add.accumulate(values, axis=-1)[..., -1]


def pursue(
    x: np.ndarray,
    y: np.ndarray,
    w: np.ndarray,
    ww: np.ndarray,
    nterms: int,
    max_terms: int,
    optlevel: int,
    smoother: object,
) -> Ridges:
    """Fit the responses `y`, one in each row. Fewer than `nterms` come back if further terms gain nothing."""
    unit = 2.0 ** math.frexp(math.sqrt(ww.max()))[1] if ww.max() > _LARGEST_WW else 1.0
    ww = ww / unit / unit
    (n, p), total_weight = x.shape, float(_total(w))
    means = _total(w * y) / total_weight
    centred = np.subtract(y, means[:, None], order="C")
    scale = math.sqrt(_total(ww * _total(w * (centred * centred)) / total_weight))
    errors = np.zeros(max_terms)
    if scale == 0 or p == 0:
        errors[0] = scale > 0
        directions, coefficients, values = (np.zeros((0, size)) for size in (p, len(y), n))
        return Ridges(
            means, scale * unit, directions, coefficients, values, values, np.zeros(max_terms), errors, errors[0]
        )

    kernel = load_kernel("rflex.pursuit._terms")
    first_varying = next((j for j in range(p) if (x[:, j] != x[0, j]).any()), None)
    if first_varying is None:
        raise ValueError("no predictor varies, so there is no direction to project on")
    # Conjugate gradients form fourth powers of the predictors.
    if not 1e-60 < (largest := max(x.max(), -x.min())) < 1e60:
        raise ValueError(
            f"the predictors have values near {largest:.0e}, whose powers cannot be computed; rescale them"
        )
    fitter = kernel.TermFitter(x, centred * (1 / scale), w, ww, total_weight, max_terms, smoother, first_varying)
    count, error = _forward_stage(kernel, fitter, ww, max_terms, optlevel)
    while optlevel:
        errors[count - 1] = error = fitter.backfit(count, min(optlevel, kernel.Search.FULL), error)
        if count <= nterms:
            break
        fitter.residuals[:] = centred / scale - sum_of_terms(fitter.coefficients[:count], fitter.values)
        fitter.drop_term(_least_important(fitter.coefficients[:count], ww), count - 1)
        error = float(_total((w * ww[:, None] * (fitter.residuals * fitter.residuals)).ravel("F"))) / total_weight
        count -= 1
    directions, coefficients, projections, values = (
        part[:count].copy() for part in (fitter.directions, fitter.coefficients, fitter.projections, fitter.values)
    )
    return Ridges(means, scale * unit, directions, coefficients / unit, projections, values, fitter.edf, errors, error)


def _forward_stage(kernel: ModuleType, fitter: Any, ww: np.ndarray, max_terms: int, optlevel: int) -> tuple[int, float]:
    error = math.inf
    for count in range(1, max_terms + 1):
        fitter.coefficients[count - 1] = _starting_coefficients(fitter.coefficients[: count - 1], ww)
        earlier, error = error, fitter.add_term(count - 1)
        if error == math.inf:
            if count > 1:
                return count - 1, earlier
            raise ValueError(
                "the spline failed on a projection of the predictors, which happens when there are very few "
                "rows or many are tied at one end, as with factors alone; use sm_method='supsmu'"
            )
        if optlevel and 1 < count < max_terms:
            fitter.backfit(count, kernel.Search.SMOOTH_ONLY, error)
        if count > 1 and kernel.is_converged(earlier, error):
            break
    return count, error


def _starting_coefficients(earlier: np.ndarray, ww: np.ndarray) -> np.ndarray:
    """A new term starts on the responses that the earlier ones have neglected."""
    q = len(ww)
    if q > 1 and len(earlier):
        used = _total(np.abs(earlier).T)
        start = ww * (_total(used) - used)
        for b in earlier[1 - q :]:
            if size := _total(ww * (b * b)):
                start = start - b * (_total(ww * start * b) / math.sqrt(size))
        if (np.abs(np.diff(start)) > _LEAST_DIFFERENCE).any():
            return start
    return np.arange(1, q + 1)


def _least_important(coefficients: np.ndarray, ww: np.ndarray) -> int:
    from rflex.pursuit._projections import singleton_order

    return int(singleton_order(-_total(ww * np.abs(coefficients)))[-1])
