"""All that is known of a fit of `tree`."""

from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from rflex.base.summaries import summarise_data
from rflex.columns.column import ColumnType, categorical
from rflex.language.expression import Expr
from rflex.model import Model, state_of
from rflex.numerics.sums import r_sum
from rflex.state import Absent, present
from rflex.trees.classic.control import Growth
from rflex.trees.classic.nodes import Nodes
from rflex.trees.single import SingleTreeState


@dataclass(frozen=True, eq=False)
class TreeRows:
    ends: np.ndarray  # the position of each row's last node
    y: np.ndarray  # less any offset, or the class from 0; NaN where it is missing
    weights: np.ndarray
    model: pd.DataFrame | None = None  # the model frame, under model=True


@dataclass(frozen=True, eq=False)
class TreeTotals:
    """What the summary needs of the rows."""

    n_weighted: int
    misclassified: float
    residual_figures: dict[str, float]  # R's six


@dataclass(frozen=True, eq=False, kw_only=True)
class TreeState(SingleTreeState):
    """`call` is always that of the fit. A tree that was made from another shows its `edit` instead."""

    nodes: Nodes
    growth: Growth  # R's own object does not hold this
    per_row: TreeRows | Absent
    offered: tuple[str, ...] = ("y", "wts")
    filled: tuple[int, ...] = ()  # the predictors whose last level stands for a missing value
    edit: Expr | None = None
    kept_totals: TreeTotals | None = None
    has_new_rows: bool = False  # those of `predict`'s newdata, and not those of the call

    @property
    def response_type(self) -> ColumnType:
        return self.spec.types[self.spec.terms.variables[0].expr]

    @property
    def class_names(self) -> tuple[str, ...]:
        return self.response_type.levels if self.nodes.n_classes else ()

    def class_values(self, classes: np.ndarray) -> pd.Categorical:
        """Classes from 0 as the user's own categories."""
        return categorical(classes.astype(np.int32, copy=False), self.response_type)

    def require_classes(self, request: str) -> None:
        if not self.nodes.n_classes:
            raise ValueError(f"{request} is for classification trees, and this is a regression tree")

    def require_branches(self, request: str) -> None:
        if len(self.nodes) == 1:
            raise ValueError(f"cannot {request} a tree that is just a root; lower mindev or minsize to grow branches")

    def errors(self) -> np.ndarray:
        """Each row's y less its node's mean, or whether its class is not its node's."""
        rows = present(self.per_row)
        if self.nodes.n_classes:
            return np.where(np.isnan(rows.y), np.nan, self.nodes.classes[rows.ends] != rows.y)
        return rows.y - self.nodes.table["value"][rows.ends]

    def totals(self) -> TreeTotals:
        if self.kept_totals:
            return self.kept_totals
        weights = present(self.per_row).weights
        errors, weights = self.errors()[weights > 0], weights[weights > 0]
        if self.nodes.n_classes:
            return TreeTotals(len(errors), r_sum(weights * errors), {})
        return TreeTotals(len(errors), np.nan, summarise_data(errors).to_dict())

    def without_rows(self) -> Self:
        return replace(super().without_rows(), kept_totals=self.totals())


TreeModel: TypeAlias = Model[TreeState]


def as_tree(model: object, function: str) -> TreeState:
    return state_of(model, TreeState, function, "tree")
