"""What a method must say. The defaults suit a tree whose nodes each predict a number."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from rflex.columns.column import ColumnType
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c, format_numbers
from rflex.formatting.rounding import signif
from rflex.trees.cart.methods.scoring import Observed, Scoring
from rflex.trees.cart.tree import Tree


def plain(number: float, digits: int) -> str:
    return format_c(number, digits, width=0)


def jointly(values: np.ndarray, digits: int) -> list[str]:
    return format_numbers(signif(values, digits))


@dataclass(frozen=True, eq=False)
class Method(ABC):
    """A subclass's fields are its `parms`. Texts come one for each node."""

    name: ClassVar[str]
    title: ClassVar[str]
    legend: ClassVar[str] = "deviance, yval"
    last_extra: ClassVar[int]  # of those that `prp` takes

    @property
    def parms(self) -> NamedList | None:
        return None

    @property
    def class_type(self) -> ColumnType | None:
        return None

    @property
    def levels(self) -> list[str]:
        """The declared classes."""
        return list(self.class_type.levels) if self.class_type else []

    @abstractmethod
    def scoring(self, observed: Observed) -> Scoring: ...

    def warn_of_xerror(self) -> None:  # noqa: B027
        """Say where R's cross-validated errors can mislead."""

    def shown_response(self, observed: Observed) -> tuple[np.ndarray, list[str] | None]:
        """R's component `y`, and the names of its columns."""
        return observed.y.copy(), None

    def response_name(self, typed: str) -> str:
        """What the rules call the response."""
        return typed

    def probabilities(self, tree: Tree) -> np.ndarray:
        """A column for each class, up to the last that occurs."""
        return np.empty((len(tree.nodes), 0))

    def node_values(self, tree: Tree) -> np.ndarray:
        """R's `frame$yval2`, or `yval` where there is none, as a matrix."""
        return np.column_stack([tree.nodes["value"], tree.tallies])

    def value_names(self, tree: Tree) -> list[str]:
        """The columns of `frame$yval2`."""
        return []

    def improvement_units(self, tree: Tree) -> np.ndarray:
        """What an improvement of 1 at each node adds to a predictor's importance."""
        return np.ones(len(tree.nodes))

    @abstractmethod
    def residuals(self, tree: Tree, ends: np.ndarray, observed: Observed, kind: str) -> np.ndarray: ...

    def printed_values(self, tree: Tree, digits: int, nsmall: int) -> list[str]:
        return jointly(tree.nodes["value"], digits)

    @abstractmethod
    def statistics(self, tree: Tree, shown: list[int], digits: int) -> list[str]:
        """What `summary` says of the nodes at these positions."""

    def value_labels(self, tree: Tree, digits: int) -> list[str]:
        """What `text` writes at the nodes."""
        return [plain(value, digits) for value in tree.nodes["value"].tolist()]

    @abstractmethod
    def count_labels(self, tree: Tree, digits: int) -> list[str]:
        """What `use_n` adds to that."""

    @property
    @abstractmethod
    def usual_extra(self) -> int:
        """The `extra` of `rpart_plot`."""

    @abstractmethod
    def captions(self, tree: Tree, kind: int, digits: int, varlen: int) -> list[list[str]]:
        """The lines of each box of `prp`, for an `extra` below 100."""

    def share_separator(self, kind: int) -> str:
        """What stands between those lines and the node's share of the weight."""
        return "\n"
