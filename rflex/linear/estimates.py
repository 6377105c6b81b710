"""The covariances, tests and measures of fit that follow from a least-squares solution."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.formatting.anova_table import wald_tests
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.linear.state import LmState, RegressionState


def standard_errors(fit: RegressionState, dispersion: float) -> np.ndarray:
    """Those of all the coefficients, with 0 for an aliased one."""
    root = fit.solution.inverse_root
    return np.sqrt((root * root).sum(axis=1) * dispersion)


def covariance(fit: RegressionState, dispersion: float, complete: bool) -> pd.DataFrame:
    values, aliased = fit.solution.covariance() * dispersion, np.isnan(fit.solution.coefficients)
    if as_flag(complete, "complete"):
        values[aliased] = values[:, aliased] = math.nan
        labels = pd.Index(fit.coding.names)
    else:
        values, labels = values[~aliased][:, ~aliased], pd.Index(fit.kept_names)
    return pd.DataFrame(values, labels, labels, copy=False)


class CoefficientTests(NamedTuple):
    """`table` has a row for every coefficient, with NA for an aliased one."""

    table: np.ndarray
    heads: list[str]
    dispersion: float


def coefficient_tests(fit: RegressionState, dispersion: float, is_known: bool) -> CoefficientTests:
    estimates = fit.solution.coefficients
    table, heads = wald_tests(estimates, standard_errors(fit, dispersion), None if is_known else fit.df_residual)
    table[np.isnan(table)] = NOT_A_NUMBER
    table[np.isnan(estimates)] = math.nan
    return CoefficientTests(table, heads, dispersion)


class Explained(NamedTuple):
    """What the `df` columns after the intercept explain."""

    df: int
    r_squared: float = 0.0
    adj_r_squared: float = 0.0
    f_value: float = math.nan


def explained(fit: LmState) -> Explained:
    constants = int(fit.coding.has_intercept)
    df, effects = fit.rank - constants, fit.solution.effects[constants:]
    if not df:
        return Explained(0)
    squares = np.float64(effects @ effects)
    with np.errstate(all="ignore"):
        share = squares / (squares + fit.deviance)
        adjusted = 1 - (1 - share) * (fit.n_used - constants) / np.float64(fit.df_residual)
        measures = (share, adjusted, squares / df / fit.dispersion)
    return Explained(df, *(float(x) if x == x else NOT_A_NUMBER for x in measures))


def residual_sd(fit: LmState) -> float:
    return math.sqrt(fit.dispersion) if fit.df_residual else NOT_A_NUMBER


def whole_qr(fit: RegressionState) -> np.ndarray:
    """The kept columns and the response after reflections of whole columns, which have R's signs."""
    from scipy.linalg import lapack

    roots = np.ones(fit.frame.n_rows) if fit.solve_weights is None else np.sqrt(fit.solve_weights)
    weighted = (np.column_stack([np.asarray(fit.matrix()[:, fit.solution.kept]), fit.solve_response()]).T * roots).T
    weighted = weighted[roots > 0]
    if fit.rank:
        reflections, factors, *_ = lapack.dgeqrf(weighted[:, :-1])
        weighted[:, -1:] = lapack.dormqr("L", "T", reflections, factors, weighted[:, -1:], 64)[0]
        weighted[:, :-1] = np.triu(reflections)
    return weighted
