"""Smoothing parameters as the standard deviations of random effects."""

import numpy as np
import pandas as pd

from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_flag, as_number, public
from rflex.model import Components, Model

COLUMNS = ["std.dev", "lower", "upper"]


class VarianceComponents(Components):
    """`vc` has a row for each estimated smoothing parameter, with limits under REML and ML; `all`, for each penalty."""

    values: np.ndarray
    names: list[str]
    all: pd.Series | np.ndarray | None
    rank: int | None = None
    rank_hess: int | None = None
    conf_lev: float | None = None

    @property
    def vc(self) -> pd.Series | pd.DataFrame:
        values = self.values.copy()
        return pd.DataFrame(values, self.names, COLUMNS) if values.ndim > 1 else pd.Series(values, self.names)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.formatting.numbers import number_text
        from rflex.formatting.printing import matrix_text, r_text

        if self.conf_lev is None:
            text = f"\nStandard deviations:\n\n{r_text(self.vc, digits)}"
        else:
            table = matrix_text(self.values, self.names, COLUMNS, digits=digits or 7)
            heading = f"Standard deviations and {number_text(self.conf_lev, 7)} confidence intervals:"
            text = f"\n{heading}\n\n{table}\n\nRank: {self.rank}/{self.rank_hess}"
        return text if self.all is None else f"{text}\n\nAll smooth components:\n{r_text(self.all, digits)}"


@public
def gam_vcomp(x: Model[GamState], rescale: bool = True, conf_lev: float = 0.95) -> VarianceComponents | None:
    """The standard deviations that a model's smoothing parameters stand for; None if it estimated none.

    Parameters
    ----------
    x : model from `gam` or `bam`
    rescale : bool
        Undo the scaling of the penalties, so that a random effect's value is in the units of the linear predictor.
    conf_lev : float
        The level of the limits, which REML and ML fits have.

    Returns
    -------
    VarianceComponents or None

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> fit = gam("Sepal.Width ~ s(Species, bs='re')", data("iris"), method="REML")
    >>> gam_vcomp(fit).vc["std.dev"].round(2).to_dict()
    {'s(Species)': 0.33, 'scale': 0.34}
    """
    from scipy.special import ndtri

    fit = gam_state(x, "gam_vcomp")
    level = as_number(conf_lev, "conf_lev", above=0, maximum=1)
    if not len(fit.smoothing.values):
        return None
    scale = fit.reml_scale or fit.scale
    units = np.ones(len(fit.smoothing.strengths))
    if as_flag(rescale, "rescale"):
        units[len(fit.smoothing.parametric) :] = [unit for smooth in fit.smooths for unit in smooth.S_scale]
    each = np.sqrt(scale * units / fit.smoothing.strengths)
    owners = fit.smoothing.owners.tolist()
    free, names = each[[owners.index(owner) for owner in range(len(fit.smoothing.values))]], list(fit.smoothing.names)
    every = fit.smoothing.by_penalty(each) if fit.conventions.lists_every_penalty else None
    report, skipped = fit.selection.outer_report, fit.selection.n_theta
    if report is None or "hess" not in report or not fit.selection.is_by_likelihood:
        return VarianceComponents(free, names, every)
    values, vectors = np.linalg.eigh(report["hess"][skipped:, skipped:])
    # log sd = (log scale - log sp) / 2
    contrasts = -np.eye(len(values)) / 2
    if len(values) > len(free):
        contrasts[:, -1] = 0.5
        free, names = np.append(free, np.sqrt(scale)), [*names, "scale"]
    errors = np.sqrt(np.square(contrasts @ vectors[:, values > 0]) @ (1 / values[values > 0]))
    with np.errstate(over="ignore"):
        limits = np.exp(np.log(free)[:, None] + np.outer(errors, [0, -1, 1]) * ndtri((1 + level) / 2))
    return VarianceComponents(limits, names, every, int((values > 0).sum()), len(values), level)
