"""Smoothing parameters as the standard deviations of random effects."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.additive.arguments import require_gam
from rflex.arguments import as_flag, as_number, public
from rflex.unconverted import Components

COLUMNS = ["std.dev", "lower", "upper"]


class VarianceComponents(Components):
    """`vc` has a row for each estimated smoothing parameter, with limits under REML and ML; `all`, for each penalty."""

    values: np.ndarray
    names: list[str]
    all: Any = None
    rank: int
    rank_hess: int
    conf_lev: float

    @cached_property
    def vc(self) -> pd.Series | pd.DataFrame:
        is_table = self.values.ndim > 1
        return pd.DataFrame(self.values, self.names, COLUMNS) if is_table else pd.Series(self.values, self.names)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.formatting.numbers import number_text
        from rflex.formatting.printing import matrix_text, r_text

        if self.values.ndim == 1:
            text = f"\nStandard deviations:\n\n{r_text(self.vc, digits)}"
        else:
            table = matrix_text(self.values, self.names, COLUMNS, digits=digits or 7)
            heading = f"Standard deviations and {number_text(self.conf_lev, 7)} confidence intervals:"
            text = f"\n{heading}\n\n{table}\n\nRank: {self.rank}/{self.rank_hess}"
        return text if self.all is None else f"{text}\n\nAll smooth components:\n{r_text(self.all, digits)}"


@public
def gam_vcomp(x: Any, rescale: bool = True, conf_lev: float = 0.95) -> VarianceComponents | None:
    """The standard deviations that a model's smoothing parameters stand for; None if it estimated none.

    Parameters
    ----------
    x : model from `gam` or `bam`
    rescale : bool
        Undo the scaling of the penalties, so that a random effect's value is in the units of the linear predictor.
    conf_lev : float
        The level of the limits, which REML and ML fits have.

    Examples
    --------
    >>> fit = gam("Sepal.Width ~ s(Species, bs='re')", data("iris"), method="REML")
    >>> gam_vcomp(fit).vc["std.dev"].round(2).to_dict()
    {'s(Species)': 0.33, 'scale': 0.34}
    """
    from scipy.special import ndtri

    require_gam(x, "gam_vcomp")
    level = as_number(conf_lev, "conf_lev", above=0, maximum=1)
    if not len(x.sp_values):
        return None
    scale = x.reml_scale or x.sig2
    units = (
        np.concatenate([smooth.S_scale for smooth in x.smooth if len(smooth.S)]) if as_flag(rescale, "rescale") else 1
    )
    each = np.sqrt(scale * units / x.full_sp_values)
    owners = x.sp_owners.tolist()
    free, names = each[[owners.index(owner) for owner in range(len(x.sp_values))]], list(x.sp_names)
    result = VarianceComponents()
    if not x.is_bam or x.full_sp_names is not None:
        result.all = each if x.full_sp_names is None else pd.Series(each, list(x.full_sp_names))
    if x.jacobian is None or x.outer_info is None:
        result.values, result.names = free, names
        return result
    skipped = len(x.jacobian) - len(free)
    values, vectors = np.linalg.eigh(x.outer_info["hess"][skipped:, skipped:])
    # log sd = (log scale - log sp) / 2
    contrasts = -np.eye(len(values)) / 2
    if len(values) > len(free):
        contrasts[:, -1] = 0.5
        free, names = np.append(free, np.sqrt(scale)), [*names, "scale"]
    errors = np.sqrt(np.square(contrasts @ vectors[:, values > 0]) @ (1 / values[values > 0]))
    with np.errstate(over="ignore"):
        limits = np.exp(np.log(free)[:, None] + np.outer(errors, [0, -1, 1]) * ndtri((1 + level) / 2))
    result.values, result.names = limits, names
    result.rank, result.rank_hess, result.conf_lev = int((values > 0).sum()), len(values), level
    return result
