"""Thin plate regression splines (Wood 2003, JRSS B 65, 95): bs="tp", and bs="ts" with shrinkage."""

import functools
import math

import numpy as np

from rflex.additive.setup.bases.algebra import EPSILON, require_size
from rflex.additive.setup.bases.knots import listed_rows, most_knots, require_distinct, subsample
from rflex.additive.setup.bases.radial import monomial_powers, n_monomials, truncate, usable_knots
from rflex.additive.smooths._constraints import constrained
from rflex.additive.smooths._lanczos import MAX_DEGREE, leading_eigenpairs, polynomial_table
from rflex.additive.smooths.bands import bands_kernel
from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.distinct import distinct_values, sorted_distinct_rows
from rflex.additive.smooths.pieces import Pieces
from rflex.additive.smooths.radial import Kernel, Radial, monomials
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.columns.column import Column
from rflex.numerics.sums import column_means

_TOLERANCE = EPSILON**0.7


def construct_tp(spec: SmoothSpec, covariates: Covariates) -> Construction:
    values = numeric_values(spec, covariates)
    dim, n_rows = len(values), len(values[0])
    order = int(spec.order(0, 0))
    if 2 * order <= dim:
        order = (dim + 1) // 2 + 1
    null_dim = n_monomials(dim, order)
    k = spec.size(null_dim + (8, 27, 100)[min(dim, 3) - 1], null_dim + 1)
    is_swept = dim == 1 and 2 * order - 1 <= MAX_DEGREE
    # Whether a polynomial column's mean is exactly 0 decides the order of columns, so R's precision is kept.
    centres = [column_means(x[:, None])[0] if null_dim > 2 else np.add.reduce(x) / n_rows for x in values]
    shift, shifted = np.array(centres), [x - centre for x, centre in zip(values, centres)]
    knots, ranks = _knots(spec, shifted, shift, k)
    require_distinct(spec, knots.shape[1], k, null_dim + 1)
    require_size(spec.label, k)

    kernel = thin_plate_kernel(dim, order)
    powers = np.arange(order)[:, None] if dim == 1 else monomial_powers(dim, order)
    if is_swept and knots.shape[1] > k:
        vectors, reduced = leading_eigenpairs(k, _TOLERANCE, None, knots[0], 2 * order - 1, kernel.multiple)
    else:
        vectors, reduced = truncate(kernel, knots, k, _TOLERANCE)
    weights, at_knots, penalty = constrained(vectors, reduced, monomials(knots, powers), trailing=True)
    basis: Basis
    if is_swept:
        basis = Pieces(knots[0], polynomial_table(knots[0], weights * kernel.multiple, order), float(shift[0]))
    else:
        basis = Radial(kernel, knots, shift, weights, powers)
    # Where the knots are the data R fits with UDZ, which can differ from the sums of kernels in the seventh digit.
    rows = basis.evaluate([Column(x) for x in values]) if ranks is None else at_knots.take(ranks, axis=0)
    scaling = bands_kernel().standardise(rows, penalty)
    if scaling is None:
        raise ValueError(f"{spec.label}: a covariate is constant, or too large or small for its powers; rescale it")
    components = {"bs_dim": k, "Xu": knots.T, "shift": shift}
    if spec.order(1, 1) == 0:
        rank = k - null_dim
        means = rows[:, :rank].mean(axis=0)
        basis = basis.mapped(scaling[:, :rank], means)
        return Construction(basis, [penalty[:rank, :rank]], [rank], 0, False, components, rows[:, :rank] - means)
    made = Construction(basis.mapped(scaling), [penalty], [k - null_dim], null_dim, True, components, rows)
    if null_dim > 2:
        made.column_means = column_means(rows)
    return made


def construct_ts(spec: SmoothSpec, covariates: Covariates) -> Construction:
    made = construct_tp(spec, covariates)
    (penalty,), (rank,) = made.penalties, made.ranks
    unpenalised = np.arange(rank, len(penalty))
    penalty[unpenalised, unpenalised] = 0.1 * np.linalg.eigvalsh(penalty[:rank, :rank])[0]
    made.ranks, made.null_dim = [len(penalty)], 0
    return made


@functools.cache
def thin_plate_kernel(dim: int, order: int) -> Kernel:
    shared = math.pi ** (dim / 2) * math.factorial(order - 1)
    if dim % 2:
        return Kernel(0, 2 * order - dim, math.gamma(dim / 2 - order) / (4**order * shared))
    sign = (-1) ** (order + 1 + dim // 2)
    return Kernel(0, 2 * order - dim, sign / (2 ** (2 * order - 1) * shared * math.factorial(order - dim // 2)))


def _knots(
    spec: SmoothSpec, shifted: list[np.ndarray], shift: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """The sorted knots and, if they are all the data, which knot each row is."""
    given = usable_knots(spec, len(shifted[0]), k)
    if given is not None:
        points = given - shift[:, None]
    elif len(shifted) == 1:
        knots = distinct_values(shifted[0])
        if len(knots) <= most_knots(spec):
            return knots[None], bands_kernel().places(shifted[0], knots)
        return np.sort(knots[subsample(spec, len(knots))])[None], None
    else:
        points = np.array(shifted)
        first, ranks = sorted_distinct_rows(shifted)
        if len(first) <= most_knots(spec):
            return np.ascontiguousarray(points[:, first]), ranks
        listed = listed_rows(shifted)[0]
        points = points[:, listed[subsample(spec, len(listed))]]
    return np.ascontiguousarray(points[:, sorted_distinct_rows(list(points))[0]]), None
