"""Rows whose means run to the edge of the family's range, as those of a level with no events do.

In the limit such rows tell nothing about the other coefficients. On the way there their weights vanish, which leaves
the determinant of REML without a limit and X'WX singular. So they are taken out of the likelihood and held in place.
"""

import numpy as np

from rflex.additive.fitting.reweighting import ReweightedFit
from rflex.additive.fitting.row_terms import FittedRows, Idle
from rflex.additive.fitting.solution import solved

# A mean is at the edge if it is this near, as a share of the response's mean.
NEAR = 1e-4
# A linear predictor is running away if one more step would move it this far.
MOVING = 1e-2
# The weight that holds a row, as a share of the mean working weight.
STIFFNESS = 1e-9
FAR = 4000.0


def is_at_the_edge(rows: FittedRows, mean: float) -> np.ndarray:
    """For each row, whether it has weight and its response and mean are both at the edge. `mean` is the response's."""
    is_edge = (rows.y == 0) | (rows.y == rows.family.bounds[1])
    if not is_edge.any():
        return is_edge
    return is_edge & (np.abs(rows.y - rows.mu) < NEAR * abs(mean)) & (rows.weighted(1.0) > 0)


def held_at_the_edge(solution: ReweightedFit) -> FittedRows | None:
    """The solution's rows with those that are running away made idle; None if no row is, or every row."""
    rows = solution.rows
    if rows.family.is_latent:
        return None
    is_held = is_at_the_edge(rows, rows.y.mean())
    if not is_held.any():
        return None
    gradient = solution.matrix.transposed_times(rows.derivatives(1)[0]) + solution.penalty.diagonal * solution.beta
    is_held &= np.abs(solution.matrix.times(solved(solution.factor, gradient))) > MOVING
    weights = np.where(is_held, 0.0, rows.weighted(1.0))
    if not is_held.any() or not weights.any():
        return None
    idle = Idle.among(weights)
    assert idle is not None
    eta = rows.unmasked().eta
    # Under a heavy-tailed link a coefficient runs very far, and its standard error must keep up with it.
    stiffness = STIFFNESS * rows.fisher_weights().mean() * is_held[idle.positions]
    stiffness *= min(1.0, (FAR / np.abs(eta[is_held]).max()) ** 2)
    idle = idle._replace(stiffness=stiffness, anchor=eta[idle.positions], eta=eta[idle.positions])
    return rows._replace(y=idle.masked(rows.y), weights=weights, idle=idle).at(eta)
