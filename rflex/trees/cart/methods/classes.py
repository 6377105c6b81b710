"""Classification trees: a node predicts the class of least expected loss, which is its risk."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.arguments import warn
from rflex.columns.column import ColumnType
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c, format_numbers
from rflex.formatting.strings import format_strings
from rflex.numerics.sums import column_sums
from rflex.trees.abbreviation import shorten
from rflex.trees.cart.methods.method import Method, plain
from rflex.trees.cart.methods.scoring import GINI, INFORMATION, Observed, Scoring
from rflex.trees.cart.rounding import brief, decimals
from rflex.trees.cart.tree import Tree

CLASSES_ON_A_LINE = 4


@dataclass(frozen=True, eq=False)
class Classes(Method):
    """`response_type` has all the declared classes, and the arrays those up to the last that occurs.

    `impurity` is R's `parms$split`: Gini's (1) or the information (2).
    """

    name, title, legend, last_extra = "class", "Classification", "loss, yval, (yprob)", 11

    response_type: ColumnType
    class_weights: np.ndarray
    prior: np.ndarray
    loss: np.ndarray
    impurity: int

    @property
    def parms(self) -> NamedList:
        return NamedList(prior=self.prior.copy(), loss=self.loss.copy(), split=self.impurity)

    @property
    def class_type(self) -> ColumnType:
        return self.response_type

    def scoring(self, observed: Observed) -> Scoring:
        from rflex.trees.cart._problem import expected_losses

        weights, classes = observed.row_weights(), observed.y
        # Plain running sums in R's order: the altered priors are 1 only up to rounding, which decides ties.
        share = np.bincount(classes, weights) / np.cumsum(weights)[-1]
        (mass, total, unit_loss), occurs = expected_losses(self.loss, self.prior), share > 0
        scale = self.prior.copy()
        scale[occurs] /= share[occurs]
        mass[occurs] /= total * share[occurs]
        return Scoring(
            GINI if self.impurity == 1 else INFORMATION,
            weights,
            mass=mass[classes] * weights,
            amount=weights,
            width=len(scale),
            classes=classes,
            loss=self.loss.ravel(),
            unit_loss=unit_loss,
            class_mass=mass,
            class_scale=scale,
        )

    def warn_of_xerror(self) -> None:
        if (self.loss != self.loss.T).any():
            warn("xerror is R's, which uses the transpose of an asymmetric loss matrix, so it can mislead")

    def shown_response(self, observed: Observed) -> tuple[np.ndarray, list[str] | None]:
        return observed.y + 1, None

    def probabilities(self, tree: Tree) -> np.ndarray:
        masses = tree.tallies[:, :-1] * (self.prior / np.where(self.class_weights > 0, self.class_weights, 1))
        with np.errstate(invalid="ignore"):
            return masses / column_sums(masses.T)[:, None]

    def node_values(self, tree: Tree) -> np.ndarray:
        return np.column_stack([tree.nodes["value"], tree.tallies[:, :-1], self.probabilities(tree), _shares(tree)])

    def value_names(self, tree: Tree) -> list[str]:
        return [*(f"V{j + 1}" for j in range(1 + 2 * len(self.prior))), "nodeprob"]

    def residuals(self, tree: Tree, ends: np.ndarray, observed: Observed, kind: str) -> np.ndarray:
        if kind == "usual":
            return self.loss[observed.y, tree.classes[ends]]
        chance = self.probabilities(tree)[ends, observed.y]
        return (1 - chance) / chance if kind == "pearson" else -2 * np.log(chance)

    def printed_values(self, tree: Tree, digits: int, nsmall: int) -> list[str]:
        chances, width = self.probabilities(tree), len(self.prior)
        cells = format_numbers(chances, digits, nsmall) if width < 5 else [plain(p, 2) for p in chances.flat]
        names = tree.named(self.levels)
        return [f"{name} ({' '.join(cells[i * width : (i + 1) * width])})" for i, name in enumerate(names)]

    def statistics(self, tree: Tree, shown: list[int], digits: int) -> list[str]:
        names, values, width, texts = tree.named(self.levels), self.node_values(tree)[shown], len(self.prior), []
        losses = (tree.nodes["risk"][shown] / (tree.nodes["weight"][0] * values[:, -1])).tolist()
        for name, row, loss in zip(format_strings(names[position] for position in shown), values.tolist(), losses):
            counts = " ".join(format_c(count, 6, width=5) for count in row[1 : 1 + width])
            chances = " ".join(format_c(chance, 3, "f", 5) for chance in row[1 + width : -1])
            texts.append(
                f"  predicted class={name}  expected loss={plain(loss, digits)}  P(node) ={plain(row[-1], digits)}\n"
                f"    class counts: {counts}\n   probabilities: {chances} "
            )
        return texts

    def value_labels(self, tree: Tree, digits: int) -> list[str]:
        return tree.named(self.levels)

    def count_labels(self, tree: Tree, digits: int) -> list[str]:
        return ["/".join(plain(count, digits) for count in counts) for counts in tree.tallies[:, :-1].tolist()]

    @property
    def usual_extra(self) -> int:
        return 106 if len(self.prior) == 2 else 104

    def captions(self, tree: Tree, kind: int, digits: int, varlen: int) -> list[list[str]]:
        chances = self.probabilities(tree) * (_shares(tree)[:, None] if kind >= 9 else 1)
        names, counts = tree.named(shorten(self.levels, varlen)), tree.tallies[:, :-1].tolist()
        nodes = zip(names, tree.classes.tolist(), counts, chances.tolist())
        return [_lines(name, fitted, weights, shares, kind, digits) for name, fitted, weights, shares in nodes]


def _shares(tree: Tree) -> np.ndarray:
    """Each node's probability under the priors."""
    return tree.tallies[:, -1] / tree.nodes["weight"][0]


def _in_lines(cells: list[str]) -> str:
    """Many classes take lines of equal length, so that their boxes stay narrow."""
    length = math.ceil(len(cells) / math.ceil(len(cells) / CLASSES_ON_A_LINE))
    return "\n".join("  ".join(cells[start : start + length]) for start in range(0, len(cells), length))


def _lines(name: str, fitted: int, counts: list[float], chances: list[float], kind: int, digits: int) -> list[str]:
    total, places = sum(counts), abs(digits)
    if kind == 0:
        return [name]
    if kind == 1:
        detail = _in_lines([brief(count, digits) for count in counts])
    elif kind <= 3:
        detail = f"{brief(counts[fitted] if kind == 2 else total - counts[fitted], -places)} / {brief(total, -places)}"
    elif kind in (4, 5, 9):
        detail = _in_lines([decimals(chance, places).removeprefix("0") for chance in chances])
    else:
        detail = decimals(chances[fitted if kind == 8 else 1], places)
    return [detail] if kind in (5, 7, 11) else [name, detail]
