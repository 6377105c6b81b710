"""What a tree from `rpart` and one from `tree` both hold, and offer under the same names."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self, TypeVar

import numpy as np
import pandas as pd

from rflex.hints import RowMatrix
from rflex.model import Model
from rflex.state import NO_ROWS, Absent, ModelState, present
from rflex.trees.predictors import TreePredictors


class RowsWithFrame(Protocol):
    @property
    def model(self) -> pd.DataFrame | None: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class SingleTreeState(ModelState):
    predictors: TreePredictors
    offered: tuple[str, ...]  # which of the components model, x, y and wts were asked for
    per_row: RowsWithFrame | Absent
    predictor_values: np.ndarray | Absent  # a row for each predictor; R's own object does not hold them

    def without_rows(self) -> Self:
        return replace(super().without_rows(), per_row=NO_ROWS, predictor_values=NO_ROWS)


State = TypeVar("State", bound=SingleTreeState, covariant=True)


class SingleTree(Model[State]):
    @cached_property
    def x(self) -> RowMatrix | None:
        if "x" not in self.state.offered:
            return None
        return self.rows.label(present(self.state.predictor_values).T.copy(), self.state.predictors.names)

    @cached_property
    def model(self) -> pd.DataFrame | None:
        frame = present(self.state.per_row).model if "model" in self.state.offered else None
        return None if frame is None else frame.copy()
