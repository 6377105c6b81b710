"""The printed text of a forest."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from rflex.formatting.numbers import format_c, format_numbers, number_text
from rflex.formatting.printing import matrix_text
from rflex.formatting.rounding import r_round
from rflex.trees.forest.model import RandomForest
from rflex.unconverted import Components


def cat(value: float) -> str:
    return "NaN" if np.isnan(value) else number_text(float(value), 7)


def forest_text(model: RandomForest) -> str:
    lines = [
        "",
        "Call:",
        f" {' '.join(model.call.lines())} ",
        f"               Type of random forest: {model.type}",
        f"                     Number of trees: {cat(model.ntree)}",
        f"No. of variables tried at each split: {model.mtry}",
        "",
    ]
    test = model.test
    if model.confusion is not None and model.err_rate is not None:
        lines += _error_lines("        OOB estimate of  error rate", model.err_rate, model.confusion)
        if test is not None and test.confusion is not None:
            lines += _error_lines("                Test set error rate", test.err_rate, test.confusion)
    if model.mse is not None and model.rsq is not None:
        lines += _variance_lines("          Mean of squared residuals", model.mse[-1], model.rsq[-1])
        if test is not None and test.mse is not None:
            lines += _variance_lines("                       Test set MSE", r_round(test.mse[-1], 2), test.rsq[-1])
    if model.coefs is not None:
        intercept, slope = map(cat, model.coefs)
        lines += ["  Bias correction applied:", f"  Intercept:  {intercept} ", f"      Slope:  {slope} "]
    return "\n".join(lines)


def _error_lines(label: str, rates: pd.DataFrame, confusion: pd.DataFrame) -> list[str]:
    table = matrix_text(confusion.to_numpy(float), confusion.index.tolist(), confusion.columns.tolist())
    return [f"{label}: {cat(r_round(rates.to_numpy()[-1, 0] * 100, 2))}%", "Confusion matrix:", table]


def _variance_lines(label: str, mse: float, rsq: float) -> list[str]:
    return [f"{label}: {cat(mse)}", f"                    % Var explained: {cat(r_round(100 * rsq, 2))}"]


def _figure(value: float, digits: int, style: str, width: int) -> str:
    """As C prints it, where 0/0 has its sign bit set."""
    return "-nan".rjust(width) if np.isnan(value) else format_c(value, digits, style, width)


def tracer(
    errors: np.ndarray, every: int, truth: np.ndarray, test_truth: np.ndarray | None, has_test: bool
) -> Callable[[range], None]:
    """What prints `do_trace`'s lines for the trees of a batch. `errors` fills as the forest grows."""
    truths = [truth] if test_truth is None else [truth, test_truth]
    if errors.ndim == 2:
        header = "     |      Out-of-bag   |" + "       Test set    |" * has_test
        header += "\nTree |" + "      MSE  %Var(y) |" * (1 + has_test)
        variances = [np.var(values) for values in truths]

        def line(tree: int) -> str:
            with np.errstate(all="ignore"):
                pairs = [(mse, 100 * mse / variance) for mse, variance in zip(errors[tree], variances)]
            return f"{tree + 1:4d} |" + "".join(f" {_figure(a, 4, 'g', 8)} {_figure(b, 2, 'f', 8)} |" for a, b in pairs)

    else:
        classes = "".join(f"{k:7d}" for k in range(1, errors.shape[2]))
        header = f"ntree      OOB{classes}" + f"|    Test{classes}" * (test_truth is not None)

        def line(tree: int) -> str:
            parts = ["".join(f"{_figure(100 * rate, 2, 'f', 6)}%" for rate in rates) for rates in errors[tree]]
            return f"{tree + 1:5d}: " + "| ".join(parts[: len(truths)])

    def trace(numbers: range) -> None:
        lines = [header] * (numbers.start == 0) + [line(tree) for tree in numbers if (tree + 1) % every == 0]
        if lines:
            print("\n".join(lines), flush=True)

    return trace


class Contents(Components):
    """R's default summary of a list: the `Length`, `Class` and `Mode` of each component."""

    def __init__(self, model: RandomForest) -> None:
        measures = ["importance", "importanceSD", "localImportance", "proximity", "ntree", "mtry", "forest"]
        if model.type == "regression":
            names = ["mse", "rsq", "oob.times", *measures, "coefs"]
        else:
            names = ["err.rate", "confusion", "votes", "oob.times", "classes", *measures]
        rows = {"call": (len(model.call.expressions) + 1, "-none-", "call")}
        rows |= {name: _described(model[name]) for name in ("type", "predicted", *names, "y", "test", "inbag")}
        if model.votes is not None:
            rows["votes"] = (model.votes.size, "matrix", "numeric")
        if not model.spec.is_xy:
            rows["terms"] = (2 + model.terms.has_response, "terms", "call")
        if model.rows.n_omitted:
            rows["na.action"] = (model.rows.n_omitted, "exclude" if model.rows.pads else "omit", "numeric")
        self.table = pd.DataFrame(list(rows.values()), list(rows), ["Length", "Class", "Mode"])

    def r_text(self, digits: int | None = None) -> str:
        cells = self.table.assign(Length=format_numbers(self.table.Length.to_numpy())).to_numpy(object)
        return matrix_text(cells, self.table.index, self.table.columns, quote=False)


def _described(value: Any) -> tuple[int, str, str]:
    if value is None or isinstance(value, dict):
        return len(value or ()), "-none-", "NULL" if value is None else "list"
    dtype = getattr(value, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return len(value), "ordered" if dtype.ordered else "factor", "numeric"
    return int(np.size(value)), "-none-", "character" if isinstance(value, str) or dtype == "object" else "numeric"
