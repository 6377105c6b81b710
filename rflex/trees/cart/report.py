"""R's text for a tree: `print`, `printcp` and `summary`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, public
from rflex.formatting.collation import sorted_levels
from rflex.formatting.numbers import format_c, format_numbers, number_text
from rflex.formatting.printing import matrix_text, vector_text
from rflex.formatting.rounding import r_round, signif
from rflex.formatting.strings import display_width, format_strings
from rflex.numerics.sums import r_sum
from rflex.trees.cart.branches import branch_labels
from rflex.trees.cart.model import CP_COLUMNS, Rpart, as_tree
from rflex.trees.cart.tree import LEFT, NEITHER, RIGHT
from rflex.unconverted import SummaryOfFit

_TITLES = {
    "anova": "Regression",
    "class": "Classification",
    "poisson": "Rates regression",
    "exp": "Survival regression",
}
_SIDE_LETTERS = {LEFT: "L", NEITHER: "-", RIGHT: "R"}


def _jointly(values: Any, digits: int) -> list[str]:
    return format_numbers(signif(values, digits))


def _size_line(fit: Rpart) -> str:
    size, omitted = fit.tree.nodes["size"][0], fit.rows.missingness()
    return f"n={size} ({omitted})" if omitted else f"n= {size} "


def class_names(fit: Rpart, levels: list[str] | None = None) -> list[str]:
    """The class that each node predicts."""
    names = levels or fit.ylevels or []
    return [names[int(value) - 1] for value in fit.tree.nodes["value"].tolist()]


def _table_text(fit: Rpart, digits: int) -> str:
    n_columns, n_rows = fit.cp_columns.shape
    return matrix_text(fit.cp_columns.T, range(1, n_rows + 1), CP_COLUMNS[:n_columns], digits=digits)


def tree_text(fit: Rpart, digits: int, minlength: int, spaces: int, nsmall: int) -> str:
    nodes = fit.tree.nodes
    if fit.method == "class":
        chances, width = fit.probabilities, fit.probabilities.shape[1]
        cells = (
            format_numbers(chances, digits, nsmall) if width < 5 else [format_c(p, 2, width=0) for p in chances.flat]
        )
        values = [f"{name} ({' '.join(cells[i * width : (i + 1) * width])})" for i, name in enumerate(class_names(fit))]
    else:
        values = _jointly(nodes["value"], digits)
    columns = zip(
        nodes["depth"].tolist(),
        format_numbers(nodes["number"]),
        branch_labels(fit, digits, minlength),
        nodes["size"].tolist(),
        _jointly(nodes["risk"], digits),
        values,
        fit.tree.is_inner.tolist(),
    )
    lines = (
        f"{' ' * (spaces * depth)}{number}) {label} {size} {risk} {value} {' ' if is_inner else '*'}"
        for depth, number, label, size, risk, value, is_inner in columns
    )
    legend = "node), split, n, " + ("loss, yval, (yprob)" if fit.method == "class" else "deviance, yval")
    return "\n".join([_size_line(fit), "", legend, "      * denotes terminal node", "", *lines])


@public
def printcp(x: Rpart, digits: int = 5) -> pd.DataFrame:
    """Print a tree's table of complexities and cross-validated errors, and return it.

    Parameters
    ----------
    x : tree from `rpart`
    digits : int

    Examples
    --------
    >>> table = printcp(rpart("Kyphosis ~ Age + Start", data("kyphosis"), xval=0))
    <BLANKLINE>
    Classification tree:
    ...
            CP nsplit rel error
    1 0.176471      0   1.00000
    2 0.019608      1   0.82353
    3 0.010000      4   0.76471
    """
    fit, digits = as_tree(x, "printcp"), as_digits(digits)
    used = sorted_levels({fit.predictors.names[j] for j in fit.tree.primaries()["predictor"].tolist()})
    risk, size = float(fit.tree.nodes["risk"][0]), int(fit.tree.nodes["size"][0])
    print(
        f"\n{_TITLES[fit.method]} tree:\n{fit.call.r_text()}\n",
        "Variables actually used in tree construction:",
        vector_text(np.array(used, dtype=object), quote=False) if used else "character(0)",
        f"\nRoot node error: {number_text(risk, digits)}/{size} = {number_text(risk / size, digits)}\n",
        f"{_size_line(fit)}\n",
        _table_text(fit, digits),
        sep="\n",
    )
    return fit.cptable.copy()


class TreeSummary(SummaryOfFit):
    """The long account of a tree. As in R, it has the tree's own components."""

    def __init__(self, fit: Rpart, cp: float, digits: int) -> None:
        super().__init__(fit)
        self.cp, self.digits = cp, digits

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.fit, digits or self.digits
        lines = ["Call:", fit.call.r_text(), f"  {_size_line(fit)}", "", _table_text(fit, digits)]
        if totals := fit.importances():
            earned = np.array(list(totals.values()))
            percent = r_round(100 * earned / r_sum(earned))
            if (percent > 0).any():
                names = [name for name, share in zip(totals, percent) if share > 0]
                lines += ["", "Variable importance", vector_text(percent[percent > 0], names)]
        return "\n".join([*lines, *_node_lines(fit, self.cp, digits), ""])


def _node_lines(fit: Rpart, cp: float, digits: int) -> Iterator[str]:
    nodes = fit.tree.nodes
    wanted = np.flatnonzero(nodes["complexity"][np.maximum(nodes["parent"], 0)] > cp)
    shown = wanted[np.argsort(nodes["number"][wanted])].tolist() or [0]
    sizes, rounded = nodes["size"].tolist(), signif(nodes["complexity"], digits).tolist()
    blocks = _SplitBlocks(fit, digits)
    for position, statistics in zip(shown, _statistics(fit, shown, digits)):
        _, _, _, complexity, number, _, right, _, size, first, n_competitors, n_surrogates = nodes[position].item()
        heading = f"Node number {number}: {size} observations"
        if right >= 0 and complexity >= cp:
            heading += f",    complexity param={number_text(rounded[position], 7)}"
        yield from ("", heading, statistics)
        if right < 0 or not complexity > cp:
            continue
        staying = size - sizes[position + 1] - sizes[right]
        rest = f", {staying} observations remain" if staying > 1 else ", 1 observation remains" * staying
        sons = f"left son={2 * number} ({sizes[position + 1]} obs) right son={2 * number + 1} ({sizes[right]} obs)"
        yield f"  {sons}{rest}"
        middle = first + 1 + n_competitors
        yield from blocks.primary(slice(first, middle), size)
        if n_surrogates:
            yield from blocks.surrogate(slice(middle, middle + n_surrogates))


def _statistics(fit: Rpart, shown: list[int], digits: int) -> Iterator[str]:
    def brief(number: float) -> str:
        return format_c(number, digits, width=0)

    nodes, values = fit.tree.nodes[shown], fit.node_values[shown].tolist()
    with np.errstate(divide="ignore", invalid="ignore"):
        weights = fit.tree.nodes["weight"][0] * fit.node_values[shown, -1] if fit.method == "class" else nodes["weight"]
        mean_risks = (nodes["risk"] / weights).tolist()
    if fit.method == "anova":
        yield from (f"  mean={brief(row[0])}, MSE={brief(risk)} " for row, risk in zip(values, mean_risks))
    elif fit.method != "class":
        for (rate, events), risk in zip(values, mean_risks):
            count = format_c(events, 7, width=0)
            yield f"  events={count},  estimated rate={brief(rate)} , mean deviance={brief(risk)} "
    else:
        names, width = class_names(fit), fit.probabilities.shape[1]
        for name, row, risk in zip(format_strings(names[position] for position in shown), values, mean_risks):
            counts = " ".join(format_c(count, 6, width=5) for count in row[1 : 1 + width])
            chances = " ".join(format_c(chance, 3, "f", 5) for chance in row[1 + width : -1])
            yield (
                f"  predicted class={name}  expected loss={brief(risk)}  P(node) ={brief(row[-1])}\n"
                f"    class counts: {counts}\n   probabilities: {chances} "
            )


class _SplitBlocks:
    """The lists of a node's splits. Cuts are padded to the widest in the whole tree."""

    def __init__(self, fit: Rpart, digits: int) -> None:
        splits, levels = fit.tree.splits, fit.predictors.levels
        predictors, directions = splits["predictor"].tolist(), splits["direction"].tolist()
        cuts = [number_text(cut, 7) for cut in signif(splits["cut"], digits).tolist()]
        width = max((len(cut) for cut, j in zip(cuts, predictors) if not levels[j]), default=0)
        self.texts = [
            f"splits as  {''.join(_SIDE_LETTERS[side] for side in fit.tree.sides(i, len(levels[j])))},"
            if levels[j]
            else f"< {cuts[i]:<{width}} to the {'left, ' if directions[i] < 0 else 'right,'}"
            for i, j in enumerate(predictors)
        ]
        self.names, self.counts = [fit.predictors.names[j] for j in predictors], splits["count"].tolist()
        self.improvements = signif(splits["improve"], digits)
        self.agreements, self.adjusted = r_round(splits["improve"], 3), r_round(splits["adj"], 3)

    def _openings(self, block: slice) -> list[str]:
        texts = self.texts[block]
        texts = format_strings(texts) if max(map(display_width, texts)) < 25 else texts
        return [f"      {name} {text}" for name, text in zip(format_strings(self.names[block]), texts)]

    def primary(self, block: slice, size: int) -> Iterator[str]:
        yield "  Primary splits:"
        for opening, gain, count in zip(
            self._openings(block), format_numbers(self.improvements[block]), self.counts[block]
        ):
            yield f"{opening} improve={gain}, ({size - count} missing)"

    def surrogate(self, block: slice) -> Iterator[str]:
        yield "  Surrogate splits:"
        agreements, adjusted = format_numbers(self.agreements[block]), format_numbers(self.adjusted[block])
        for opening, agree, adj, count in zip(self._openings(block), agreements, adjusted, self.counts[block]):
            yield f"{opening} agree={agree}, adj={adj}, ({count} split)"
