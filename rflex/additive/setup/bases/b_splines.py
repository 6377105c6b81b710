"""B-splines with difference penalties (Eilers and Marx 1996), "ps" and "cp", or with derivative penalties, "bs"."""

import math

import numpy as np

from rflex.additive.setup.bases.algebra import require_size, summarise
from rflex.additive.setup.bases.knots import given_knots
from rflex.additive.smooths.bands import WIDTH
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.distinct import distinct_values
from rflex.additive.smooths.pieces import LocalPieces, first_functions, with_tangents
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.arguments import as_count, warn


def construct_ps(spec: SmoothSpec, covariates: Covariates) -> Construction:
    (x,) = numeric_values(spec, covariates, most=1)
    degree, order = _degree_and_order(spec)
    k = _size(spec, max(10, degree), degree, order)
    knots = _open_knots(spec, x, k, degree)
    differences = np.diff(np.eye(k), order, axis=0)
    made = Construction(open_basis(knots, degree), [differences.T @ differences], [k - order], order)
    return _finished(made, spec, covariates, knots)


def construct_cp(spec: SmoothSpec, covariates: Covariates) -> Construction:
    (x,) = numeric_values(spec, covariates, most=1)
    degree, order = _degree_and_order(spec)
    k = _size(spec, max(10, degree - 1), degree - 1, order)
    given = given_knots(spec)
    if given is None or given.size == 2:
        knots = np.linspace(*_covered_range(spec, x, given), k + 1)
    else:
        knots = _whole_knots(spec, given[0], k + 1)
        _covered_range(spec, x, given)
    basis = cyclic_basis(knots, degree)
    differences = np.eye(k)
    for _ in range(order):
        differences = np.roll(differences, 1, axis=0) - differences
    return _finished(Construction(basis, [differences.T @ differences], [k - 1], 1), spec, covariates, knots)


def construct_bs(spec: SmoothSpec, covariates: Covariates) -> Construction:
    (x,) = numeric_values(spec, covariates, most=1)
    degree = as_count(spec.order(0, spec.order(1, 2) + 1), f"{spec.label}: m")
    orders = [spec.order(position, max(degree - 1, 0)) for position in range(1, max(len(spec.m), 2))]
    derivatives = [as_count(order, f"{spec.label}: the order of a penalty", maximum=degree) for order in orders]
    k = _size(spec, max(10, degree), degree, 0)
    given = given_knots(spec)
    if given is not None and given.size == 4 and k + degree + 1 != 4:
        outer_low, low, high, outer_high = np.sort(given[0])
        _covered_range(spec, x, given)
        beyond = (outer_high - outer_low) / (k - degree) * np.arange(degree + 1)
        knots = np.concatenate([outer_low - beyond[::-1], np.linspace(low, high, k - degree - 1), outer_high + beyond])
    else:
        knots = _open_knots(spec, x, k, degree)
    basis = open_basis(knots, degree)
    penalties = [_derivative_penalty(basis, degree, order) for order in derivatives]
    made = Construction(basis, penalties, [k - order for order in derivatives], min(derivatives))
    return _finished(made, spec, covariates, knots)


def _degree_and_order(spec: SmoothSpec) -> tuple[int, int]:
    smoothness = as_count(spec.order(0, 2), f"{spec.label}: m", minimum=-1)
    order = spec.order(1, 2) if len(spec.m) > 1 else smoothness
    return smoothness + 1, as_count(order, f"{spec.label}: the order of the penalty in m")


def _size(spec: SmoothSpec, default: int, degree: int, order: int) -> int:
    k = spec.size(default, 1)
    if k <= max(degree, order):
        raise ValueError(f"{spec.label}: k = {k} is too small for this m; it must be at least {max(degree, order) + 1}")
    require_size(spec.label, k)
    return k


def _covered_range(spec: SmoothSpec, x: np.ndarray, knots: np.ndarray | None) -> tuple[float, float]:
    low, high = float(x.min()), float(x.max())
    if knots is None:
        if low == high:
            raise ValueError(f"{spec.label}: {spec.term[0]!r} has only one unique value, so it cannot be smoothed")
        return low, high
    if knots.min() > low or knots.max() < high:
        raise ValueError(f"{spec.label}: knot range does not include data, which run from {low:g} to {high:g}")
    return float(knots.min()), float(knots.max())


def _whole_knots(spec: SmoothSpec, given: np.ndarray, count: int) -> np.ndarray:
    if len(given) != count:
        raise ValueError(f"{spec.label}: there should be 2 or {count} supplied knots; got {len(given)}")
    return np.sort(given)


def _open_knots(spec: SmoothSpec, x: np.ndarray, k: int, degree: int) -> np.ndarray:
    given = given_knots(spec)
    if given is not None and given.size != 2:
        knots = _whole_knots(spec, given[0], k + degree + 1)
        _covered_range(spec, x, knots[degree : k + 1])
        return knots
    low, high = _covered_range(spec, x, given)
    low, high = low - (high - low) * 0.001, high + (high - low) * 0.001
    margin = (high - low) / (k - degree) * degree
    return np.linspace(low - margin, high + margin, k + degree + 1)


def open_basis(knots: np.ndarray, degree: int) -> LocalPieces:
    return _basis(knots, degree, np.eye(len(knots) - degree - 1), is_periodic=False)


def cyclic_basis(knots: np.ndarray, degree: int) -> LocalPieces:
    k, period = len(knots) - 1, knots[-1] - knots[0]
    extended = np.concatenate([knots[-1 - degree : -1] - period, knots, knots[1 : degree + 1] + period])
    return _basis(extended, degree, np.eye(k)[np.arange(k + degree) % k], is_periodic=True)


def _basis(knots: np.ndarray, degree: int, combinations: np.ndarray, is_periodic: bool) -> LocalPieces:
    """The recurrence of Cox and de Boor, run on the coefficients of each piece."""
    pieces = np.arange(degree, len(knots) - degree - 1)
    origins = knots[pieces, None]
    table = np.zeros((len(pieces), degree + 1, degree + 1))
    table[:, 0, 0] = 1
    for reached in range(1, degree + 1):
        high = knots[pieces[:, None] + np.arange(1, reached + 1)]
        low = knots[pieces[:, None] + np.arange(1 - reached, 1)]
        shares = table[:, :, :reached] / np.where(high > low, high - low, math.inf)[:, None]
        rising = shares * (origins - low)[:, None]
        rising[:, 1:] += shares[:, :-1]
        table[:, :, :reached] -= rising
        table[:, :, 1 : reached + 1] += rising
    breaks = knots[degree : len(knots) - degree].copy()
    whole = with_tangents(table, breaks[-1] - breaks[-2])
    if degree == 1:
        whole[-1, 1] = 0  # R takes the slope of a linear spline at its last knot to be 0
    constant = np.ones(len(combinations))
    if padding := -whole.shape[2] % WIDTH:
        whole = np.pad(whole, [(0, 0), (0, 0), (0, padding)])
        combinations, constant = np.pad(combinations, [(0, padding), (0, 0)]), np.pad(constant, (0, padding))
    return LocalPieces(breaks, whole, first_functions(len(pieces), 1), combinations, constant, is_periodic)


def _derivative_penalty(basis: LocalPieces, degree: int, order: int) -> np.ndarray:
    """The integrals of products of derivatives, piece by piece."""
    powers = np.arange(degree + 1 - order)
    factors = np.array([math.perm(power + order, order) for power in powers.tolist()])
    derivatives = basis.table[1:-1, order:, : degree + 1] * factors[:, None]
    exponents = powers[:, None] + powers + 1
    integrals = np.diff(basis.breaks)[:, None, None] ** exponents / exponents
    penalty = np.zeros((basis.size, basis.size))
    for first, block in enumerate(derivatives.transpose(0, 2, 1) @ integrals @ derivatives):
        penalty[first : first + degree + 1, first : first + degree + 1] += block
    return (penalty + penalty.T) / 2


def _finished(made: Construction, spec: SmoothSpec, covariates: Covariates, knots: np.ndarray) -> Construction:
    made.components = {"bs_dim": made.basis.size, "knots": knots}
    made.column_means, made.row_norm = summarise(made, covariates)
    if made.basis.size > len(distinct_values(covariates[0].values)):
        warn(f"{spec.label}: basis dimension is larger than number of unique covariates")
    elif any(knots is not None for knots in spec.knots) and not made.column_means.all():
        warn(f"{spec.label}: there is *no* information about some basis coefficients")
    return made
