"""Gaussian process smooths (Kammann and Wand 2003, Applied Statistics 52, 1): bs="gp"."""

import math

import numpy as np

from rflex.additive.setup.bases.algebra import EPSILON
from rflex.additive.setup.bases.radial import listed_knots, monomial_powers, truncate, unscaled_construction
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.radial import Kernel, Radial, squared_distances
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.numerics.threads import row_blocks


def construct_gp(spec: SmoothSpec, covariates: Covariates) -> Construction:
    values = numeric_values(spec, covariates)
    dim = len(values)
    form, reach, power = round(spec.order(0, 3)), spec.order(1, -1), spec.order(2, 1)
    if not (1 <= abs(form) <= 5 and 0 < power <= 2):
        raise ValueError(f"{spec.label}: m must be c(type, range, power), with type 1 to 5 and power in (0, 2]")
    powers = monomial_powers(dim, 2 if form > 0 else 1)
    k = spec.size(dim + 1 + (10, 30, 100)[min(dim, 3) - 1], dim + 2)
    knots, shift = listed_knots(spec, values, k, dim + 2)
    if reach <= 0:
        blocks = row_blocks(knots.shape[1], 64)
        reach = math.sqrt(max(squared_distances(knots[:, rows], knots[:, : rows.stop]).max() for rows in blocks))
    kernel, rank = Kernel(abs(form), power, range=reach), k - len(powers)
    vectors, reduced = truncate(kernel, knots, rank, EPSILON**0.5)
    basis = Radial(kernel, knots, shift, vectors, powers)
    return unscaled_construction(spec, basis, np.pad(reduced, (0, len(powers))), covariates)
