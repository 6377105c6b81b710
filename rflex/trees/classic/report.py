"""R's text and tables of a tree."""

import string
from collections.abc import Sequence

import numpy as np
import pandas as pd

from rflex.arguments import as_count
from rflex.base.summaries import VectorSummary
from rflex.formatting.abbreviation import abbreviate
from rflex.formatting.numbers import format_numbers, number_text, undefined_as_nan
from rflex.formatting.printing import vector_text
from rflex.formatting.rounding import r_round, signif
from rflex.trees.classic.state import TreeState
from rflex.trees.node_table import NodeTable

LEVEL_LETTERS = string.ascii_lowercase + "012345"


def level_length(pretty: int | None) -> int | None:
    """None for letters, 0 for whole names, and otherwise the length of their abbreviations."""
    return None if pretty is None else as_count(pretty, "pretty")


def _conditions(fit: TreeState, length: int | None, gap: str) -> dict[int, tuple[str, str]]:
    """Both branches of each inner node's position, without the predictor's name."""
    table, found = fit.nodes.table, {}
    names: dict[int, Sequence[str]] = {}
    for j in fit.nodes.used:
        if levels := fit.predictors.levels[j]:
            names[j] = LEVEL_LETTERS if length is None else abbreviate(levels, length) if length else levels
    start, comma = (":", "") if length is None else (": ", ",")
    inner = np.flatnonzero(fit.nodes.is_inner)
    splits = table[["predictor", "cut", "left_levels", "right_levels"]][inner].tolist()
    for position, (j, cut, *sides) in zip(inner.tolist(), splits):
        if j in names:
            left, right = (comma.join(name for i, name in enumerate(names[j]) if side >> i & 1) for side in sides)
            found[position] = start + left, start + right
        else:
            found[position] = f"{gap}<{gap}{cut:g}", f"{gap}>{gap}{cut:g}"
    return found


def branch_pairs(fit: TreeState, length: int | None) -> dict[int, tuple[str, str]]:
    names = [fit.predictors.names[j] if j >= 0 else "" for j in fit.nodes.table["predictor"].tolist()]
    return {i: (names[i] + left, names[i] + right) for i, (left, right) in _conditions(fit, length, " ").items()}


def node_frame(fit: TreeState) -> NodeTable:
    table, conditions = fit.nodes.table, _conditions(fit, None, "")
    cuts = [conditions.get(position, ("", "")) for position in range(len(table))]
    columns = {
        "var": pd.Categorical.from_codes(table["predictor"] + 1, pd.Index(["<leaf>", *fit.predictors.names])),
        "n": table["weight"],
        "dev": table["deviance"],
        "yval": fit.class_values(fit.nodes.classes) if fit.class_names else table["value"],
        "splits.cutleft": [left for left, _ in cuts],
        "splits.cutright": [right for _, right in cuts],
    }
    chances = {f"yprob.{name}": column for name, column in zip(fit.class_names, fit.nodes.chances.T)}
    return NodeTable(columns | chances, table["number"].astype(np.int64))


def tree_text(fit: TreeState, length: int | None, spaces: int, digits: int) -> str:
    table, names, n_classes = fit.nodes.table, fit.class_names, fit.nodes.n_classes
    numbers = format_numbers(table["number"])
    if n_classes:
        cells = format_numbers(fit.nodes.chances, digits)
        chances = (" ".join(cells[start : start + n_classes]) for start in range(0, len(cells), n_classes))
        values = [f"{names[k]} ( {text} )" for k, text in zip(fit.nodes.classes.tolist(), chances)]
    else:
        values = format_numbers(signif(table["value"], digits))
    columns = (
        [f"{' ' * spaces * depth}{number})" for depth, number in zip(fit.nodes.shape.indents, numbers)],
        fit.nodes.shape.entering_labels(branch_pairs(fit, length)),
        map(number_text, r_round(table["weight"], 2).tolist()),
        format_numbers(signif(table["deviance"], digits)),
        values,
        [" " if is_inner else "*" for is_inner in fit.nodes.is_inner.tolist()],
    )
    heading = "node), split, n, deviance, yval" + ", (yprob)" * bool(n_classes)
    return "\n".join([heading, "      * denotes terminal node", "", *map(" ".join, zip(*columns))])


def summary_text(fit: TreeState, call: str, digits: int) -> str:
    def brief(value: float) -> str:
        return number_text(signif(value, digits), 7)

    nodes, totals, size = fit.nodes, fit.totals(), fit.nodes.n_leaves
    weight, deviance = float(nodes.table["weight"][0]), nodes.deviance
    lines = ["", "Classification tree:" if nodes.n_classes else "Regression tree:", call]
    if len(nodes.used) < len(fit.predictors.names):
        used = np.array([fit.predictors.names[j] for j in nodes.used], dtype=object)
        lines += ["Variables actually used in tree construction:", vector_text(used)]
    mean = brief(_ratio(deviance, weight - size))
    lines += [
        f"Number of terminal nodes:  {size} ",
        f"Residual mean deviance:  {mean} = {brief(deviance)} / {brief(weight - size)} ",
    ]
    if nodes.n_classes:
        counts = f"{number_text(totals.misclassified, 7)} / {number_text(weight, 7)}"
        lines.append(f"Misclassification error rate: {brief(_ratio(totals.misclassified, weight))} = {counts} ")
    else:
        figures = VectorSummary({name: signif(value, digits) for name, value in totals.residual_figures.items()})
        lines += ["Distribution of residuals:", figures.r_text()]
    return "\n".join(lines)


def _ratio(top: float, bottom: float) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(undefined_as_nan(np.divide(top, bottom))) if top == top else top
