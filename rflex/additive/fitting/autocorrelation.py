"""bam's AR(1) errors, which a two-term difference of the rows makes independent."""

import math
from typing import NamedTuple

import numpy as np

from rflex.additive.smooths.matrix import ModelMatrix
from rflex.columns.rows import Rows
from rflex.columns.source import read_table
from rflex.design.build import row_values
from rflex.design.evaluate import Evaluator
from rflex.hints import Data, RowArgument
from rflex.language.scope import Scope


def starts_among(starts: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """The marks of the chosen rows. If those are in order, a series that loses its first row starts at its next."""
    if (np.diff(positions) <= 0).any():
        return starts[positions]
    return np.diff(np.cumsum(starts)[positions], prepend=0) > 0


class Autocorrelation(NamedTuple):
    """Each weighted error has the correlation `rho` with the one before it, except in the rows marked as `starts`."""

    rho: float
    starts: np.ndarray
    has_sections: bool
    n_gaps: int = 0

    @classmethod
    def read(
        cls, rho: float, given: RowArgument | None, scope: Scope, data: Data | None, rows: Rows
    ) -> "Autocorrelation":
        """`given` is the argument AR_start, on all the rows of the data."""
        starts = np.zeros(len(rows.selected), bool)
        if given is not None:
            source = read_table(data)
            evaluator = Evaluator(source, scope, {}, True)
            source.n_rows = rows.n_in_data
            marks = row_values(given, "AR_start", evaluator).values
            if not np.isin(marks, (0, 1)).all():
                raise ValueError("AR_start must be True in the first row of each series and False in the others")
            starts = marks == 1 if rows.positions is None else starts_among(marks == 1, rows.positions)
        starts = starts if rows.kept is None else starts_among(starts, np.flatnonzero(rows.kept))
        starts[0] = True
        return cls(rho, starts, given is not None)

    def without(self, positions: np.ndarray) -> "Autocorrelation":
        """Rows of no weight are gaps, and a new series starts after each."""
        starts = np.append(self.starts, True)
        starts[positions] = starts[positions + 1] = True
        return self._replace(starts=starts[:-1], n_gaps=len(positions))

    def log_det(self, gamma: float = 1.0) -> float:
        """Half that of the correlation matrix, with each row counted as 1 / gamma."""
        n_rows, n_series = len(self.starts) - self.n_gaps, int(self.starts.sum()) - self.n_gaps
        return (n_rows / gamma - n_series) * math.log1p(-(self.rho**2)) / 2

    @property
    def aic_term(self) -> float:
        """What the correlation adds to -2 log-likelihood. R counts the first row too, if it is the only start."""
        return 2 * self.log_det() + (not self.has_sections) * math.log1p(-(self.rho**2))

    def _multipliers(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        own = np.where(self.starts, 1.0, 1 / math.sqrt(1 - self.rho**2))
        previous = np.where(self.starts, 0.0, -self.rho * own)
        return (own, previous) if weights is None else (own * np.sqrt(weights), previous * np.roll(np.sqrt(weights), 1))

    def whitened(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        own, previous = self._multipliers(weights)
        return own * values + previous * np.roll(values, 1)

    def whitened_matrix(self, matrix: ModelMatrix, weights: np.ndarray | None) -> ModelMatrix:
        return matrix.lagged(*self._multipliers(weights))
