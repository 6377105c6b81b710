"""Trees of events: a node predicts a shrunken rate, its tally is its events, and its risk is Poisson's deviance."""

from dataclasses import dataclass

import numpy as np

from rflex.formatting.named_list import NamedList
from rflex.trees.cart.methods.method import Method, plain
from rflex.trees.cart.methods.scoring import POISSON, Observed, Scoring
from rflex.trees.cart.rounding import brief
from rflex.trees.cart.tree import Tree


@dataclass(frozen=True, eq=False)
class Rates(Method):
    """`error_scale` is R's `parms$method`: cross-validation measures deviance (1) or square roots (2)."""

    name, title, last_extra = "poisson", "Rates regression", 2

    shrink: float
    error_scale: int

    @property
    def parms(self) -> NamedList:
        return NamedList(shrink=self.shrink, method=self.error_scale)

    def scoring(self, observed: Observed) -> Scoring:
        weights, y, exposure = observed.row_weights(), observed.y, observed.row_exposures()
        shrink = self.shrink / observed.weight_of_one_case() ** 0.5
        return Scoring(POISSON, weights, exposure * weights, y * weights, y, exposure, shrink, self.error_scale == 2)

    def shown_response(self, observed: Observed) -> tuple[np.ndarray, list[str] | None]:
        return np.column_stack([observed.row_exposures(), observed.y]), ["time", "events"]

    def value_names(self, tree: Tree) -> list[str]:
        return ["1", "2"]

    def residuals(self, tree: Tree, ends: np.ndarray, observed: Observed, kind: str) -> np.ndarray:
        y, expected = observed.y, tree.nodes["value"][ends] * observed.row_exposures()
        if kind == "deviance":
            deviance = 2 * (np.where(y > 0, y * np.log(y / expected), 0) - (y - expected))
            return np.sign(y - expected) * np.sqrt(np.maximum(deviance, 0))
        return y - expected if kind == "usual" else np.where(y == expected, 0, (y - expected) / np.sqrt(expected))

    def statistics(self, tree: Tree, shown: list[int], digits: int) -> list[str]:
        nodes = tree.nodes[shown]
        pairs = zip(self.node_values(tree)[shown].tolist(), (nodes["risk"] / nodes["weight"]).tolist())
        return [
            f"  events={plain(events, 7)},  estimated rate={plain(rate, digits)} , mean deviance={plain(risk, digits)} "
            for (rate, events), risk in pairs
        ]

    def count_labels(self, tree: Tree, digits: int) -> list[str]:
        pairs = zip(tree.tallies[:, 0].tolist(), tree.nodes["size"].tolist())
        return [f"{plain(events, digits)}/{size}" for events, size in pairs]

    @property
    def usual_extra(self) -> int:
        return 101

    def captions(self, tree: Tree, kind: int, digits: int, varlen: int) -> list[list[str]]:
        captions = []
        for (rate, events), size in zip(self.node_values(tree).tolist(), tree.nodes["size"].tolist()):
            detail = brief(events, digits) + (f" / {brief(size, digits)}" if kind == 1 else "")
            captions.append([brief(rate, digits), detail] if kind else [brief(rate, digits)])
        return captions


class Hazards(Rates):
    """Rates on times that are rescaled so that the whole sample's hazard is 1."""

    name, title = "exp", "Survival regression"

    def response_name(self, typed: str) -> str:
        return "Surv"
