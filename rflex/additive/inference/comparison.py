"""The analysis of deviance of several models."""

import math
from collections.abc import Sequence
from typing import Any

from rflex.additive.state import GamState
from rflex.arguments import as_number, warn
from rflex.formatting.anova_table import AnovaTable, chosen_test, comparison_table
from rflex.linear.anova import comparable


def compare_models(models: Sequence[Any], dispersion: float | None, test: str | bool | None) -> AnovaTable:
    """The first model is a gam; the others may come from lm, glm or backfit too."""
    models = comparable(models)
    residual_df = [_residual_df(model) for model in models]
    largest = models[residual_df.index(min(residual_df))]
    is_fixed = models[0].family.has_fixed_dispersion
    scale, is_known = largest.sig2 if _gam_state(largest) else largest.dispersion, is_fixed
    if dispersion is not None:
        scale, is_known = as_number(dispersion, "dispersion", above=0), True
    deviances = [model.deviance for model in models]
    if models[0].family.needs_likelihood:
        # Deviances under different values of theta cannot be compared, but likelihoods can.
        deviances = [-2 * model.logLik() * models[0].sig2 for model in models]
        test = chosen_test(test) and "Chisq"
    elif test is None:
        test = "Chisq" if is_known else "F"
    test = chosen_test(test)
    if test == "F" and is_known and not models[0].scale_estimated:
        warn("using F test with a fixed dispersion is inappropriate")
    formulas, scale_df = [model.terms.formula for model in models], math.inf if is_known else min(residual_df)
    return comparison_table(formulas, residual_df, deviances, test, scale, scale_df, models[0].nobs())


def _gam_state(model: object) -> GamState | None:
    state = getattr(model, "state", None)
    return state if isinstance(state, GamState) else None


def _residual_df(model: Any) -> float:
    if (fit := _gam_state(model)) is None:
        return float(model.df_residual)
    correction = 0.0 if fit.edf2 is None else fit.edf2.sum() - fit.edf.sum()
    return float(fit.n_counted - fit.edf1.sum() - correction)
