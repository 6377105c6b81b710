"""Regression trees: a node predicts the mean, and its risk is the sum of squares."""

from dataclasses import dataclass

import numpy as np

from rflex.trees.cart.methods.method import Method, plain
from rflex.trees.cart.methods.scoring import ANOVA, Observed, Scoring
from rflex.trees.cart.rounding import brief
from rflex.trees.cart.tree import Tree


@dataclass(frozen=True, eq=False)
class Means(Method):
    name, title, last_extra = "anova", "Regression", 1

    def scoring(self, observed: Observed) -> Scoring:
        weights, y = observed.row_weights(), observed.y
        return Scoring(ANOVA, weights, mass=weights, amount=y if observed.weights is None else y * weights, y=y)

    def improvement_units(self, tree: Tree) -> np.ndarray:
        return tree.nodes["risk"]

    def residuals(self, tree: Tree, ends: np.ndarray, observed: Observed, kind: str) -> np.ndarray:
        return observed.y - tree.nodes["value"][ends]

    def statistics(self, tree: Tree, shown: list[int], digits: int) -> list[str]:
        nodes = tree.nodes[shown]
        pairs = zip(nodes["value"].tolist(), (nodes["risk"] / nodes["weight"]).tolist())
        return [f"  mean={plain(mean, digits)}, MSE={plain(risk, digits)} " for mean, risk in pairs]

    def count_labels(self, tree: Tree, digits: int) -> list[str]:
        return [f"n={size}" for size in tree.nodes["size"].tolist()]

    @property
    def usual_extra(self) -> int:
        return 100

    def captions(self, tree: Tree, kind: int, digits: int, varlen: int) -> list[list[str]]:
        pairs = zip(tree.nodes["value"].tolist(), tree.nodes["size"].tolist())
        return [[brief(mean, digits), f"n={brief(size, digits)}"][: 1 + kind] for mean, size in pairs]

    def share_separator(self, kind: int) -> str:
        return "  " if kind == 1 else "\n"
