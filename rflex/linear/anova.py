"""`anova` of one or several linear or generalized linear models."""

from collections.abc import Sequence
from functools import partial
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
from rflex.linear.blocks import Block, Blocks, held_blocks
from rflex.linear.irls import Scored, score
from rflex.linear.least_squares import ROUNDING_TOLERANCE, Solver, least_squares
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
        largest.nobs(),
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
    effects = least_squares(x, residuals, weights, ROUNDING_TOLERANCE).effects[has_intercept:]
    return effects @ effects


def _first_columns(width: int, block: Block) -> Block:
    return Block(block.x[:, :width], block.response, block.offset)


def _working_residuals(smaller: Scored, block: Block) -> tuple[np.ndarray, np.ndarray]:
    own = _first_columns(len(smaller.coefficients), block)
    weights, (eta, mu) = smaller.solved_at.working(own)[1], smaller.point.means(own)
    return smaller.point.family.residuals("working", block.response.y, mu, eta), weights


def glm_terms(
    model: Model[GlmState], test: str | bool | None, dispersion: float | None, blocks: Blocks[Block] | None = None
) -> AnovaTable:
    """`blocks` are the rows of the fit, if it does not hold them."""
    test, scale, scale_df = _test_and_scale(model, test, dispersion)
    fit = model.state
    family, n_terms = fit.family, len(fit.coding.labels)
    blocks = blocks or held_blocks(Block(fit.matrix(), fit.prepared_response(), fit.frame.offset))
    widths = np.searchsorted(fit.assign, np.arange(n_terms + 1), side="right")
    deviance, scores = [fit.null_deviance], [np.nan]
    df: list[float] = [fit.df_null]
    for term in range(0 if test == "Rao" else 1, n_terms):
        part = score(blocks.changed(partial(_first_columns, widths[term])), family, fit.control._replace(trace=False))
        if term:
            deviance.append(part.deviance)
            df.append(fit.n_used - part.solution.rank)
        if test == "Rao":
            larger = Solver(blocks.changed(partial(_first_columns, widths[term + 1])), ROUNDING_TOLERANCE)
            effects = larger.solve(partial(_working_residuals, part)).effects[fit.coding.has_intercept :]
            scores.append(effects @ effects)
    if n_terms:
        deviance.append(fit.deviance)
        df.append(fit.df_residual)
    change = np.maximum(drops(deviance), 0)
    columns = {"Df": drops(df), "Deviance": change, "Resid. Df": np.array(df), "Resid. Dev": np.array(deviance)}
    if test == "Rao":
        change = columns["Rao"] = np.array(scores)
    cp = np.array(deviance) + 2 * scale * (fit.n_used - np.array(df))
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
        gain = rao_score(large.matrix(), residuals, small.solve_weights, large.coding.has_intercept)
        scores.append(-gain if before.df_residual < after.df_residual else gain)
    return comparison_table(
        [model.formula for model in models],
        [model["df_residual"] for model in models],
        [model["deviance"] for model in models],
        test,
        scale,
        scale_df,
        largest.nobs(),
        scores=np.array(scores) if test == "Rao" else None,
    )
