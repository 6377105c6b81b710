"""The fitted negative binomial regression, and its text."""

import math
from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from rflex.arguments import as_flag, match_choice, warn
from rflex.formatting.anova_table import AnovaTable, drops, significance_columns
from rflex.formatting.numbers import format_numbers
from rflex.formatting.rounding import r_round
from rflex.language.deparse import deparse
from rflex.linear import anova
from rflex.linear.glm_model import Glm
from rflex.linear.state import GlmState
from rflex.linear.summaries import GlmSummary
from rflex.model import LogLik, Model, state_of
from rflex.search_path import TermPath
from rflex.state import ModelState


@dataclass(frozen=True, eq=False, kw_only=True)
class NegBinState(GlmState):
    """As in R, `family` and the deviances are those of the last fit, and `theta` is one step further on."""

    theta: float
    theta_error: float
    theta_warning: str | None

    @property
    def twice_likelihood(self) -> float:
        return 2 * (self.rank + 1) - self.aic


class _ThetaComponents:
    state: NegBinState

    @property
    def theta(self) -> float:
        return self.state.theta

    @property
    def SE_theta(self) -> float:
        return self.state.theta_error

    @property
    def twologlik(self) -> float:
        return self.state.twice_likelihood

    @property
    def th_warn(self) -> str | None:
        return self.state.theta_warning


class NegBinSummary(_ThetaComponents, GlmSummary):
    """That of a `glm`, with `theta`, `SE_theta` and `twologlik`."""

    def r_text(self, digits: int | None = None, signif_stars: bool = True, show_residuals: bool = False) -> str:
        places = max(2 - math.floor(math.log10(self.SE_theta)), 0) if 0 < self.SE_theta < math.inf else 0

        def shown(value: float, decimals: int) -> str:
            return format_numbers([r_round(value, decimals)], 7, places)[0]

        return "\n".join([
            super().r_text(digits, signif_stars, show_residuals),
            f"\n              Theta:  {shown(self.theta, places)} ",
            f"          Std. Err.:  {shown(self.SE_theta, places)} ",
            *([f"Warning while fitting theta: {self.th_warn} "] if self.th_warn else []),
            f"\n 2 x log-likelihood:  {shown(self.twologlik, 3)} ",
        ])  # fmt: skip


class NegBin(_ThetaComponents, Glm):
    """A model from `glm_nb`: a `glm` with the components `theta`, `SE_theta`, `twologlik` and `th_warn`."""

    estimates_family = True

    def logLik(self) -> LogLik:
        return LogLik(self.twologlik / 2, self.rank + 1, self.nobs())

    def extractAIC(self, scale: float = 0, k: float = 2) -> tuple[float, float]:
        """As in R, theta is not counted, since every model of a search has it."""
        return self.rank, k * self.rank - self.twologlik

    def summary(self, dispersion: float | None = None, correlation: bool = False) -> NegBinSummary:
        """The coefficient table, the deviances and theta."""
        return NegBinSummary.of(self.state, dispersion, as_flag(correlation, "correlation"))

    def summary_glm(self, dispersion: float | None = None, correlation: bool = False) -> NoReturn:
        raise NotImplementedError("summary_glm() does not estimate a dispersion for a glm_nb; use summary()")

    def anova(self, *others: Model[ModelState], test: str = "Chisq") -> AnovaTable:  # type: ignore[override]
        """The analysis of deviance at the fitted theta; or with `others`, likelihood ratio tests."""
        match_choice(test, ("Chisq",), "test")
        if others:
            return _likelihood_ratios([state_of(model, NegBinState, "anova", "glm_nb") for model in (self, *others)])
        warn("tests made without re-estimating 'theta'")
        return anova.glm_terms(self, "Chisq", None)


def _likelihood_ratios(fits: list[NegBinState]) -> AnovaTable:
    if len({(fit.response_name, fit.n_used) for fit in fits}) > 1:
        raise ValueError("the models must have the same response on the same rows; drop incomplete rows before fitting")
    fits = sorted(fits, key=lambda fit: -fit.df_residual)
    df, twice = [fit.df_residual for fit in fits], [fit.twice_likelihood for fit in fits]
    columns = {
        "Model": [deparse(fit.spec.terms.expanded.args[-1]) for fit in fits],
        "theta": [fit.theta for fit in fits],
        "Resid. df": df,
        "   2 x log-lik.": twice,
        "Test": ["", *(f"{number} vs {number + 1}" for number in range(1, len(fits)))],
        "   df": drops(df),
        "LR stat.": -drops(twice),
        "Pr(Chi)": significance_columns("Chisq", drops(df), np.maximum(-drops(twice), 0), 1.0)["Pr(>Chi)"],
    }
    table = TermPath(columns, range(1, len(fits) + 1))
    table.attrs["heading"] = [
        "Likelihood ratio tests of Negative Binomial Models\n",
        f"Response: {fits[0].response_name}",
    ]
    return table
