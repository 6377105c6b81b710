"""Covariances, confidence intervals and likelihood ratio tests for `multinom`."""

import numpy as np
import pandas as pd

from rflex.arguments import positions_of, warn
from rflex.formatting.anova_table import AnovaTable, drops
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import label_texts
from rflex.hints import Picks
from rflex.language.deparse import deparse
from rflex.neural.state import MultinomState


def like_coefficients(fit: MultinomState, values: np.ndarray) -> pd.Series | pd.DataFrame:
    if fit.is_binomial:
        return pd.Series(values.ravel(), fit.coding.names)
    return pd.DataFrame(values.reshape(-1, len(fit.coding.names)), list(fit.classes.levels[1:]), fit.coding.names)


def by_coefficients(fit: MultinomState, matrix: np.ndarray) -> pd.DataFrame:
    names = fit.coefficient_names
    return pd.DataFrame(matrix, names, names, copy=True)


def checked_covariance(fit: MultinomState) -> np.ndarray:
    inverse, dropped = fit.covariance
    if dropped:
        warn(
            f"the data do not determine {dropped} of the {len(inverse)} directions of the coefficients, so some "
            "standard errors mean nothing; look for aliased columns and separated classes"
        )
    return inverse


def confidence_intervals(fit: MultinomState, parm: Picks, level: float) -> pd.DataFrame | np.ndarray:
    from scipy.special import ndtri

    from rflex.linear.intervals import tail_names, tail_probabilities

    chosen, tails = positions_of(parm, fit.coding.names, "parm"), tail_probabilities(level)
    estimates = fit.coefficients
    with np.errstate(invalid="ignore"):
        errors = np.sqrt(np.diag(checked_covariance(fit))).reshape(estimates.shape)
    limits = estimates.T[chosen, None, :] + errors.T[chosen, None, :] * ndtri(tails)[:, None]
    names = [fit.coding.names[j] for j in chosen]
    if fit.is_binomial:
        return pd.DataFrame(limits[:, :, 0], names, tail_names(tails))
    return LabelledArray.of(limits, [names, tail_names(tails), fit.classes.levels[1:]])


class LikelihoodRatioTable(AnovaTable):
    """It prints as a data frame, with NA left blank."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        columns = [
            format_numbers(column, digits or 7, na_print="") if column.dtype.kind in "fi" else label_texts(column)
            for _, column in self.items()
        ]
        return "\n".join([*self.heading, *matrix_lines(columns, label_texts(self.index), label_texts(self.columns))])


def compare_fits(fits: list[MultinomState], with_test: bool) -> LikelihoodRatioTable:
    from scipy.special import chdtr

    responses = list(dict.fromkeys(deparse(fit.spec.terms.expanded.args[0]) for fit in fits))
    if len(responses) > 1:
        raise ValueError(f"the models have different responses: {', '.join(responses)}")
    if len({(fit.rows.n_kept, fit.layout.n_outputs) for fit in fits}) > 1:
        raise ValueError("the models were not all fitted to the same size of dataset")
    fits = sorted(fits, key=lambda fit: fit.edf)
    n_rows, n_outputs = fits[0].n_weighted, fits[0].layout.n_outputs
    # As in R, this ignores the sizes of case weights and is negative for two classes; its differences are right.
    df = np.array([n_rows * (n_outputs - 1) - fit.edf for fit in fits], dtype=np.float64)
    deviances = np.array([fit.deviance for fit in fits])
    columns = {
        "Model": [deparse(fit.spec.terms.expanded.args[1]) for fit in fits],
        "Resid. df": df,
        "Resid. Dev": deviances,
        "Test": ["", *(f"{k} vs {k + 1}" for k in range(1, len(fits)))],
        "   Df": drops(df),
        "LR stat.": drops(deviances),
    }
    if with_test:
        gained_df, gain = drops(df), drops(deviances)
        columns["Pr(Chi)"] = 1 - np.where(gain <= 0, 0, np.where(gained_df == 0, 1, chdtr(gained_df, gain)))
    table = LikelihoodRatioTable(columns, pd.RangeIndex(1, len(fits) + 1))
    table.attrs["heading"] = ["Likelihood ratio tests of Multinomial Models\n", f"Response: {responses[0]}"]
    return table
