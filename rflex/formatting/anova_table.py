"""R's `anova` and coefficient tables, and the tests that fill their last columns."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np
import pandas as pd

from rflex.arguments import match_choice
from rflex.hints import Values

TESTS = ("Chisq", "LRT", "F", "Cp")


class AnovaTable(pd.DataFrame):
    """A DataFrame that prints as R's `anova` tables do, under the lines of `attrs["heading"]`.

    Anything computed from it, or cut out of it, is a plain DataFrame or Series.
    """

    @classmethod
    def of(cls, columns: Mapping[str, Values], rows: Sequence[object], heading: Sequence[str]) -> Self:
        """NaN is printed blank. A line of the heading that ends in a newline has an empty line after it."""
        arrays = [np.asarray(column) for column in columns.values()]
        table = cls(np.array(arrays, dtype=float).T, rows, list(columns), copy=False)
        for position, array in enumerate(arrays):
            if array.dtype.kind == "i":
                table.isetitem(position, array)
        table.attrs["heading"] = list(heading)
        return table

    @property
    def heading(self) -> list[str]:
        return self.attrs.get("heading", [])

    def r_text(self, digits: int | None = None, signif_stars: bool = True, signif_legend: bool = True) -> str:
        from rflex.formatting.coefficient_table import anova_table_text

        stars = {"signif_stars": signif_stars, "signif_legend": signif_legend}
        body = anova_table_text(self.to_numpy(dtype=float), self.index, self.columns.tolist(), digits or 5, **stars)
        return "\n".join([*self.heading, body])

    def __repr__(self) -> str:
        return self.r_text()

    def _repr_html_(self) -> None:
        """A notebook shows R's text too."""


def chosen_test(test: str | bool | None, choices: Sequence[str] = TESTS) -> str | None:
    """The test that an argument names; None for None or False."""
    return None if test is None or test is False else match_choice(test, choices, "test")


def significance_columns(
    test: str | None,
    df: Values,
    change: Values,
    scale: float,
    scale_df: float = np.inf,
    *,
    cp: np.ndarray | None = None,
) -> dict[str, np.ndarray]:
    """Test drops in deviance `change` on `df` degrees of freedom. A test is blank where df is 0 or the signs differ."""
    from scipy.special import chdtrc, fdtrc

    if test is None or test == "Cp":
        return {} if test is None or cp is None else {"Cp": cp}
    df = np.asarray(df, dtype=float)
    with np.errstate(all="ignore"):
        ratio = np.asarray(change) / df / scale
    ratio[(df == 0) | (ratio < 0)] = np.nan
    df = np.abs(df)
    if test != "F":
        return {"Pr(>Chi)": chdtrc(df, ratio * df)}
    return {"F": ratio, "Pr(>F)": chdtrc(df, ratio * df) if scale_df == np.inf else fdtrc(df, scale_df, ratio)}


def drops(values: Values) -> np.ndarray:
    """How much less each value is than the one before it; NaN for the first."""
    values = np.asarray(values, dtype=float)
    return np.concatenate([[np.nan], values[:-1] - values[1:]])


def model_lines(formulas: Sequence[str]) -> str:
    """The part of a heading that numbers the models."""
    width = len(str(len(formulas)))
    return "\n".join(f"Model {number:>{width}}: {formula}" for number, formula in enumerate(formulas, 1))


def comparison_table(
    formulas: Sequence[str],
    residual_df: Sequence[float],
    residual_deviance: Sequence[float],
    test: str | None,
    scale: float,
    scale_df: float,
    n_rows: int,
    *,
    title: str = "Analysis of Deviance Table",
    names: Sequence[str] = ("Resid. Df", "Resid. Dev", "Df", "Deviance"),
    scores: np.ndarray | None = None,
) -> AnovaTable:
    """Compare each model with the one before it. `scale` is the dispersion, on `scale_df` degrees of freedom or inf.

    `scores` are Rao's statistics, which are then shown and tested in place of the changes in deviance.
    """
    df, deviance = np.asarray(residual_df, dtype=float), np.asarray(residual_deviance, dtype=float)
    columns = dict(zip(names, (df, deviance, drops(df), drops(deviance))))
    if scores is not None:
        columns["Rao"] = scores
    change = drops(deviance) if scores is None else scores
    columns |= significance_columns(test, drops(df), change, scale, scale_df, cp=deviance + 2 * scale * (n_rows - df))
    rows = [str(number) for number in range(1, len(df) + 1)]
    return AnovaTable.of(columns, rows, [f"{title}\n", model_lines(formulas)])


def variance_table(
    labels: Sequence[str],
    assign: np.ndarray,
    effects: np.ndarray,
    rss: float,
    residual_df: float,
    heading: Sequence[str],
) -> AnovaTable:
    """Sequential sums of squares. `assign` numbers the term of each effect from 1, with 0 for the intercept."""
    counts = np.bincount(assign, minlength=len(labels) + 1)[1:]
    shown = np.flatnonzero(counts)
    df = np.append(counts[shown], residual_df)
    squares = np.append(np.bincount(assign, effects * effects, len(labels) + 1)[1:][shown], rss)
    with np.errstate(all="ignore"):
        means = squares / df
    tests = significance_columns("F", df, np.append(squares[:-1], np.nan), means[-1], residual_df)
    columns = {"Df": df, "Sum Sq": squares, "Mean Sq": means, "F value": tests["F"], "Pr(>F)": tests["Pr(>F)"]}
    return AnovaTable.of(columns, [*(labels[term] for term in shown.tolist()), "Residuals"], heading)


def wald_tests(estimates: np.ndarray, errors: np.ndarray, df: float | None) -> tuple[np.ndarray, list[str]]:
    """A table of coefficients and its column names, with t tests on `df` degrees of freedom, or z tests for None."""
    from scipy.special import ndtr, stdtr

    with np.errstate(all="ignore"):
        ratios = estimates / errors
    letter, tails = ("z", ndtr(-np.abs(ratios))) if df is None else ("t", stdtr(df, -np.abs(ratios)))
    names = ["Estimate", "Std. Error", f"{letter} value", f"Pr(>|{letter}|)"]
    return np.array([estimates, errors, ratios, 2 * tails]).T, names
