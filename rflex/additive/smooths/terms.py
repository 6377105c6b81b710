"""The terms of a fitted gam or bam."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.columns import TermRows, model_matrix, parametric_spans, term_rows
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.rounding import Group, round_groups, rounded_terms
from rflex.additive.smooths.smooth import Smooth
from rflex.design.frame import ModelFrame
from rflex.design.matrix import INTERCEPT, Coding


@dataclass(frozen=True, eq=False)
class AdditiveTerms:
    """What a fitted model keeps of its set-up: enough to give the model matrix on any rows.

    `groups` lists the variables that a discrete fit rounds together, to `grid` values or to R's default number.
    """

    coding: Coding
    smooths: list[Smooth]
    groups: list[Group] | None = None
    grid: int | None = None
    sample_means: np.ndarray | None = None

    @property
    def n_parametric(self) -> int:
        return len(self.coding.names)

    @property
    def parametric_positions(self) -> np.ndarray:
        return np.arange(self.n_parametric)

    @property
    def predictor_columns(self) -> list[np.ndarray]:
        """Those of each linear predictor."""
        return [np.arange(self.n_columns)]

    def offsets(self, frame: ModelFrame) -> list[np.ndarray | None]:
        return [frame.offset]

    @property
    def intercepts(self) -> list[tuple[str, slice]]:
        return [(INTERCEPT, slice(0, 1))] * self.has_intercept

    def in_every_formula(self, labels: str | Sequence[str] | np.ndarray | None) -> list[str] | None:
        """The labels of the terms that these stand for."""
        return None if labels is None else np.ravel(labels).tolist()

    def beside(self, columns: slice) -> np.ndarray:
        """The columns of the linear predictors that hold a term."""
        return np.arange(self.n_columns)

    @property
    def n_columns(self) -> int:
        return self.smooths[-1].last_para if self.smooths else self.n_parametric

    @property
    def has_intercept(self) -> bool:
        return self.coding.has_intercept

    @property
    def names(self) -> list[str]:
        return self.coding.names + [f"{smooth.label}.{j + 1}" for smooth in self.smooths for j in range(smooth.df)]

    @property
    def parametric_columns(self) -> dict[str, slice]:
        """The columns of each parametric term, by its label."""
        return dict(zip(self.coding.labels, parametric_spans(self.coding)))

    def on(self, frame: ModelFrame, rounds: bool = True, grid: int | None = None) -> tuple[ModelFrame, list[TermRows]]:
        """The frame for the parametric part, and the smooth terms on its rows. R predicts with the default `grid`."""
        if self.groups is None or not rounds or not frame.n_rows:
            return frame, term_rows(self.smooths, frame.columns)
        groups = [group for group in self.groups if all(expr in frame.columns for expr in group)]
        return rounded_terms(self.smooths, self.coding, frame, round_groups(frame, groups, grid))

    def matrix_for(self, frame: ModelFrame) -> ModelMatrix:
        """The model matrix as it was fitted, in the basis that is reported."""
        return model_matrix(self.coding, *self.on(frame, grid=self.grid), self.n_columns)

    def column_means(self, frame: ModelFrame) -> np.ndarray:
        """R's cmX: the means on the fit's frame, or on the sample of it that bam built its bases on."""
        return self.matrix_for(frame).column_means if self.sample_means is None else self.sample_means
