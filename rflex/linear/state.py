"""All that is known of a linear or generalized linear model."""

import copy
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from rflex.arguments import as_number
from rflex.columns.column import NUMERIC, Column
from rflex.design.coded import Matrix, column_sums, compact_matrix
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.design.terms import Variable
from rflex.families.family import Family, Response
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.hints import Data
from rflex.language.deparse import deparse
from rflex.language.expression import function_name
from rflex.language.parse import parse
from rflex.linear.control import Control
from rflex.linear.least_squares import Solution
from rflex.numerics.sums import quantiles
from rflex.search_path import StepSearch
from rflex.state import NO_ROWS, Absent, ModelState, present


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionRows:
    frame: ModelFrame
    eta: np.ndarray  # the linear predictor, with the offset


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredRows(RegressionRows):
    response: np.ndarray  # a proportion for the binomial
    prior_weights: np.ndarray  # times a binomial response's totals
    working_weights: np.ndarray  # of the last solve


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmRows(ScoredRows):
    working_response: np.ndarray  # of the last solve


@dataclass(frozen=True, eq=False, kw_only=True)
class Totals:
    """What stands in for the rows. Each is the state's property of the same name."""

    n_used: int
    pearson_squares: float | Absent
    column_means: np.ndarray | Absent
    residual_quartiles: np.ndarray | None  # None if they are not known, and then a summary leaves them out
    log_weights: float = 0.0
    has_weights: bool = False
    weights_vary: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class RegressionState(ModelState):
    """A model whose last step is a weighted least-squares fit on its model matrix. It has `per_row` or `totals`."""

    coding: Coding
    solution: Solution
    per_row: RegressionRows | Absent
    totals: Totals | None = None
    search: StepSearch | None = None

    is_generalized: ClassVar[bool] = False

    @property
    def frame(self) -> ModelFrame:
        return present(self.per_row).frame

    def kept_frame(self) -> ModelFrame:
        return self.frame

    @property
    def eta(self) -> np.ndarray:
        return present(self.per_row).eta

    @property
    def mu(self) -> np.ndarray:
        return self.eta

    @property
    def response(self) -> np.ndarray:
        assert self.frame.response is not None
        return self.frame.response.values

    @property
    def prior_weights(self) -> np.ndarray | None:
        return self.frame.weights

    @property
    def solve_weights(self) -> np.ndarray | None:
        """The weights of the least-squares problem."""
        return self.frame.weights

    def solve_response(self) -> np.ndarray:
        """The response of the least-squares problem."""
        raise NotImplementedError

    def residuals(self, kind: str) -> np.ndarray:
        raise NotImplementedError

    def matrix(self) -> Matrix:
        return compact_matrix(self.coding, self.frame)

    def new_frame(self, newdata: Data, with_offset: bool = True) -> ModelFrame:
        return self.spec.new_frame(newdata, with_offset=with_offset)

    def add_smooths(
        self, frame: ModelFrame, values: np.ndarray, variances: np.ndarray | None, labels: list[str] | None = None
    ) -> None:
        """Add what lies outside the model matrix to a prediction, which has a column for each of `labels`, if any."""

    def is_own(self, frame: ModelFrame) -> bool:
        return not isinstance(self.per_row, Absent) and frame is self.per_row.frame

    @property
    def response_name(self) -> str:
        return self.spec.terms.variables[0].name

    @cached_property
    def column_labels(self) -> pd.Index:
        return pd.Index(self.coding.names)

    @property
    def kept_names(self) -> list[str]:
        return [self.coding.names[j] for j in self.solution.kept]

    @property
    def assign(self) -> np.ndarray:
        return np.array(self.coding.assign, dtype=np.intp)

    @property
    def contrasts(self) -> NamedList | None:
        return NamedList(copy.deepcopy(self.coding.contrasts)) or None

    @property
    def rank(self) -> int:
        return self.solution.rank

    @cached_property
    def n_used(self) -> int:
        """The number of rows with a positive weight."""
        if self.totals:
            return self.totals.n_used
        return self.frame.n_rows if self.prior_weights is None else int(np.count_nonzero(self.prior_weights))

    @property
    def df_residual(self) -> float:
        return self.n_used - self.rank

    @cached_property
    def pearson_squares(self) -> float:
        return present(self.totals.pearson_squares) if self.totals else self._sum_squares()

    def _sum_squares(self) -> float:
        residuals = self.residuals("pearson")
        return float(residuals @ residuals)

    def mean_square(self, squares: float) -> float:
        return squares / self.df_residual if self.df_residual > 0 else NOT_A_NUMBER

    @property
    def has_fixed_dispersion(self) -> bool:
        return False

    @property
    def dispersion(self) -> float:
        """The variance of a response of weight 1, or its multiple of the family's variance function."""
        return 1.0 if self.has_fixed_dispersion else self.mean_square(self.pearson_squares)

    def chosen_dispersion(self, dispersion: float | None) -> float:
        return self.dispersion if dispersion is None else as_number(dispersion, "dispersion", above=0)

    @cached_property
    def column_means(self) -> np.ndarray:
        """What `type="terms"` centres the columns at."""
        if self.totals:
            return present(self.totals.column_means)
        if not self.coding.has_intercept:
            return np.zeros(len(self.coding.names))
        return column_sums(compact_matrix(self.coding, self.frame)) / self.frame.n_rows

    def shown_residuals(self) -> np.ndarray:
        """Those that a summary describes."""
        return self.residuals("deviance")

    @property
    def residual_quartiles(self) -> np.ndarray | None:
        return self.totals.residual_quartiles if self.totals else quantiles(self.shown_residuals())

    @property
    def lists_residuals(self) -> bool:
        """Whether a summary shows each residual, in place of their quartiles."""
        return self.df_residual <= 5 and not self.totals

    @property
    def has_weights(self) -> bool:
        return self.totals.has_weights if self.totals else self.frame.weights is not None

    @property
    def weights_vary(self) -> bool:
        if self.totals:
            return self.totals.weights_vary
        return self.frame.weights is not None and bool(np.ptp(self.frame.weights))

    @property
    def log_weights(self) -> float:
        """The sum of the logarithms of the positive `weights=`."""
        if self.totals:
            return self.totals.log_weights
        weights = self.frame.weights
        return 0.0 if weights is None else float(np.log(weights[weights > 0]).sum())

    def without_rows(self) -> Self:
        totals = self.totals or Totals(**{name: getattr(self, name) for name in Totals.__dataclass_fields__})
        search = self.search and self.search.without_rows()
        return replace(super().without_rows(), per_row=NO_ROWS, totals=totals, search=search)


@dataclass(frozen=True, eq=False, kw_only=True)
class LmState(RegressionState):
    @property
    def deviance(self) -> float:
        return self.pearson_squares

    def solve_response(self) -> np.ndarray:
        return self.response if self.frame.offset is None else self.response - self.frame.offset

    def residuals(self, kind: str) -> np.ndarray:
        residuals, weights = self.response - self.eta, self.frame.weights
        return residuals * np.sqrt(weights) if weights is not None and kind in ("deviance", "pearson") else residuals

    def log_likelihood(self, n: int) -> float:
        """Under normal errors, whose variance is estimated by the deviance over `n`."""
        value = -n / 2 * (math.log(2 * math.pi * self.deviance / n) + 1) if self.deviance else math.inf
        return value + self.log_weights / 2


@dataclass(frozen=True, eq=False, kw_only=True)
class MultipleLmState(ModelState):
    fits: list[LmState]
    response_names: list[str]

    def single(self, j: int) -> LmState:
        """A fit with its own response in place of the matrix, for whatever reads the formula or runs the call."""
        fit, tree = self.fits[j], self.spec.terms.expanded
        matrix = tree.args[0]
        is_listed = function_name(matrix) == "cbind" and len(matrix.args) == len(self.fits)
        own = Variable.of(matrix.args[j] if is_listed else parse(f"{deparse(matrix)}[, {j + 1}]"))
        terms = fit.spec.terms._replace(
            expanded=tree._replace(args=(own.expr, *tree.args[1:])), variables=(own, *fit.spec.terms.variables[1:])
        )
        types = {own.expr: NUMERIC} | {expr: kind for expr, kind in fit.spec.types.items() if expr != matrix}
        spec, per_row = replace(fit.spec, terms=terms, types=types), fit.per_row
        if not isinstance(per_row, Absent):
            response = Column(fit.response, name=own.name)
            columns = {own.expr: response} | {expr: x for expr, x in fit.frame.columns.items() if expr != matrix}
            per_row = replace(per_row, frame=replace(fit.frame, spec=spec, columns=columns, response=response))
        call = fit.call.changed({"formula": terms.formula}, {"formula": terms.expanded})
        return replace(fit, call=call, spec=spec, per_row=per_row)

    def without_rows(self) -> Self:
        light = super().without_rows()
        fits = [replace(fit.without_rows(), call=light.call, spec=light.spec, rows=light.rows) for fit in self.fits]
        return replace(light, fits=fits)


@dataclass(frozen=True, eq=False, kw_only=True)
class ScoredState(RegressionState):
    """A model of an exponential family, whose `solution` is that of the last scoring step."""

    per_row: ScoredRows | Absent
    family: Family
    deviance: float
    null_deviance: float
    aic: float
    iterations: int
    converged: bool

    is_generalized: ClassVar[bool] = True

    @cached_property
    def mu(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.family.linkinv(self.eta)

    @property
    def response(self) -> np.ndarray:
        return present(self.per_row).response

    @property
    def prior_weights(self) -> np.ndarray:
        return present(self.per_row).prior_weights

    @property
    def solve_weights(self) -> np.ndarray:
        return present(self.per_row).working_weights

    @property
    def shown_iterations(self) -> float:
        return self.iterations

    @property
    def df_null(self) -> int:
        return self.n_used - self.coding.has_intercept

    @property
    def has_fixed_dispersion(self) -> bool:
        return self.family.has_fixed_dispersion

    def _sum_squares(self) -> float:
        """Pearson's statistic as R has it: the last solve's weights times the squares of the final residuals."""
        used = self.solve_weights > 0
        return float(self.solve_weights[used] @ self.residuals("working")[used] ** 2)

    def residuals(self, kind: str) -> np.ndarray:
        if kind == "deviance" and self.df_residual <= 0:
            return np.zeros(len(self.eta))
        return self.family.residuals(kind, self.response, self.mu, self.eta, self.prior_weights)

    def prepared_response(self) -> Response:
        """The response for fits of other columns, with the start that R uses for them."""
        y, weights = self.response, self.prior_weights
        start = self.family.starting_mean(y, weights)
        return Response(y, weights, weights, start if np.isfinite(self.family.linkfun(start)).all() else self.mu)


@dataclass(frozen=True, eq=False, kw_only=True)
class GlmState(ScoredState):
    per_row: GlmRows | Absent
    control: Control
    boundary: bool  # the last step had to be shortened

    def solve_response(self) -> np.ndarray:
        return present(self.per_row).working_response
