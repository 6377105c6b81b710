"""k_check: whether each smooth's basis is large enough."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, public
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.column import Column
from rflex.model import Model

if TYPE_CHECKING:
    from rflex.additive.smooths.smooth import Smooth

Statistic = Callable[[np.ndarray], float]

_NEIGHBOURS = 3
_ALIKE = 2.0


@public
def k_check(b: Model[GamState], subsample: int = 5000, n_rep: int = 400) -> pd.DataFrame | None:
    """Test whether residuals that are neighbours in each smooth's covariates are too alike, as when k is too low.

    `k-index` is their variance from differences over their whole variance. The test draws from R's random stream.

    Parameters
    ----------
    b : gam
    subsample : int
        The most rows to use.
    n_rep : int
        The number of permutations behind each p-value.

    Returns
    -------
    DataFrame or None
        A row for each smooth: `k'`, `edf`, `k-index` and `p-value`. None if there is no smooth.

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> k_check(gam("accel ~ s(times, k=6)", data("mcycle")))["k-index"].round(2).tolist()
    [0.66]
    """
    fit = gam_state(b, "k_check").on_sample()
    subsample, n_rep = as_count(subsample, "subsample", minimum=2), as_count(n_rep, "n_rep", minimum=1)
    if not fit.smooths:
        return None
    residuals, table = fit.residuals("deviance"), np.full((len(fit.smooths), 4), np.nan)
    with borrowed_stream() as stream:
        rows = np.flatnonzero(fit.observed.prior)
        rows = rows[sample_positions(stream, len(rows), subsample)] if len(rows) > subsample else rows
        # Of several responses, R tests the first one's residuals against permutations of all.
        residuals = residuals[rows].ravel("F")
        for entry, smooth in zip(table, fit.smooths):
            entry[:2] = smooth.df, fit.edf[smooth.columns].sum()
            covariates = [fit.frame.columns[expr].take(rows) for expr in smooth.covariates]
            if smooth.has_random_curves:
                covariates = [column for column in covariates if not column.is_factor] or covariates
            if any(column.is_factor or column.values.ndim > 1 for column in covariates):
                continue
            statistic, order = _roughness(fit, smooth, covariates, residuals)
            observed = statistic(residuals[: len(rows)][order])
            lower = sum(statistic(residuals[sample_positions(stream, len(residuals))]) < observed for _ in range(n_rep))
            with np.errstate(invalid="ignore"):
                entry[2:] = observed / np.mean(residuals**2), lower / n_rep
    return pd.DataFrame(table, [smooth.label for smooth in fit.smooths], ["k'", "edf", "k-index", "p-value"])


def _half_mean_square(differences: np.ndarray) -> float:
    return np.vdot(differences, differences) / (2 * differences.size)


def _roughness(
    fit: GamState, smooth: "Smooth", covariates: list[Column], residuals: np.ndarray
) -> tuple[Statistic, np.ndarray | slice]:
    """Half the mean squared difference between neighbours, and the order in which it takes the residuals."""
    if len(covariates) == 1:
        return lambda e: _half_mean_square(e[1:] - e[:-1]), np.argsort(covariates[0].values, kind="stable")
    points = np.column_stack([column.values for column in covariates])
    if not smooth.basis.margin_dims:
        return _among_neighbours(points), slice(None)
    # A tensor product has no common unit, so each axis is stretched by how fast the term changes along it.
    beta, spans = smooth.basis_coefficients(fit.coefficients), np.ptp(points, axis=0)
    values = smooth.basis.times(covariates, beta)
    stepped = [smooth.basis.times([Column(x) for x in (points + step).T], beta) for step in np.diag(spans / 1000)]
    spans[spans == 0] = 1
    changes = np.array([np.abs(moved - values).mean() for moved in stepped]) * 1000
    points -= points.min(axis=0)
    plain = _among_neighbours(points * (changes / spans / spans))
    if spans.max() > _ALIKE * spans.min():
        # R's stretch depends on the units. It stands unless that moves the index by more than chance would.
        unit_free = _among_neighbours(points * (changes / spans))
        if abs(plain(residuals) - unit_free(residuals)) > 2 * np.mean(residuals**2) / np.sqrt(len(points)):
            return unit_free, slice(None)
    return plain, slice(None)


def _among_neighbours(points: np.ndarray) -> Statistic:
    from scipy.spatial import KDTree

    found = KDTree(points).query(points, min(_NEIGHBOURS + 1, len(points)))[1]
    # Among tied points, a point need not come first in its own list.
    is_self = found == np.arange(len(points))[:, None]
    is_self[~is_self.any(axis=1), -1] = True
    neighbours = np.ascontiguousarray(found[~is_self].reshape(len(points), -1).T)
    return lambda e: _half_mean_square(e.take(neighbours) - e[: len(points)])
