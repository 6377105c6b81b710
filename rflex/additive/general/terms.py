"""The terms of several formulas, side by side."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.design.frame import ModelFrame
from rflex.design.matrix import INTERCEPT
from rflex.design.terms import Formula
from rflex.language.expression import Expr

_BLOCK_CELLS = 2**20


class FormulaTerms(NamedTuple):
    """One formula as a model of its own, whose columns begin at `start` and are added to each of its `predictors`."""

    formula: Formula
    terms: AdditiveTerms
    start: int
    predictors: tuple[int, ...]
    offsets: tuple[Expr, ...]

    @property
    def columns(self) -> slice:
        return slice(self.start, self.start + self.terms.n_columns)

    def placed(self, span: slice) -> slice:
        return slice(self.start + span.start, self.start + span.stop)


def suffix(number: int) -> str:
    """What marks the names from the formula at this place in the list."""
    return f".{number}" if number else ""


def smooth_label(label: str, number: int) -> str:
    return label.replace("(", suffix(number) + "(", 1)


@dataclass(frozen=True, eq=False, kw_only=True)
class JointTerms(AdditiveTerms):
    """`coding` and `smooths` describe the terms of all the `parts`, and only the parts can make columns.

    The family's extra parameters come last, and their columns of the model matrix are zero.
    """

    parts: list[FormulaTerms]
    extra_names: list[str]

    @classmethod
    def of(cls, parts: list[FormulaTerms], extra_names: list[str]) -> "JointTerms":
        smooths: list[Smooth] = []
        n_penalties = 0
        for number, part in enumerate(parts):
            first_term = smooths[-1].term_number + 1 if smooths else 0
            smooths += [
                replace(
                    smooth,
                    label=smooth_label(smooth.label, number),
                    term_number=first_term + smooth.term_number,
                    first_para=part.start + smooth.first_para,
                    first_sp=n_penalties + smooth.first_sp,
                )
                for smooth in part.terms.smooths
            ]
            n_penalties = smooths[-1].last_sp if smooths else 0
        codings = [part.terms.coding for part in parts]
        coding = replace(
            codings[0],
            names=[name + suffix(number) for number, own in enumerate(codings) for name in own.names],
            labels=[label + suffix(number) for number, own in enumerate(codings) for label in own.labels],
            parts=[variables for own in codings for variables in own.parts],
        )
        return cls(coding, smooths, parts=parts, extra_names=extra_names)

    @property
    def n_columns(self) -> int:
        return self.parts[-1].columns.stop + len(self.extra_names)

    @property
    def parametric_positions(self) -> np.ndarray:
        return np.concatenate([part.start + np.arange(part.terms.n_parametric) for part in self.parts])

    @property
    def names(self) -> list[str]:
        names = [""] * self.parts[-1].columns.stop + self.extra_names
        for position, name in zip(self.parametric_positions.tolist(), self.coding.names):
            names[position] = name
        for smooth in self.smooths:
            names[smooth.columns] = [f"{smooth.label}.{j + 1}" for j in range(smooth.df)]
        return names

    @property
    def parametric_columns(self) -> dict[str, slice]:
        spans = (part.placed(span) for part in self.parts for span in part.terms.parametric_columns.values())
        return dict(zip(self.coding.labels, spans))

    @cached_property
    def predictor_columns(self) -> list[np.ndarray]:
        """R's `lpi`, counted from 0."""
        every = np.arange(self.n_columns)
        count = max(predictor for part in self.parts for predictor in part.predictors) + 1
        return [np.concatenate([every[p.columns] for p in self.parts if a in p.predictors]) for a in range(count)]

    @property
    def intercepts(self) -> list[tuple[str, slice]]:
        parts = [(number, part) for number, part in enumerate(self.parts) if part.terms.has_intercept]
        return [(INTERCEPT + suffix(number), part.placed(slice(0, 1))) for number, part in parts]

    def in_every_formula(self, labels: str | Sequence[str] | np.ndarray | None) -> list[str] | None:
        """As in R, the bare name of a parametric term stands for that term wherever it is."""
        if labels is None:
            return None
        codings, listed = [part.terms.coding for part in self.parts], []
        for label in np.ravel(labels).tolist():
            holders = [i for i, own in enumerate(codings) if label in own.labels + [INTERCEPT] * own.has_intercept]
            listed += [label + suffix(number) for number in holders] or [label]
        return listed

    def beside(self, columns: slice) -> np.ndarray:
        return np.unique(np.concatenate([own for own in self.predictor_columns if columns.start in own]))

    def offsets(self, frame: ModelFrame) -> list[np.ndarray | None]:
        parts = self.parts[: len(self.predictor_columns)]
        return [np.sum([frame[expr].values for expr in p.offsets], axis=0) if p.offsets else None for p in parts]

    def matrix_for(self, frame: ModelFrame) -> ModelMatrix:
        def make_block(rows: slice) -> np.ndarray:
            some = frame if rows.stop - rows.start == frame.n_rows else frame.take(rows)
            block = np.zeros((some.n_rows, self.n_columns))
            for part in self.parts:
                if part.terms.n_columns:
                    block[:, part.columns] = part.terms.matrix_for(some).dense()
            return block

        return ModelMatrix(frame.n_rows, self.n_columns, make_block, max(_BLOCK_CELLS // self.n_columns, 1024))
