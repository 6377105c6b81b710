"""All that is known of a tree from `rpart`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self, TypeAlias

import numpy as np
import pandas as pd

from rflex.formatting.named_list import NamedList
from rflex.model import Model, state_of
from rflex.state import NO_ROWS, Absent, present
from rflex.trees.cart.methods.method import Method
from rflex.trees.cart.methods.scoring import Observed
from rflex.trees.cart.tree import Tree
from rflex.trees.single import SingleTreeState

if TYPE_CHECKING:
    from rflex.trees.cart._descend import Router


@dataclass(frozen=True, eq=False)
class RpartRows:
    ends: np.ndarray  # the position of each row's last node
    observed: Observed
    model: pd.DataFrame | None  # the model frame, under model=True


@dataclass(frozen=True, eq=False)
class RowFacts:
    """What stands in for the rows once they are dropped. The lists say which predictors had only such values."""

    n_weighted: int
    is_whole: list[bool]
    is_binary: list[bool]


@dataclass(frozen=True, eq=False, kw_only=True)
class RpartState(SingleTreeState):
    """`cp_columns` has a row for each column of R's cp table."""

    method: Method
    control: NamedList
    tree: Tree
    cp_columns: np.ndarray
    per_row: RpartRows | Absent
    row_facts: RowFacts | None = None
    # Snipping leaves these two as they were.
    kept_csplit_width: int | None = None
    kept_importance: dict[str, float] | None = None

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Each node's class probabilities under the priors."""
        return self.method.probabilities(self.tree)

    @property
    def n_classes(self) -> int:
        """Up to the last that occurs, and 0 if the tree predicts numbers."""
        return self.probabilities.shape[1]

    @cached_property
    def declared_probabilities(self) -> tuple[np.ndarray, pd.Index]:
        """With the names of the columns. Declared classes after the last that occurs have probability 0."""
        levels = self.method.levels
        return np.pad(self.probabilities, ((0, 0), (0, len(levels) - self.n_classes))), pd.Index(levels)

    @cached_property
    def node_values(self) -> np.ndarray:
        return self.method.node_values(self.tree)

    @property
    def node_classes(self) -> list[str]:
        return self.tree.named(self.method.levels)

    @cached_property
    def router(self) -> "Router":
        from rflex.trees.cart._descend import Router

        tree, n_levels = self.tree, self.predictors.unordered_levels()
        return Router(
            tree.nodes.copy(), tree.splits.copy(), tree.level_sides.copy(), n_levels, self.control["usesurrogate"]
        )

    def __getstate__(self) -> dict[str, object]:
        """A copy makes its own router, which is compiled and cannot be copied."""
        return {name: value for name, value in vars(self).items() if name != "router"}

    @property
    def n_weighted(self) -> int:
        """The rows with a weight above 0."""
        if self.row_facts:
            return self.row_facts.n_weighted
        return int(np.count_nonzero(present(self.per_row).observed.row_weights()))

    def whole_and_binary(self, j: int) -> tuple[bool, bool]:
        """Whether a predictor's values were all whole numbers, and whether they were 0 and 1."""
        if self.row_facts:
            return self.row_facts.is_whole[j], self.row_facts.is_binary[j]
        values = present(self.predictor_values)[j]
        values = values[~np.isnan(values)]
        is_whole = bool((values == np.floor(values)).all())
        return is_whole, is_whole and len(values) > 0 and (values.min(), values.max()) == (0, 1)

    def without_rows(self) -> Self:
        kinds = [self.whole_and_binary(j) for j in range(len(self.predictors.names))]
        facts = RowFacts(self.n_weighted, [whole for whole, _ in kinds], [binary for _, binary in kinds])
        control = (
            NamedList(self.control, xval=NO_ROWS) if np.ndim(self.control["xval"]) else self.control
        )  # a fold for each row
        return replace(super().without_rows(), control=control, row_facts=facts)


RpartModel: TypeAlias = Model[RpartState]


def as_tree(model: object, function: str) -> RpartState:
    return state_of(model, RpartState, function, "rpart")
