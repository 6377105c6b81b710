"""Fits a loess surface, with its robustness rounds and degrees of freedom (Cleveland and Grosse, 1991)."""

import bisect
import math
from collections.abc import Sequence

import numpy as np

from rflex.arguments import warn
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.smoothers.local_regression import InterpolatedSmoother, KdTree, LocalFits, LocalRegression
from rflex.smoothers.loess_predict import local_regression, report_trouble
from rflex.smoothers.loess_state import LoessPoints, LoessSettings, LoessStatistics, LoessSurface

# The fitted constants of the approximate deltas: by degree, then by number of predictors, A, B and C for each delta.
_DELTA_CONSTANTS = (
    (
        ((0.2971620, 0.3802660, 0.5886043), (0.2848308, 0.2254512, 0.2914126)),
        ((0.4263766, 0.3346498, 0.6271053), (0.5393624, 0.2517230, 0.3898970)),
        ((0.5241198, 0.3484836, 0.6687687), (0.7603231, 0.2969113, 0.4740130)),
        ((0.6338795, 0.4076457, 0.7207693), (0.9664956, 0.3629838, 0.5348889)),
    ),
    (
        ((0.1611761, 0.3091323, 0.4401023), (0.2075670, 0.2822574, 0.2369957)),
        ((0.2939609, 0.3580278, 0.5555741), (0.3911566, 0.2981154, 0.3623232)),
        ((0.3972390, 0.4171278, 0.6293196), (0.5508869, 0.3501989, 0.4371032)),
        ((0.4675173, 0.4699070, 0.6674802), (0.7002667, 0.4291632, 0.4930370)),
    ),
)
# Their correction is the cubic Hermite curve through these points, values and slopes.
_CORRECTION = (
    (-0.005, 0.1204, 0.2017, 0.2815, 0.3705, 0.4536, 0.5591, 0.7132, 0.8751, 1.005),
    (-0.090572, 0.095807, 0.026152, -0.031926, -0.053718, -0.064170, -0.058387, -0.020636, 0.040172, -0.010856),
    (4.4844, -0.7978, -0.7286, -0.4457, -0.3495, 0.032813, 0.1611, 0.3350, -0.041032, -0.7736),
)


def fit_surface(
    settings: LoessSettings, divisors: np.ndarray, x: np.ndarray, y: np.ndarray, w: np.ndarray, statistics: str
) -> tuple[LoessSurface, LoessStatistics, np.ndarray]:
    """The surface, its statistics and the fitted values."""
    n = len(y)
    if statistics == "exact":
        require_memory(24 * n * n, f"statistics='exact' on {n:,} rows")
    local, tree = local_regression(settings, divisors, x), None
    if settings.surface == "interpolate":
        leaf_size = int(min(n, n * (settings.span * settings.cell)))
        tree = KdTree.grow(local.x, leaf_size, max(200, n), n_parametric=local.n_parametric)
        if tree.limited:
            warn("the k-d tree reached its size limit; use a larger span or cell, or surface='direct'")
    needs_trace = statistics == "approximate" and (tree is None or settings.trace_hat == "exact")
    fitted, vertex_values, trace = _smooth(local, tree, w, y, needs_trace)
    report_trouble(local)
    one_delta = two_delta = math.nan
    if statistics == "exact":
        trace, one_delta, two_delta = _exact_traces(local, tree, w)
    elif statistics == "approximate":
        trace, one_delta, two_delta = _approximate_traces(settings, n, trace if needs_trace else None)

    robustness, errors = np.ones(n), y - fitted
    if settings.iterations > 1:
        local.singular, was_singular = False, local.singular
        bisquare_weights = load_kernel("rflex.smoothers._nearby").bisquare_weights
        for _ in range(settings.iterations - 1):
            robustness = bisquare_weights(errors)
            fitted, vertex_values, _ = _smooth(local, tree, w * robustness, y)
            errors = y - fitted
        local.singular &= not was_singular
        report_trouble(local)
        pseudo_values = fitted + _pseudo_residuals(errors, w, robustness)
        errors = pseudo_values - _smooth(local, tree, w, pseudo_values)[0]
    scale = math.sqrt((w * errors * errors).sum() / one_delta) if one_delta > 0 else math.nan
    surface = LoessSurface(settings, LoessPoints(x, y, w, robustness), divisors, tree, vertex_values)
    return surface, LoessStatistics(trace, one_delta, two_delta, one_delta + 2 * trace - n, scale), fitted


def _smooth(
    local: LocalRegression, tree: KdTree | None, w: np.ndarray, y: np.ndarray, with_trace: bool = False
) -> tuple[np.ndarray, np.ndarray | None, float]:
    """The fitted values, those at the vertices, and the trace if it is wanted."""
    if tree is None:

        def task(fits: LocalFits) -> tuple[np.ndarray, float]:
            own = np.arange(fits.first, fits.first + len(fits.rows), dtype=np.intc)[:, None]
            return fits.apply(y)[:, 0], fits.rows[:, 0][fits.neighbours == own].sum() if with_trace else math.nan

        values, traces = zip(*local.map_fits(task, w, local.x.T.copy(), slopes=False))
        return np.concatenate(values), None, float(sum(traces))
    smoother, trace = InterpolatedSmoother(local, tree, w), math.nan
    if with_trace:
        at_vertices, leverages = smoother.at_vertices_with_leverages(y)
        trace = float(leverages.sum())
    else:
        at_vertices = smoother.at_vertices(y)
    return tree.blend(local.x, at_vertices), at_vertices, trace


def _pseudo_residuals(errors: np.ndarray, w: np.ndarray, robust: np.ndarray) -> np.ndarray:
    """Residuals scaled so that least squares on them has the variance of the robust fit."""
    scale = 6 * float(np.median(np.sqrt(w) * np.abs(errors)))
    slopes = np.sqrt(robust) * (1 - 5 * w * (errors / scale) ** 2 if scale else 1)
    return len(w) / slopes.sum() * robust * errors


def _exact_traces(local: LocalRegression, tree: KdTree | None, w: np.ndarray) -> tuple[float, float, float]:
    """The trace of the smoother, and the two deltas."""
    n = len(w)
    if tree is None:
        matrix = np.concatenate(local.map_fits(lambda fits: fits.dense(n)[:, 0], w, local.x.T.copy(), slopes=False))
    else:
        matrix = tree.blend(local.x, InterpolatedSmoother(local, tree, w).dense())
    trace = float(matrix.trace())
    matrix.flat[:: n + 1] -= 1
    squared = matrix @ matrix.T
    return trace, float(squared.trace()), float(np.vdot(squared, squared))


def _approximate_traces(settings: LoessSettings, n: int, trace: float | None) -> tuple[float, float, float]:
    """The deltas from the `trace`, which is itself approximated if it is not given."""
    d, n_terms = len(settings.parametric), settings.n_local_terms(1)
    if trace is None:
        # Below a span that depends on the number of predictors, the trace grows as 1 / span.
        threshold = 1.05 + d * (0.13 - 0.08125 * d)
        trace = n_terms * (1 + max(0, (threshold - settings.span) / settings.span))
    # A polynomial with dropped squares lies between the linear and the quadratic one.
    share = (n_terms - (d + 1)) / math.comb(d + 1, 2)
    linear, quadratic = (_approximate_deltas(trace, n, n_terms, by_d[d - 1]) for by_d in _DELTA_CONSTANTS)
    one_delta, two_delta = ((1 - share) * a + share * b for a, b in zip(linear, quadratic))
    return trace, one_delta, two_delta


def _approximate_deltas(trace: float, n: int, n_terms: int, constants: Sequence[Sequence[float]]) -> list[float]:
    if n == n_terms or not trace > 0:
        return [math.nan, math.nan]
    least = math.sqrt(n_terms / n)
    z = min(1.0, max(0.0, (math.sqrt(n_terms / trace) - least) / (1 - least)))
    points, values, slopes = _CORRECTION
    j = bisect.bisect(points, z) - 1
    width = points[j + 1] - points[j]
    h = (z - points[j]) / width
    correction = (1 - h) ** 2 * ((1 + 2 * h) * values[j] + h * width * slopes[j])
    correction += h**2 * ((3 - 2 * h) * values[j + 1] + (h - 1) * width * slopes[j + 1])
    return [n - trace * math.exp(a * z**b * (1 - z) ** c * math.exp(correction)) for a, b, c in constants]
