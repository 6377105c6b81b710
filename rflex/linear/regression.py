"""What `lm` and `glm` have in common: a frame, its model matrix, and a weighted least-squares solution on it."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.formatting.labelled_array import column_names, with_attributes
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.language.call import Call
from rflex.linear.least_squares import BLOCK_ROWS, Solution
from rflex.unconverted import Model


class MatrixByBlocks:
    """A model matrix whose rows are built when a slice of them is asked for, so that a tall one never exists whole."""

    def __init__(self, coding: Coding, frame: ModelFrame) -> None:
        self.coding, self.frame = coding, frame

    def __len__(self) -> int:
        return self.frame.n_rows

    def __getitem__(self, rows: slice) -> np.ndarray:
        return self.coding.matrix(self.frame, rows)


def sliceable_matrix(coding: Coding, frame: ModelFrame) -> Any:
    return coding.matrix(frame) if frame.n_rows <= BLOCK_ROWS else MatrixByBlocks(coding, frame)


class Regression(Model):
    """The base of the models whose last step is a weighted least-squares fit on their model matrix."""

    frame: ModelFrame
    coding: Coding
    solution: Solution
    eta: np.ndarray  # the linear predictor, with the offset

    def __init__(self, call: Call, frame: ModelFrame, coding: Coding, solution: Solution, eta: np.ndarray) -> None:
        self.call, self.spec, self.rows = call, frame.spec, frame.rows
        self.frame, self.coding, self.solution, self.eta = frame, coding, solution, eta

    @property
    def solve_weights(self) -> np.ndarray | None:
        """The weights of the least-squares problem."""
        raise NotImplementedError

    @property
    def dispersion(self) -> float:
        """The variance of a response of weight 1, or its multiple of the family's variance function."""
        raise NotImplementedError

    def residual_array(self, kind: str) -> np.ndarray:
        raise NotImplementedError

    def matrix(self) -> np.ndarray:
        return self.coding.matrix(self.frame)

    def new_frame(self, newdata: Any, with_offset: bool = True) -> ModelFrame:
        return self.spec.new_frame(newdata, with_offset=with_offset)

    def _predicted(self, frame: Any, by_term: bool, with_variances: bool, terms: Any) -> Any:
        from rflex.linear import prediction

        if by_term:
            return prediction.predict_terms(self, frame, with_variances, terms)
        return prediction.predict_linear(self, frame, with_variances)

    def _per_row(self, values: np.ndarray | None) -> Any:
        return None if values is None else self.rows.label(values.copy())

    def _mean_square(self, squares: float) -> float:
        return squares / self.df_residual if self.df_residual > 0 else NOT_A_NUMBER

    @property
    def response_name(self) -> str:
        return self.terms.variables[0].name

    @cached_property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.solution.coefficients, self.coding.names, copy=True)

    @property
    def rank(self) -> int:
        return self.solution.rank

    @cached_property
    def df_residual(self) -> Any:
        return self.nobs() - self.rank

    @property
    def assign(self) -> np.ndarray:
        return np.array(self.coding.assign, dtype=np.intp)

    @property
    def contrasts(self) -> NamedList | None:
        return NamedList(self.coding.contrasts) or None

    @property
    def offset(self) -> pd.Series | None:
        return self._per_row(self.frame.offset)

    @property
    def weights(self) -> pd.Series | None:
        return self._per_row(self.solve_weights)

    @property
    def model(self) -> pd.DataFrame:
        return self.frame.to_pandas()

    @property
    def x(self) -> pd.DataFrame:
        return self.model_matrix()

    @cached_property
    def column_means(self) -> np.ndarray:
        """What `type="terms"` centres the columns at."""
        if not self.coding.has_intercept:
            return np.zeros(len(self.coding.names))
        blocks = (self.coding.matrix(part).sum(axis=0) for _, part in self.frame.blocks(BLOCK_ROWS))
        return sum(blocks) / self.frame.n_rows  # type: ignore[return-value]

    def solve_response(self) -> np.ndarray:
        """The response of the least-squares problem."""
        raise NotImplementedError

    @cached_property
    def _whole_qr(self) -> np.ndarray:
        """The kept columns and the response after reflections of whole columns, which have R's signs."""
        from scipy.linalg import lapack

        roots = np.ones(self.frame.n_rows) if self.solve_weights is None else np.sqrt(self.solve_weights)
        weighted = (np.column_stack([self.matrix()[:, self.solution.kept], self.solve_response()]).T * roots).T
        weighted = weighted[roots > 0]
        if self.rank:
            reflections, factors, *_ = lapack.dgeqrf(weighted[:, :-1])
            weighted[:, -1:] = lapack.dormqr("L", "T", reflections, factors, weighted[:, -1:], 64)[0]
            weighted[:, :-1] = np.triu(reflections)
        return weighted

    @property
    def effects(self) -> pd.Series:
        names = [self.coding.names[j] for j in self.solution.kept]
        return pd.Series(self._whole_qr[:, -1], names + [""] * (len(self._whole_qr) - self.rank), copy=True)

    @property
    def R(self) -> pd.DataFrame:
        names = [self.coding.names[j] for j in self.solution.kept]
        return pd.DataFrame(self._whole_qr[: self.rank, :-1], names, names, copy=True)

    def stored_residuals(self) -> pd.Series:
        return self._per_row(self.residual_array("working"))

    def model_matrix(self) -> pd.DataFrame:
        """The model matrix, with each column's term in `attrs["assign"]`."""
        return self.coding.labelled(self.frame)

    def standard_errors(self, dispersion: float | None = None) -> np.ndarray:
        """Those of all the coefficients, with 0 for an aliased one."""
        root = self.solution.inverse_root
        return np.sqrt((root * root).sum(axis=1) * (self.dispersion if dispersion is None else dispersion))

    def _covariance(self, dispersion: float, complete: bool) -> pd.DataFrame:
        covariance, names = self.solution.covariance() * dispersion, self.coding.names
        aliased = np.isnan(self.solution.coefficients)
        if as_flag(complete, "complete"):
            covariance[aliased] = covariance[:, aliased] = math.nan
        else:
            covariance, names = covariance[~aliased][:, ~aliased], [names[j] for j in self.solution.kept]
        labels = pd.Index(names)
        return pd.DataFrame(covariance, labels, labels, copy=False)

    def _residuals(self, kind: str) -> Any:
        if kind != "partial":
            return self.rows.pad(self.residual_array(kind))
        terms = self.predict(type="terms")  # type: ignore[attr-defined]
        partial = np.asarray(terms) + np.asarray(self.rows.pad(self.residual_array("working")))[:, None]
        return with_attributes(self.rows.padded().label(partial, column_names(terms)), terms.attrs)

    def _influence(self) -> Any:
        from rflex.linear.influence import Influence

        return Influence(self)

    def hatvalues(self) -> pd.Series:
        """The leverages of the rows of positive weight."""
        measures = self._influence()
        return measures.labelled(measures.hat, 0.0)

    def cooks_distance(self) -> pd.Series:
        """Cook's distances of the rows of positive weight."""
        measures = self._influence()
        return measures.labelled(measures.cooks_distance())

    def influence(self, do_coef: bool = True) -> NamedList:
        """Leverages `hat`, and the `coefficients`' changes and the `sigma` that leaving out each row gives."""
        return self._influence().components(as_flag(do_coef, "do_coef"))

    def rstudent(self) -> pd.Series:
        """Residuals standardized by the fit without their own row."""
        measures = self._influence()
        return measures.labelled(measures.studentized())

    def plot(self, which: Any = (1, 2, 3, 5), **options: Any) -> Any:
        """R's diagnostic plots; see `rflex.linear.plots.plot_diagnostics` for the options."""
        from rflex.linear.plots import plot_diagnostics

        return plot_diagnostics(self, which, **options)
