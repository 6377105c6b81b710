"""Splines on the sphere (Wahba 1981, SIAM J. Sci. Stat. Comput. 2, 5; Wendelberger 1981): bs="sos"."""

import numpy as np

from rflex.additive.setup.bases.algebra import EPSILON, remap, rows_of
from rflex.additive.setup.bases.radial import listed_knots, truncate
from rflex.additive.smooths._constraints import constrained
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.radial import monomials
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.additive.smooths.sphere import SphereKernel, Spherical, unit_vectors


def construct_sos(spec: SmoothSpec, covariates: Covariates) -> Construction:
    values, order = numeric_values(spec, covariates, 2), spec.order(0, 0)
    if len(values) != 2:
        raise ValueError(f"{spec.label}: bs='sos' takes two covariates, latitude and then longitude")
    if np.abs(values[0]).max() > 90:
        raise ValueError(f"{spec.label}: the first covariate is the latitude, and must be from -90 to 90 degrees")
    if order not in range(-2, 5):
        raise ValueError(f"{spec.label}: m must be a whole number from -2 to 4; got {order:g}")
    powers = np.eye(4, 3, -1, np.intp)[: 4 if order == -1 else 1]
    k = spec.size(50, len(powers) + 2)
    shifted, shift = listed_knots(spec, values, k, len(powers) + 2)
    kernel, knots = SphereKernel(0, order), unit_vectors(*shifted + shift[:, None])
    vectors, reduced = truncate(kernel, knots, k, EPSILON**0.5)
    weights, _, penalty = constrained(vectors, reduced, monomials(knots, powers))
    basis, rank = Spherical(kernel, knots, np.zeros(3), weights, powers), k - len(powers)
    components: dict[str, object] = {"bs_dim": k, "is_on_sphere": True}
    made = Construction(basis, [penalty], [rank], len(powers), True, components)
    spread = rows_of(made, covariates).std(axis=0, ddof=1)
    remap(made, np.diag(1 / np.where(spread > spread.min(), spread, 1)))
    return made
