"""The surface of a loess fit, its robustness rounds, and its degrees of freedom (Cleveland and Grosse, 1991)."""

import bisect
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.arguments import warn
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks
from rflex.smoothers.local_regression import InterpolatedSmoother, KdTree, LocalFits, LocalRegression

if TYPE_CHECKING:
    from rflex.smoothers.loess_model import Loess

_BLOCK_VALUES = 2**20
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


def local_terms(pars: Mapping[str, Any], least_degree: int = 0) -> int:
    """The number of coefficients of a local polynomial."""
    degree = max(pars["degree"], least_degree)
    return math.comb(len(pars["parametric"]) + degree, degree) - sum(pars["drop_square"])


def scaled_points(fit: "Loess", points: np.ndarray) -> np.ndarray:
    """Predictors as the local regression sees them: normalised, with the parametric ones last."""
    scaled = np.divide(points, fit.divisor[:, None], order="C")
    return scaled[_variable_order(fit)] if any(fit.pars["parametric"]) else scaled


def _variable_order(fit: "Loess") -> list[int]:
    return sorted(range(len(fit.xnames)), key=fit.pars["parametric"].__getitem__)


def _local_regression(fit: "Loess") -> LocalRegression:
    pars = fit.pars
    q = int(min(fit.n, fit.n * pars["span"] + 1e-5))
    if q < 1:
        raise ValueError(f"span = {pars['span']:g} leaves no neighbours among {fit.n} rows; make it larger")
    no_square = tuple(position for position, j in enumerate(_variable_order(fit)) if pars["drop_square"][j])
    return LocalRegression(
        scaled_points(fit, fit.points), q, pars["span"], pars["degree"], sum(pars["parametric"]), no_square
    )


def _report_trouble(local: LocalRegression) -> None:
    if local.empty:
        raise ValueError(
            f"with span = {local.span:g}, a neighbourhood of {local.q} rows has no width or no weight; "
            "make span larger than the share of rows that are tied"
        )
    if local.singular:
        warn(
            f"pseudoinverse used: with span = {local.span:g}, some neighbourhoods have too few distinct values for "
            f"degree {local.degree}; a larger span or a lower degree avoids this"
        )


def fit_surface(fit: "Loess", statistics: str) -> None:
    """Give a model, which has its data and `pars`, its surface and statistics."""
    pars, y, w, n = fit.pars, fit.response, fit.weights, fit.n
    if statistics == "exact":
        require_memory(24 * n * n, f"statistics='exact' on {n:,} rows")
    local = _local_regression(fit)
    fit.kd = None
    if pars["surface"] == "interpolate":
        leaf_size = int(min(n, n * (pars["span"] * pars["cell"])))
        fit.kd = KdTree.grow(local.x, leaf_size, max(200, n), n_parametric=local.n_parametric)
        if fit.kd.limited:
            warn("the k-d tree reached its size limit; use a larger span or cell, or surface='direct'")
    needs_trace = statistics == "approximate" and (fit.kd is None or pars["trace_hat"] == "exact")
    fit.smooth, fit.vertex_values, trace = _smooth(local, fit.kd, w, y, needs_trace)
    _report_trouble(local)
    _set_statistics(fit, local, statistics, trace)

    fit.robust, errors = np.ones(n), y - fit.smooth
    if pars["iterations"] > 1:
        local.singular, was_singular = False, local.singular
        bisquare_weights = load_kernel("rflex.smoothers._nearby").bisquare_weights
        for _ in range(pars["iterations"] - 1):
            fit.robust = bisquare_weights(errors)
            fit.smooth, fit.vertex_values, _ = _smooth(local, fit.kd, w * fit.robust, y)
            errors = y - fit.smooth
        local.singular &= not was_singular
        _report_trouble(local)
        pseudo_values = fit.smooth + _pseudo_residuals(errors, w, fit.robust)
        errors = pseudo_values - _smooth(local, fit.kd, w, pseudo_values)[0]
    fit.s = math.sqrt(float((w * errors) @ errors) / fit.one_delta) if fit.one_delta > 0 else math.nan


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


def _set_statistics(fit: "Loess", local: LocalRegression, statistics: str, trace: float) -> None:
    n, d, n_terms = fit.n, len(fit.xnames), local_terms(fit.pars, 1)
    deltas = [math.nan, math.nan]
    if statistics == "exact":
        if fit.kd is None:
            rows = local.map_fits(lambda fits: fits.dense(n)[:, 0], fit.weights, local.x.T.copy(), slopes=False)
            matrix = np.concatenate(rows)
        else:
            matrix = fit.kd.blend(local.x, InterpolatedSmoother(local, fit.kd, fit.weights).dense())
        trace = float(matrix.trace())
        matrix.flat[:: n + 1] -= 1
        squared = matrix @ matrix.T
        deltas = [float(squared.trace()), float(np.vdot(squared, squared))]
    elif statistics == "approximate":
        if fit.kd is not None and fit.pars["trace_hat"] == "approximate":
            # Below a span that depends on the number of predictors, the trace grows as 1 / span.
            span, threshold = fit.pars["span"], 1.05 + d * (0.13 - 0.08125 * d)
            trace = n_terms * (1 + max(0, (threshold - span) / span))
        # A polynomial with dropped squares lies between the linear and the quadratic one.
        share = (n_terms - (d + 1)) / math.comb(d + 1, 2)
        linear, quadratic = (_approximate_deltas(trace, n, n_terms, by_d[d - 1]) for by_d in _DELTA_CONSTANTS)
        deltas = [(1 - share) * a + share * b for a, b in zip(linear, quadratic)]
    fit.trace_hat, (fit.one_delta, fit.two_delta) = trace, deltas
    fit.enp = fit.one_delta + 2 * trace - n


def _approximate_deltas(trace: float, n: int, n_terms: int, constants: Any) -> list[float]:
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


def surface_at(fit: "Loess", x: np.ndarray, with_variances: bool) -> tuple[np.ndarray, np.ndarray | None]:
    """The surface at scaled points, and if wanted its variances for errors of variance 1 / weight."""
    if not x.shape[1]:
        return np.empty(0), np.empty(0)
    if fit.kd is not None:
        return fit.kd.blend(x, fit.vertex_values), _blended_variances(fit, fit.kd, x) if with_variances else None
    local, inverse_weights = _local_regression(fit), _inverse(fit.weights)
    if fit.response.shape != fit.weights.shape:
        raise ValueError("the response and the weights of this fit have been altered")

    def task(fits: LocalFits) -> np.ndarray:
        squared = [fits._replace(rows=fits.rows**2).apply(inverse_weights)] if with_variances else []
        return np.hstack([fits.apply(fit.response), *squared])

    columns = np.concatenate(local.map_fits(task, fit.weights * fit.robust, x.T.copy(), slopes=False))
    _report_trouble(local)
    return columns[:, 0], columns[:, 1] if with_variances else None


def _inverse(weights: np.ndarray) -> np.ndarray:
    return 1 / np.where(weights > 0, weights, np.inf)


def _blended_variances(fit: "Loess", tree: KdTree, x: np.ndarray) -> np.ndarray:
    """The blend of any square root of the vertices' covariance has the variances as its rows' sums of squares."""
    maps = InterpolatedSmoother(_local_regression(fit), tree, fit.weights).dense()
    root: Any = maps.reshape(-1, fit.n)
    root *= np.sqrt(_inverse(fit.weights))
    if len(root) < min(fit.n, x.shape[1]):
        root = np.transpose(np.linalg.qr(root.T, mode="r"))
    root = np.ascontiguousarray(root).reshape(*maps.shape[:2], -1)
    blocks = (tree.blend(x[:, at].copy(), root) for at in row_blocks(x.shape[1], 1 + _BLOCK_VALUES // root.shape[2]))
    return np.concatenate([np.einsum("ij,ij->i", block, block) for block in blocks])
