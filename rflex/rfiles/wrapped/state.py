"""All that is known of a wrapped model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rflex.columns.column import Column, ColumnType
from rflex.columns.rows import Rows
from rflex.columns.source import read_table
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.formatting.named_list import NamedList
from rflex.hints import Data
from rflex.model import Model
from rflex.rfiles.wrapped.steps import Step
from rflex.state import ModelState


@dataclass(frozen=True, eq=False)
class Preparation:
    """A frame's variables and its model matrix, then the `steps`. `inputs` has the inner model's name for each used."""

    coding: Coding | None
    steps: list[Step]
    inputs: dict[str, str]

    def columns(self, frame: ModelFrame) -> dict[str, Column]:
        found = {column.name: column for column in frame.predictors}
        if self.coding:
            names = (name.replace("`", "") for name in self.coding.names)
            found.update(zip(names, map(Column, self.coding.matrix(frame).T)))
        with np.errstate(all="ignore"):
            for step in self.steps:
                if step.name in found:  # and is not the response
                    found.update(step.apply(found[step.name]))
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class WrappedState(ModelState):
    """`arguments` make the inner model predict means or probabilities. Without a `preparation` it takes rows as given.

    A lone probability is that of the class `event`. `class_type` is the inner `type` that gives classes, where those
    are not just the likeliest.
    """

    inner: Model[ModelState]
    preparation: Preparation | None
    arguments: dict[str, str | int]
    classes: ColumnType | None
    event: int
    class_type: str | None
    components: NamedList

    def prepared(self, newdata: Data) -> tuple[Data, Rows]:
        """The inner model's new data, and the labels of their rows."""
        if self.preparation is None:
            source = read_table(newdata, "newdata")
            return newdata, Rows.of(source.index, source.n_rows or 0)
        frame = self.spec.new_frame(newdata, allow_infinite=True)
        columns = self.preparation.columns(frame)
        return {inner: columns[name].to_pandas() for name, inner in self.preparation.inputs.items()}, frame.rows

    def without_rows(self) -> Self:
        return replace(super().without_rows(), inner=self.inner.without_rows())
