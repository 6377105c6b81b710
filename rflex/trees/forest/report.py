"""The printed text of a forest."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c, format_numbers, number_text
from rflex.formatting.printing import matrix_text
from rflex.formatting.rounding import r_round
from rflex.hints import RowResult
from rflex.model import Components, Model
from rflex.trees.forest.state import ForestState, Outcome
from rflex.trees.forest.tables import class_errors, explained


def cat(value: float) -> str:
    return "NaN" if np.isnan(value) else number_text(float(value), 7)


def forest_text(state: ForestState) -> str:
    lines = [
        "",
        "Call:",
        f" {' '.join(state.call.lines())} ",
        f"               Type of random forest: {state.kind}",
        f"                     Number of trees: {cat(state.n_trees)}",
        f"No. of variables tried at each split: {state.mtry}",
        "",
    ]
    oob, test = state.out_of_bag, state.test
    if state.is_regression:
        lines += _variance_lines("          Mean of squared residuals", state, oob, float)
        lines += _variance_lines("                       Test set MSE", state, test, lambda mse: r_round(mse, 2))
    else:
        lines += _error_lines("        OOB estimate of  error rate", state, oob)
        lines += _error_lines("                Test set error rate", state, test)
    if state.bias_line is not None:
        intercept, slope = map(cat, state.bias_line)
        lines += ["  Bias correction applied:", f"  Intercept:  {intercept} ", f"      Slope:  {slope} "]
    return "\n".join(lines)


def _error_lines(label: str, state: ForestState, outcome: Outcome | None) -> list[str]:
    if outcome is None or outcome.errors is None:
        return []
    classes = state.response.levels
    counts = outcome.confusion(len(classes))
    table = matrix_text(np.column_stack([counts, class_errors(counts)]), classes, [*classes, "class.error"])
    return [f"{label}: {cat(r_round(outcome.errors[-1, 0] * 100, 2))}%", "Confusion matrix:", table]


def _variance_lines(
    label: str, state: ForestState, outcome: Outcome | None, rounded: Callable[[float], float]
) -> list[str]:
    if outcome is None or outcome.errors is None or (shares := explained(state, outcome)) is None:
        return []
    percentage = cat(r_round(100 * shares[-1], 2))
    return [f"{label}: {cat(rounded(outcome.errors[-1]))}", f"                    % Var explained: {percentage}"]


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

    table: pd.DataFrame

    def r_text(self, digits: int | None = None) -> str:
        cells = self.table.assign(Length=format_numbers(self.table.Length.to_numpy())).to_numpy(object)
        return matrix_text(cells, self.table.index, self.table.columns, quote=False)


def contents(model: Model[ForestState]) -> Contents:
    state = model.state
    measures = ["importance", "importanceSD", "localImportance", "proximity", "ntree", "mtry", "forest"]
    if state.is_regression:
        names = ["mse", "rsq", "oob.times", *measures, "coefs"]
    else:
        names = ["err.rate", "confusion", "votes", "oob.times", "classes", *measures]
    rows = {"call": (len(state.call.expressions) + 1, "-none-", "call")}
    rows |= {name: _described(model[name]) for name in ("type", "predicted", *names, "y", "test", "inbag")}
    if "votes" in rows:
        rows["votes"] = (rows["votes"][0], "matrix", "numeric")
    if not state.spec.is_xy:
        rows["terms"] = (2 + state.spec.terms.has_response, "terms", "call")
    if state.rows.n_omitted:
        rows["na.action"] = (state.rows.n_omitted, "exclude" if state.rows.pads else "omit", "numeric")
    return Contents(pd.DataFrame(list(rows.values()), list(rows), ["Length", "Class", "Mode"]))


def _described(value: RowResult | NamedList | str | int | None) -> tuple[int, str, str]:
    if value is None or isinstance(value, dict):
        return len(value or ()), "-none-", "NULL" if value is None else "list"
    dtype, size = getattr(value, "dtype", None), int(np.size(value))
    if isinstance(dtype, pd.CategoricalDtype):
        return size, "ordered" if dtype.ordered else "factor", "numeric"
    return size, "-none-", "character" if isinstance(value, str) or dtype == "object" else "numeric"
