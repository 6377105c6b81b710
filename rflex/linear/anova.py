"""`anova` of one or several linear or generalized linear models."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from rflex.arguments import as_number, warn
from rflex.design.coded import Matrix
from rflex.families.exponential import gaussian
from rflex.families.family import Family
from rflex.formatting.anova_table import (
    TESTS,
    AnovaTable,
    chosen_test,
    comparison_table,
    drops,
    significance_columns,
    variance_table,
)
from rflex.linear.irls import irls
from rflex.linear.least_squares import least_squares
from rflex.linear.state import GlmState, LmState, RegressionState
from rflex.model import Model, state_of
from rflex.state import ModelState

Compared = TypeVar("Compared", bound=Model[ModelState])


def _family(model: Model[ModelState]) -> Family:
    return getattr(model, "family", None) or gaussian()


def comparable(models: Sequence[Compared]) -> list[Compared]:
    """The models with the first one's response, checked to have deviances of one kind on as many rows."""
    for model in models:
        function = getattr(getattr(model, "call", None), "function", None)
        if function not in ("lm", "glm", "backfit", "gam", "bam") or not np.isscalar(model["deviance"]):
            advice = "; name the argument, as in test='F'" if isinstance(model, str) else ""
            shown = function or type(model).__name__
            raise TypeError(f"anova() cannot compare a model from {models[0].call.function} with a {shown}{advice}")
    responses = [model.terms.variables[0].name for model in models]
    kept = [model for model, response in zip(models, responses) if response == responses[0]]
    if others := [repr(response) for response in responses if response != responses[0]]:
        warn(f"models with response {', '.join(others)} removed because response differs from model 1")
    if len(sizes := dict.fromkeys(model.rows.n_kept for model in kept)) > 1:
        raise ValueError(
            f"models were not all fitted to the same size of dataset, but to {' and '.join(map(str, sizes))} rows; "
            "drop the incomplete rows before fitting"
        )
    if len(names := {getattr(family, "varfun", None): family.family for family in map(_family, kept)}) > 1:
        raise ValueError(f"the deviances of the families {' and '.join(names.values())} cannot be compared")
    return kept


def lm_terms(fit: LmState) -> AnovaTable:
    if fit.deviance < 1e-10 * (fit.solution.effects @ fit.solution.effects):
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    assign = fit.assign[fit.solution.kept]
    heading = ["Analysis of Variance Table\n", f"Response: {fit.response_name}"]
    return variance_table(fit.coding.labels, assign, fit.solution.effects, fit.deviance, fit.df_residual, heading)


def lm_comparison(models: Sequence[Model[ModelState]], test: str | bool | None, scale: float) -> AnovaTable:
    largest = min(models, key=lambda model: model["df_residual"])
    return comparison_table(
        [model.formula for model in models],
        [model["df_residual"] for model in models],
        [model["deviance"] for model in models],
        chosen_test(test, ("F", "Chisq", "Cp")),
        as_number(scale, "scale", minimum=0)
        or (largest["deviance"] / largest["df_residual"] if largest["df_residual"] else np.nan),
        largest["df_residual"],
        largest.rows.n_kept,
        title="Analysis of Variance Table",
        names=("Res.Df", "RSS", "Df", "Sum of Sq"),
    )


def _test_and_scale(
    fit: Model[ModelState], test: str | bool | None, dispersion: float | None
) -> tuple[str | None, float, float]:
    is_fixed = _family(fit).has_fixed_dispersion
    if test is None:
        test = "Chisq" if is_fixed or dispersion is not None else "F"
    test = chosen_test(test, (*TESTS, "Rao"))
    if test == "F" and is_fixed:
        warn(f"using F test with a {_family(fit).family!r} family is inappropriate")
    if dispersion is not None:
        scale = as_number(dispersion, "dispersion", above=0)
    else:
        scale = fit["sig2"] if hasattr(fit, "sig2") else fit["dispersion"]
    return test, scale, np.inf if is_fixed else fit["df_residual"]


def rao_score(x: Matrix, residuals: np.ndarray, weights: np.ndarray | None, has_intercept: bool) -> float:
    """Rao's statistic: what the columns of a larger model explain of a smaller one's working residuals."""
    effects = least_squares(x, residuals, weights, 1e-11).effects[has_intercept:]
    return effects @ effects


def glm_terms(model: Model[GlmState], test: str | bool | None, dispersion: float | None) -> AnovaTable:
    test, scale, scale_df = _test_and_scale(model, test, dispersion)
    fit = model.state
    family, y, x, n_terms = fit.family, fit.response, fit.matrix(), len(fit.coding.labels)
    response = fit.prepared_response()
    widths = np.searchsorted(fit.assign, np.arange(n_terms + 1), side="right")
    deviance, scores = [fit.null_deviance], [np.nan]
    df: list[float] = [fit.df_null]
    for term in range(0 if test == "Rao" else 1, n_terms):
        part = irls(x[:, : widths[term]], response, family, fit.frame.offset, fit.control._replace(trace=False))
        if term:
            deviance.append(part.deviance)
            df.append(fit.n_used - part.solution.rank)
        if test == "Rao":
            residuals = family.residuals("working", y, part.mu, part.eta)
            scores.append(
                rao_score(x[:, : widths[term + 1]], residuals, part.working_weights, fit.coding.has_intercept)
            )
    if n_terms:
        deviance.append(fit.deviance)
        df.append(fit.df_residual)
    change = np.maximum(drops(deviance), 0)
    columns = {"Df": drops(df), "Deviance": change, "Resid. Df": np.array(df), "Resid. Dev": np.array(deviance)}
    if test == "Rao":
        change = columns["Rao"] = np.array(scores)
    cp = np.array(deviance) + 2 * scale * (len(y) - np.array(df))
    columns |= significance_columns(test, drops(df), change, scale, scale_df, cp=cp)
    heading = (
        f"Analysis of Deviance Table\n\nModel: {family.family}, link: {family.link}\n\n"
        f"Response: {fit.response_name}\n\nTerms added sequentially (first to last)\n\n"
    )
    return AnovaTable.of(columns, ["NULL", *fit.coding.labels], [heading])


def glm_comparison(
    models: Sequence[Model[ModelState]], test: str | bool | None, dispersion: float | None
) -> AnovaTable:
    largest = min(models, key=lambda model: model["df_residual"])
    test, scale, scale_df = _test_and_scale(largest, test, dispersion)
    if test == "Rao" and not all(model.call.function in ("lm", "glm") for model in models):
        raise ValueError("test='Rao' compares only models from lm and glm")
    scores = [np.nan]
    states = [state_of(model, RegressionState, "anova", "lm() or glm") for model in models if test == "Rao"]
    for before, after in zip(states, states[1:]):
        small, large = (before, after) if before.df_residual > after.df_residual else (after, before)
        residuals = small.residuals("working")
        score = rao_score(large.matrix(), residuals, small.solve_weights, large.coding.has_intercept)
        scores.append(-score if before.df_residual < after.df_residual else score)
    return comparison_table(
        [model.formula for model in models],
        [model["df_residual"] for model in models],
        [model["deviance"] for model in models],
        test,
        scale,
        scale_df,
        largest.rows.n_kept,
        scores=np.array(scores) if test == "Rao" else None,
    )
