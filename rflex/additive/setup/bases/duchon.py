"""Duchon splines (Duchon 1977), which generalise thin plate splines: bs="ds"."""

from rflex.additive.setup.bases.algebra import EPSILON
from rflex.additive.setup.bases.radial import (
    listed_knots,
    monomial_powers,
    n_monomials,
    truncate,
    unscaled_construction,
)
from rflex.additive.smooths._constraints import constrained
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.radial import Kernel, Radial, monomials
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.arguments import warn


def construct_ds(spec: SmoothSpec, covariates: Covariates) -> Construction:
    values = numeric_values(spec, covariates)
    dim = len(values)
    order, weighting = max(round(spec.order(0, 2)), 1), round(2 * spec.order(1, 0)) / 2
    if abs(weighting) >= dim / 2:
        warn(f"{spec.label}: s value {'reduced' if weighting > 0 else 'increased'}")
        weighting = (dim - 1) / 2 if weighting > 0 else (1 - dim) / 2
    if order + weighting <= dim / 2:
        warn(f"{spec.label}: s value modified to give continuous function")
        weighting = (dim + 1) / 2 - order
    null_dim = n_monomials(dim, order)
    k = spec.size(null_dim + (10, 30, 100)[min(dim, 3) - 1], null_dim + 1)
    knots, shift = listed_knots(spec, values, k, null_dim + 1)
    power = round(2 * order + 2 * weighting - dim)
    kernel, powers = Kernel(0, power, (-1.0) ** (power // 2 + 1)), monomial_powers(dim, order)
    vectors, reduced = truncate(kernel, knots, k, EPSILON**0.5)
    weights, _, penalty = constrained(vectors, reduced, monomials(knots, powers))
    return unscaled_construction(spec, Radial(kernel, knots, shift, weights, powers), penalty, covariates)
