"""Cubic splines parametrised by their values at the knots: bs="cr", "cs" with shrinkage, and the cyclic "cc".

Between two knots a spline depends only on its values and second derivatives at those two, which are the local
functions here (Wood 2017, Generalized Additive Models, section 5.3).
"""

import numpy as np

from rflex.additive.setup.bases.algebra import penalty_eigenpairs, require_size
from rflex.additive.setup.bases.knots import given_knots, require_distinct
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.distinct import distinct_values
from rflex.additive.smooths.pieces import LocalPieces, first_functions, with_tangents
from rflex.additive.smooths.spec import SmoothSpec, numeric_values


def construct_cr(spec: SmoothSpec, covariates: Covariates) -> Construction:
    return _construct(spec, covariates, is_periodic=False)


def construct_cc(spec: SmoothSpec, covariates: Covariates) -> Construction:
    return _construct(spec, covariates, is_periodic=True)


def construct_cs(spec: SmoothSpec, covariates: Covariates) -> Construction:
    made = construct_cr(spec, covariates)
    (penalty,), (rank,) = made.penalties, made.ranks
    values, vectors = penalty_eigenpairs(penalty, rank)
    null = vectors[:, rank:] * np.sqrt(values[rank - 1] * np.array([0.1, 0.01]))
    made.penalties, made.ranks, made.null_dim = [penalty + null @ null.T], [rank + 2], 0
    return made


def _construct(spec: SmoothSpec, covariates: Covariates, is_periodic: bool) -> Construction:
    knots = _knots(spec, numeric_values(spec, covariates, most=1)[0], is_periodic)
    require_size(spec.label, 2 * (len(knots) - is_periodic))
    basis, penalty = cubic_basis(knots, is_periodic)
    components = {"bs_dim": len(knots), "xp": knots}
    return Construction(basis, [penalty], [len(knots) - 2], 2 - is_periodic, components=components, regrids=False)


def cubic_basis(knots: np.ndarray, is_periodic: bool) -> tuple[LocalPieces, np.ndarray]:
    """The basis and its penalty."""
    k, gaps = len(knots), np.diff(knots)
    # Continuity of slopes: continuity @ (second derivatives) = differences @ (values).
    size = k - is_periodic
    values = np.eye(size)[np.arange(k) % size]
    slopes = (values[1:] - values[:-1]) / gaps[:, None]
    differences = values[:-1].T @ slopes - values[1:].T @ slopes
    ends = values[:-1] + values[1:]
    continuity = (ends.T * gaps @ ends + np.diag(gaps @ ends)) / 6
    inner = slice(None) if is_periodic else slice(1, -1)
    curvatures = np.zeros((size, size))
    curvatures[inner] = np.linalg.solve(continuity[inner, inner], differences[inner])
    penalty = differences.T @ curvatures

    table = np.zeros((k - 1, 4, 4))
    table[:, 0, 0] = 1
    table[:, 1] = np.array([-1 / gaps, -gaps / 3, 1 / gaps, -gaps / 6]).T
    table[:, 2, 1] = 0.5
    table[:, 3, 3] = 1 / (6 * gaps)
    table[:, 3, 1] = -table[:, 3, 3]
    combinations = np.stack([values, values @ curvatures], axis=1).reshape(2 * k, size)
    constant = np.arange(1.0, 2 * k + 1) % 2
    table = with_tangents(table, gaps[-1])
    basis = LocalPieces(knots, table, first_functions(k - 1, 2), combinations, constant, is_periodic)
    return basis, (penalty + penalty.T) / 2


def _knots(spec: SmoothSpec, x: np.ndarray, is_periodic: bool) -> np.ndarray:
    least = 3 + is_periodic
    k, given = spec.size(10, least), given_knots(spec)
    if is_periodic and given is not None and given.size == 2:
        x, given = np.concatenate([x, given[0]]), None
    if given is None or not is_periodic:
        distinct = distinct_values(x)
        require_distinct(spec, len(distinct), k, least)
    if given is None:
        positions = (len(distinct) - 1) * (np.arange(k) / (k - 1))
        below = np.minimum(positions.astype(np.intp), len(distinct) - 2)
        share = positions - below
        return (1 - share) * distinct[below] + share * distinct[below + 1]
    if given.size != k:
        raise ValueError(f"{spec.label}: number of supplied knots != k for a {spec.bs} smooth: {given.size} and {k}")
    if (np.diff(given[0]) <= 0).any():
        raise ValueError(f"{spec.label}: knots must be increasing")
    return given[0]
