"""R's text for a tree: `print`, `printcp` and `summary`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, invisible
from rflex.formatting.collation import sorted_levels
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.printing import matrix_text, vector_text
from rflex.formatting.rounding import r_round, signif
from rflex.formatting.strings import display_width, format_strings
from rflex.numerics.sums import r_sum
from rflex.trees.cart.branches import branch_labels
from rflex.trees.cart.components import CP_COLUMNS, cptable, importances
from rflex.trees.cart.methods.method import jointly
from rflex.trees.cart.state import RpartModel, RpartState, as_tree
from rflex.trees.cart.tree import LEFT, NEITHER, RIGHT

_SIDE_LETTERS = {LEFT: "L", NEITHER: "-", RIGHT: "R"}


def _size_line(fit: RpartState) -> str:
    size, omitted = fit.tree.nodes["size"][0], fit.rows.missingness()
    return f"n={size} ({omitted})" if omitted else f"n= {size} "


def _table_text(fit: RpartState, digits: int) -> str:
    n_columns, n_rows = fit.cp_columns.shape
    return matrix_text(fit.cp_columns.T, range(1, n_rows + 1), CP_COLUMNS[:n_columns], digits=digits)


def tree_text(fit: RpartState, digits: int, minlength: int, spaces: int, nsmall: int) -> str:
    nodes = fit.tree.nodes
    columns = zip(
        fit.tree.shape.indents,
        format_numbers(nodes["number"]),
        branch_labels(fit, digits, minlength),
        nodes["size"].tolist(),
        jointly(nodes["risk"], digits),
        fit.method.printed_values(fit.tree, digits, nsmall),
        fit.tree.is_inner.tolist(),
    )
    lines = (
        f"{' ' * (spaces * depth)}{number}) {label} {size} {risk} {value} {' ' if is_inner else '*'}"
        for depth, number, label, size, risk, value, is_inner in columns
    )
    legend = f"node), split, n, {fit.method.legend}"
    return "\n".join([_size_line(fit), "", legend, "      * denotes terminal node", "", *lines])


@invisible
def printcp(x: RpartModel, digits: int = 5) -> pd.DataFrame:
    """Print a tree's table of complexities and cross-validated errors, and return it.

    Parameters
    ----------
    x : tree from `rpart`
    digits : int

    Returns
    -------
    DataFrame
        `CP`, `nsplit` and `rel error`, and after cross-validation `xerror` and `xstd`.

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
        f"\n{fit.method.title} tree:\n{fit.call.r_text()}\n",
        "Variables actually used in tree construction:",
        vector_text(np.array(used, dtype=object), quote=False) if used else "character(0)",
        f"\nRoot node error: {number_text(risk, digits)}/{size} = {number_text(risk / size, digits)}\n",
        f"{_size_line(fit)}\n",
        _table_text(fit, digits),
        sep="\n",
    )
    return cptable(fit)


def summary_text(fit: RpartState, cp: float, digits: int) -> str:
    lines = ["Call:", fit.call.r_text(), f"  {_size_line(fit)}", "", _table_text(fit, digits)]
    if totals := importances(fit):
        earned = np.array(list(totals.values()))
        percent = r_round(100 * earned / r_sum(earned))
        if (percent > 0).any():
            names = [name for name, share in zip(totals, percent) if share > 0]
            lines += ["", "Variable importance", vector_text(percent[percent > 0], names)]
    return "\n".join([*lines, *_node_lines(fit, cp, digits), ""])


def _node_lines(fit: RpartState, cp: float, digits: int) -> Iterator[str]:
    nodes = fit.tree.nodes
    wanted = np.flatnonzero(nodes["complexity"][np.maximum(nodes["parent"], 0)] > cp)
    shown = wanted[np.argsort(nodes["number"][wanted])].tolist() or [0]
    sizes, rounded = nodes["size"].tolist(), signif(nodes["complexity"], digits).tolist()
    blocks = _SplitBlocks(fit, digits)
    with np.errstate(divide="ignore", invalid="ignore"):
        accounts = fit.method.statistics(fit.tree, shown, digits)
    for position, statistics in zip(shown, accounts):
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


class _SplitBlocks:
    """The lists of a node's splits. Cuts are padded to the widest in the whole tree."""

    def __init__(self, fit: RpartState, digits: int) -> None:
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
