"""The rows for which a gam's whole prediction is read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.additive.inference.curves import chosen_smooths
from rflex.additive.predict import (
    TermLabels,
    chosen_spans,
    column_mask,
    new_frame,
    prediction_matrix,
    term_spans,
    variables_of,
)
from rflex.additive.state import GamState
from rflex.columns.column import Column
from rflex.columns.source import read_table
from rflex.design.frame import ModelFrame
from rflex.hints import Numbers, Picks, RowMatrix, Table

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix


@dataclass(frozen=True, eq=False)
class Predicted:
    """The complete rows of the data. `mask` is 0 for the columns of terms that are left out, or None if none are."""

    fit: GamState
    data: Table | None
    frame: ModelFrame
    matrix: ModelMatrix
    mask: np.ndarray | None

    @classmethod
    def of(cls, fit: GamState, data: Table | None, select: Picks, exclude: TermLabels) -> Self:
        terms, spans = fit.additive_terms, term_spans(fit)
        kept = chosen_spans(spans, None, terms.in_every_formula(exclude))
        if select is not None:
            unwanted = {smooth.label for smooth in fit.smooths} - {kept.label for kept in chosen_smooths(fit, select)}
            kept = [span for span in kept if span[0] not in unwanted]
        mask = None if len(kept) == len(spans) else column_mask(fit, kept)
        frame = fit.frame if data is None else new_frame(fit, data, "na.pass", mask)
        if not frame.n_rows:
            raise ValueError("data has no complete rows")
        if data is None or terms.groups is None:
            return cls(fit, data, frame, terms.matrix_for(frame), mask)
        return cls(fit, data, frame, prediction_matrix(fit, terms.on(frame, rounds=False)), mask)

    @property
    def masks(self) -> np.ndarray:
        """A row for each linear predictor, with 1 at the columns that it uses."""
        by_predictor = self.fit.additive_terms.predictor_columns
        masks = np.zeros((len(by_predictor), len(self.fit.coefficients)))
        for own, columns in zip(masks, by_predictor):
            own[columns] = 1 if self.mask is None else self.mask[columns]
        return masks

    def predictor(self, number: int, coefficients: np.ndarray) -> np.ndarray:
        """One linear predictor, with a row for each row of `coefficients`."""
        values, own = np.empty((len(coefficients), self.frame.n_rows)), coefficients * self.masks[number]
        if len(own) == 1:
            values[0] = self.matrix.times(own[0])
        for rows, block in self.matrix.blocks() if len(own) > 1 else ():
            np.matmul(own, block.T, out=values[:, rows])
        if (offset := self.fit.additive_terms.offsets(self.frame)[number]) is not None:
            values += offset
        return values

    def labelled(self, draws: np.ndarray) -> RowMatrix:
        rows = self.frame.rows
        return rows.result(draws.T, range(1, len(draws) + 1) if rows.has_labels else None)

    def covariates(self) -> list[Column]:
        """The columns of new data that the prediction uses, or else the variables of the model frame."""
        spec, rows, used = self.fit.spec, self.frame.rows, variables_of(self.fit, self.mask, with_random=True)
        variables = [variable for variable in spec.predictors if variable.expr in used]
        if self.data is not None:
            source, names = read_table(self.data, "data"), spec.data_columns(variables) if variables else []
            columns = [source.column(name, copy=False) for name in names if name in source.positions]
            return [column for column in columns if column.values.ndim == 1]
        columns = [self.frame[variable.expr] for variable in variables if self.frame[variable.expr].values.ndim == 1]

        def padded(column: Column) -> Column:
            values = np.asarray(rows.pad(column.values))
            codes = np.nan_to_num(values, nan=-1).astype(np.int32) if column.is_factor else values
            return Column(codes, column.type, column.name)

        return list(map(padded, columns)) if rows.pads else columns

    def prior_weights(self, weights: Numbers | None) -> np.ndarray:
        fit, rows, n_rows = self.fit, self.frame.rows, self.frame.n_rows
        if weights is None:
            if self.data is None:
                return fit.observed.prior
            may_be_weighted = fit.family.is_binomial or "weights" in fit.call.expressions
            if not np.isin(fit.observed.prior, (0, 1)).all() if fit.has_rows else may_be_weighted:
                raise ValueError("the fit has weights or binomial trials, so new rows need theirs: pass weights=")
            return np.ones(n_rows)
        rows.align(weights, "weights")
        given = np.asarray(weights)
        if given.dtype.kind not in "fiu" or given.shape not in ((), (n_rows,), (len(rows.selected),)):
            raise ValueError(f"weights must be one number, or one for each of the {len(rows.selected)} rows")
        values = np.broadcast_to(given[rows.kept] if given.size > n_rows else given, n_rows).astype(np.float64)
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError("weights must be finite, and not negative")
        return values
