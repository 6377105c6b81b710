"""All that is known of an earth model."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rflex.arguments import warn
from rflex.columns.column import ColumnType
from rflex.design.matrix import Coding
from rflex.families.family import Family
from rflex.formatting.numbers import undefined_as_nan
from rflex.language.deparse import deparse
from rflex.language.expression import names_in
from rflex.mars import names
from rflex.mars._subsets import back_substitute, solved
from rflex.mars._terms import combine, evaluate
from rflex.mars.arguments import response_classes
from rflex.mars.problem import Problem, explained, gcv, zap_rss
from rflex.state import NO_ROWS, Absent, ModelState, present

SD_PER_ABSOLUTE = math.sqrt(math.pi / 2)  # of a normal distribution
N_PRINTED = 30  # more weights or offsets than a printed line holds


@dataclass(frozen=True, eq=False)
class Mars:
    """A pruned model on arrays. `selected` counts terms from 0, and `coefficients` has a column for each response.

    `factor` and `full_rss` are as the forward pass left them, for responses multiplied by `response_scales`.
    """

    dirs: np.ndarray
    cuts: np.ndarray
    termcond: int
    factor: np.ndarray | Absent
    full_rss: np.ndarray
    response_scales: np.ndarray
    subsets: np.ndarray
    rss_per_subset: np.ndarray
    gcv_per_subset: np.ndarray
    selected: np.ndarray
    coefficients: np.ndarray

    def subset(self, size: int) -> np.ndarray:
        return self.subsets[size - 1, :size] - 1

    def solve(self, terms: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return solved(present(self.factor), self.full_rss, self.response_scales, terms)

    def selecting(self, terms: np.ndarray) -> Self:
        return replace(self, selected=terms, coefficients=self.solve(terms)[0])

    def order(self, decomp: str) -> list[int]:
        return names.term_order(self.dirs[self.selected], self.cuts[self.selected], decomp)

    def columns(self, x: np.ndarray, terms: np.ndarray | None = None) -> np.ndarray:
        """The values of the selected terms, or of others, with a row for each."""
        terms = self.selected if terms is None else terms
        return evaluate(x, self.dirs[terms], self.cuts[terms])

    def predict(self, x: np.ndarray, coefficients: np.ndarray | None = None) -> np.ndarray:
        """A row for each response."""
        coefficients = self.coefficients if coefficients is None else coefficients
        return combine(x, self.dirs[self.selected], self.cuts[self.selected], coefficients)

    def used_predictors(self, terms: np.ndarray | None = None) -> np.ndarray:
        return self.dirs[self.selected if terms is None else terms].any(axis=0)

    def leverages(self, x: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
        inverse = np.eye(len(self.selected))
        back_substitute(self.solve(self.selected)[2], inverse)
        orthonormal = self.predict(x, inverse)
        leverages = np.einsum("ij,ij->j", orthonormal, orthonormal) * (1 if weights is None else weights)
        leverages[leverages < 1e-8], leverages[leverages > 1 - 1e-8] = 0, 1
        return leverages


class Glms(NamedTuple):
    """`coefficients` and their unscaled `variances` have a column for each response, and `statistics` a row."""

    coefficients: np.ndarray
    variances: np.ndarray
    statistics: np.ndarray
    dispersions: np.ndarray


@dataclass(frozen=True, eq=False)
class EarthGlm:
    """What `glm=` adds. With `is_pair`, the response was given as successes and failures."""

    family: Family
    epsilon: float
    maxit: int
    is_pair: bool
    fits: Glms


class Fold(NamedTuple):
    mars: Mars
    glms: Glms | None


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """`groups` has a row of fold numbers, from 1, for each repeat. A row without weight is in no fold, and has 0.

    Each of `tables` has a row for each fold and a column for each response, then a summary row and column. `curves`
    holds RSq by number of terms, "oof" and "infold", with a row for each fold and then their mean.
    """

    n_repeats: int
    folds: list[Fold]
    tables: dict[str, np.ndarray]
    curves: dict[str, np.ndarray]
    groups: np.ndarray | Absent
    held_out_fits: np.ndarray | Absent | None  # kept for a variance model
    folds_use_offset: bool = True  # R's folds, and those of format 1, do not

    @property
    def fold_names(self) -> list[str]:
        repeats, count = self.n_repeats, len(self.folds) // self.n_repeats
        return [f"fold{f'{i + 1}.' * (repeats > 1)}{j + 1}" for i in range(repeats) for j in range(count)]

    def held_out(self, number: int) -> np.ndarray:
        """The mask of the rows that one of the folds left out."""
        repeat, fold = divmod(number, len(self.folds) // self.n_repeats)
        return present(self.groups)[repeat] == fold + 1

    def sizes(self) -> tuple[np.ndarray, np.ndarray]:
        """Each fold's numbers of selected terms and of used predictors."""
        models = [fold.mars for fold in self.folds]
        return np.array([len(m.selected) for m in models]), np.array([m.used_predictors().sum() for m in models])


@dataclass(frozen=True, eq=False)
class VarianceTerms:
    """What absolute residuals are regressed on. `mars` holds an earth method's terms."""

    method: str
    exponent: float
    mars: Mars | None

    @property
    def uses_predictors(self) -> bool:
        return self.method.startswith("x.")

    @property
    def is_power(self) -> bool:
        return self.method.startswith("power")

    def inputs(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        if self.uses_predictors:
            return x
        if self.method == "const":
            return np.empty((0, len(fitted)))
        return (np.maximum(fitted, 0) if self.exponent % 1 else fitted)[None] ** self.exponent

    def columns(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        inputs = self.inputs(x, fitted)
        if self.mars is not None:
            return self.mars.columns(inputs)
        return inputs if self.method == "power0" else np.vstack([np.ones(len(fitted)), inputs])


@dataclass(frozen=True, eq=False)
class VarianceModel(VarianceTerms):
    """`coefficients` and `errors` are on the scale of the `absolute_residuals`.

    The power methods estimate `exponent`, and its standard error is then the last of `errors`.
    """

    coefficients: np.ndarray
    errors: np.ndarray
    rsq: float
    min_sd: float
    iterations: int
    converged: bool
    absolute_residuals: np.ndarray | Absent
    model_variances: np.ndarray | Absent

    def sd(self, x: np.ndarray, fitted: np.ndarray) -> np.ndarray:
        return np.maximum(SD_PER_ABSOLUTE * np.nan_to_num(self.coefficients) @ self.columns(x, fitted), self.min_sd)


@dataclass(frozen=True, eq=False)
class EarthRows:
    """`x`, `y` and `pair_counts` have a column for each row. `y`, less the offset, and `weights` were fitted.

    A model from R has no `x`, and has its selected terms' values, `basis`, and its `leverages` instead.
    """

    x: np.ndarray | Absent
    y: np.ndarray
    weights: np.ndarray | None
    given_weights: np.ndarray | None
    offset: np.ndarray | None
    pair_counts: np.ndarray | None
    basis: np.ndarray | None = None
    leverages: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "EarthRows":
        vectors = (None if part is None else part[rows] for part in (self.weights, self.given_weights, self.offset))
        weights, given, offset = vectors
        counts = None if self.pair_counts is None else self.pair_counts.take(rows, axis=1)
        return EarthRows(present(self.x).take(rows, axis=1), self.y.take(rows, axis=1), weights, given, offset, counts)


class IntervalTotals(NamedTuple):
    """A variance model on the rows of the fit."""

    spelling: names.Spelling | None  # of an earth method's inputs
    mean_sd: float
    smallest_sd: float
    largest_sd: float
    coverages: list[float]  # the percentages of responses within the intervals of 68, 80, 90 and 95%


class EarthTotals(NamedTuple):
    """What stands in for the rows in a model's text and classes."""

    spelling: names.Spelling
    classes: list[str | float] | None
    first_weights: np.ndarray | None
    first_offsets: np.ndarray | None
    intervals: IntervalTotals | None
    measures: np.ndarray | None = None  # of the selected terms, where there is no factor to compute them from


@dataclass(frozen=True, eq=False, kw_only=True)
class EarthState(ModelState):
    """`n_counted` rows had weight. `response_weights` has mean 1. `totals` stand in for `per_row`, or for its `x`."""

    coding: Coding
    response_type: ColumnType
    response_weights: np.ndarray | None
    n_counted: int
    penalty: float
    max_terms: int
    threshold: float
    pruning_method: str
    max_selected: int | None
    shows_weights: bool
    has_leverages: bool
    mars: Mars
    per_row: EarthRows | Absent
    glm: EarthGlm | None = None
    validation: CrossValidation | None = None
    selected_by_gcv: np.ndarray | None = None  # where cross-validation made the selection
    variance: VarianceModel | None = None
    totals: EarthTotals | None = None

    @property
    def n_responses(self) -> int:
        return len(self.mars.full_rss)

    @cached_property
    def problem(self) -> Problem:
        rows = present(self.per_row)
        return Problem(present(rows.x), rows.y, rows.weights, self.response_weights)

    @cached_property
    def response_names(self) -> list[str]:
        kind, count = self.response_type, self.n_responses
        if kind.kind == "factor":
            return list(kind.levels[-count:])
        if self.spec.is_xy:
            whole = deparse(self.call.expressions.get("y") or self.call.expressions["data"]).replace(" ", "")
        else:
            whole = self.spec.terms.variables[0].name
        return [name or f"{whole}{j + 1}" for j, name in enumerate(kind.names[:count])] or [whole]

    @cached_property
    def column_sources(self) -> list[list[str]]:
        """The variables that each column of the expanded predictors is made from."""
        by_term = [[name for part in parts for name in names_in(part.expr)] for parts in self.coding.parts]
        return [by_term[term - 1] for term in self.coding.assign]

    @cached_property
    def classes(self) -> list[str | float] | None:
        if self.totals:
            return self.totals.classes
        return None if self.glm and self.glm.is_pair else response_classes(self.response_type, self.problem.counted().y)

    @property
    def first_weights(self) -> np.ndarray | None:
        if self.totals:
            return self.totals.first_weights
        given = present(self.per_row).given_weights
        return (np.ones(self.n_counted) if given is None else given)[:N_PRINTED] if self.shows_weights else None

    @property
    def first_offsets(self) -> np.ndarray | None:
        offset = self.totals.first_offsets if self.totals else present(self.per_row).offset
        return None if offset is None else offset.ravel()[:N_PRINTED]

    @cached_property
    def spelling(self) -> names.Spelling:
        mars = self.mars
        return (
            self.totals.spelling if self.totals else names.Spelling.of(mars.dirs, mars.cuts, self.problem.counted().x)
        )

    @cached_property
    def factors(self) -> list[list[names.Factor]]:
        return names.term_factors(self.mars.dirs, self.mars.cuts, self.spelling)

    @cached_property
    def term_names(self) -> list[str]:
        labels = [names.term_name(factors, self.coding.names) for factors in self.factors]
        if len(set(labels)) < len(labels):
            warn(f"two terms are named {max(labels, key=labels.count)}, since their knots agree to 6 digits")
        return labels

    @property
    def selected_names(self) -> list[str]:
        return [self.term_names[term] for term in self.mars.selected.tolist()]

    @property
    def basis(self) -> np.ndarray:
        """The selected terms on the rows of the fit, with a row for each term."""
        rows = present(self.per_row)
        return self.mars.columns(present(rows.x)) if rows.basis is None else rows.basis.copy()

    def combined(self, coefficients: np.ndarray) -> np.ndarray:
        """The selected terms on the rows of the fit, times a column of `coefficients` for each response."""
        rows = present(self.per_row)
        return self.mars.predict(present(rows.x), coefficients) if rows.basis is None else coefficients.T @ rows.basis

    @cached_property
    def least_squares_fit(self) -> np.ndarray:
        rows, fitted = present(self.per_row), self.combined(self.mars.coefficients)
        return fitted if rows.offset is None else fitted + rows.offset.T

    @cached_property
    def leverages(self) -> np.ndarray:
        stored = present(self.per_row).leverages
        return self.mars.leverages(self.problem.x, self.problem.weights) if stored is None else stored

    def measures(self, terms: np.ndarray) -> np.ndarray:
        """GCV, RSS, GRSq and RSq of a subset: a row for each response, and a last one for all, weighted by `wp`."""
        mars, n = self.mars, self.n_counted
        rss, totals = (mars.solve(subset)[1] for subset in (terms, terms[:1]))
        rss, totals = (np.append(values, values @ mars.response_scales**2) for values in (rss, totals))
        if not mars.rss_per_subset[0]:
            rss[:] = totals[:] = 0
        rows = []
        for left, total in zip(zap_rss(rss, totals[-1]).tolist(), totals.tolist()):
            cost, null_cost = gcv(left, len(terms), n, self.penalty), gcv(total, 1, n, self.penalty)
            rows.append((cost, left, explained(cost, null_cost), explained(left, total)))
        return undefined_as_nan(rows)

    @cached_property
    def selected_measures(self) -> np.ndarray:
        stored = self.totals.measures if self.totals else None
        return self.measures(self.mars.selected) if stored is None else stored

    def of_fold(self, validation: CrossValidation, number: int) -> Self:
        """The model that one fold of the cross-validation fitted."""
        fold, chosen = validation.folds[number], np.flatnonzero(~validation.held_out(number))
        rows = present(self.per_row).take(chosen)
        return replace(
            self,
            rows=self.rows.take(chosen),
            per_row=rows if validation.folds_use_offset else replace(rows, offset=None),
            n_counted=Problem(present(rows.x), rows.y, rows.weights).n_counted,
            mars=fold.mars,
            glm=replace(self.glm, fits=fold.glms) if self.glm and fold.glms else None,
            pruning_method=self.pruning_method.replace("cv", "backward"),
            max_selected=None,
            validation=None,
            selected_by_gcv=None,
            variance=None,
        )

    def without_rows(self, intervals: IntervalTotals | None = None) -> Self:
        validation, variance = self.validation, self.variance
        if validation:
            fits = None if validation.held_out_fits is None else NO_ROWS
            validation = replace(validation, groups=NO_ROWS, held_out_fits=fits)
        if variance:
            variance = replace(variance, absolute_residuals=NO_ROWS, model_variances=NO_ROWS)
        totals = self.totals or EarthTotals(self.spelling, self.classes, self.first_weights, self.first_offsets, None)
        totals = totals._replace(intervals=intervals)
        return replace(super().without_rows(), per_row=NO_ROWS, validation=validation, variance=variance, totals=totals)
