"""R's components of an earth model, made from its arrays when they are first asked for."""

import copy
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import suggestion, warn
from rflex.columns.column import ColumnType
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.formatting.numbers import undefined_as_nan
from rflex.language.call import Call
from rflex.language.deparse import deparse
from rflex.language.expression import names_in
from rflex.mars import names
from rflex.mars.arguments import response_classes
from rflex.mars.glms import STATISTICS, GlmProblem, Glms
from rflex.mars.problem import Problem, Settings, explained, gcv
from rflex.mars.pruning import Mars, zap_rss
from rflex.unconverted import Model

if TYPE_CHECKING:
    from rflex.mars.validation import Validation
    from rflex.mars.variance import Variance

_CV_TABLES = ("rsq", "maxerr", "class_rate", "auc", "cor", "deviance", "calib_int", "calib_slope")


class EarthComponents(Model):
    """`problem` holds the predictors and the responses that the passes fitted, before any offset was taken off.

    A component that R leaves out of a model, such as `glm_stats` without `glm=`, is None.
    """

    def __init__(
        self,
        call: Call,
        frame: ModelFrame,
        coding: Coding,
        problem: Problem,
        mars: Mars,
        settings: Settings,
        glm_problem: GlmProblem | None,
        shown_weights: np.ndarray | None,
        has_leverages: bool,
    ) -> None:
        assert frame.response is not None
        self.call, self.spec, self.rows, self.offset = call, frame.spec, frame.rows, frame.offset
        self.response_type: ColumnType = frame.response.type
        self.coding, self.problem, self.mars = coding, problem, mars
        self.penalty, self.nk, self.thresh = settings.penalty, settings.nk, settings.thresh
        self.pmethod, self.nprune = settings.pmethod, settings.nprune
        self.shown_weights, self.has_leverages = shown_weights, has_leverages
        self.glm_problem = glm_problem
        self.glms: Glms | None = None
        self.validation: Validation | None = None
        self.variance: Variance | None = None
        self.selected_by_gcv: np.ndarray | None = None

    def __getattr__(self, name: str) -> Any:
        if name.startswith("cv_") and name.endswith("_tab") and name[3:-4] in (*_CV_TABLES, "oof_rsq", "infold_rsq"):
            return self._cv_table(name[3:-4])
        hint = "" if name.startswith("_") else suggestion(name, dir(self))
        raise AttributeError(f"an earth model has no component {name!r}{hint}")

    @cached_property
    def response_names(self) -> list[str]:
        kind, count = self.response_type, len(self.problem.y)
        if kind.kind == "factor":
            return list(kind.levels[-count:])
        if self.spec.is_xy:
            whole = deparse(self.call.expressions.get("y") or self.call.expressions["data"]).replace(" ", "")
        else:
            whole = self.spec.terms.variables[0].name
        return [name or f"{whole}{j + 1}" for j, name in enumerate(kind.names[:count])] or [whole]

    @cached_property
    def factors(self) -> list[list[names.Factor]]:
        return names.term_factors(self.mars, self.problem.counted().x)

    @cached_property
    def term_names(self) -> list[str]:
        labels = [names.term_name(factors, self.coding.names) for factors in self.factors]
        if len(set(labels)) < len(labels):
            warn(f"two terms are named {max(labels, key=labels.count)}, since their knots agree to 6 digits")
        return labels

    @property
    def selected_names(self) -> list[str]:
        return [self.term_names[term] for term in self.mars.selected.tolist()]

    def by_response(self, values: np.ndarray, rows: Rows | list[str]) -> Any:
        """A vector for one response and a matrix for several, from an array with a row for each."""
        if isinstance(rows, Rows) and not rows.has_labels:
            return rows.label(values[0] if len(values) == 1 else values.T, self.response_names)
        index = rows.index if isinstance(rows, Rows) else rows
        if len(values) == 1:
            return pd.Series(values[0], index, name=self.response_names[0], copy=False)
        return pd.DataFrame(values.T, index, self.response_names, copy=False)

    @cached_property
    def least_squares_fit(self) -> np.ndarray:
        fitted = self.mars.predict(self.problem.x)
        return fitted if self.offset is None else fitted + self.offset.T

    def measures(self, terms: np.ndarray) -> np.ndarray:
        """GCV, RSS, GRSq and RSq of a subset: a row for each response, and a last one for all, weighted by `wp`."""
        mars, n = self.mars, self.problem.n_counted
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
    def _measures(self) -> np.ndarray:
        return self.measures(self.mars.selected)

    gcv = property(lambda self: float(self._measures[-1, 0]))
    rss = property(lambda self: float(self._measures[-1, 1]))
    grsq = property(lambda self: float(self._measures[-1, 2]))
    rsq = property(lambda self: float(self._measures[-1, 3]))
    gcv_per_response = property(lambda self: self._measures[:-1, 0].copy())
    rss_per_response = property(lambda self: self._measures[:-1, 1].copy())
    grsq_per_response = property(lambda self: self._measures[:-1, 2].copy())
    rsq_per_response = property(lambda self: self._measures[:-1, 3].copy())
    rss_per_subset = property(lambda self: self.mars.rss_per_subset.copy())
    gcv_per_subset = property(lambda self: self.mars.gcv_per_subset.copy())
    prune_terms = property(lambda self: self.mars.subsets.copy())
    selected_terms = property(lambda self: self.mars.selected + 1)
    termcond = property(lambda self: self.mars.termcond)
    weights = property(lambda self: self.problem.weights)
    wp = property(lambda self: self.problem.wp)
    family = property(lambda self: self.glm_problem and self.glm_problem.family)

    @property
    def backward_selected_terms(self) -> np.ndarray | None:
        return None if self.selected_by_gcv is None else self.selected_by_gcv + 1

    @cached_property
    def dirs(self) -> pd.DataFrame:
        return pd.DataFrame(self.mars.dirs.astype(np.int64), self.term_names, self.coding.names)

    @cached_property
    def cuts(self) -> pd.DataFrame:
        return pd.DataFrame(self.mars.cuts.copy(), self.term_names, self.coding.names)

    @cached_property
    def bx(self) -> pd.DataFrame:
        return self.rows.label(self.mars.columns(self.problem.x).T, self.selected_names)

    @cached_property
    def coefficients(self) -> Any:
        return self.by_response(self.mars.coefficients.T.copy(), self.selected_names)

    @cached_property
    def fitted_values(self) -> Any:
        return self.by_response(self.least_squares_fit.copy(), self.rows)

    def stored_residuals(self) -> Any:
        return self.by_response(self.problem.y - self.least_squares_fit, self.rows)

    @cached_property
    def leverages(self) -> np.ndarray | None:
        return self.mars.leverages(self.problem.x, self.problem.weights) if self.has_leverages else None

    @property
    def levels(self) -> list[Any] | None:
        is_pair = self.glm_problem is not None and self.glm_problem.is_pair
        classes = None if is_pair else response_classes(self.response_type, self.problem.counted().y)
        return None if classes is None else list(classes)

    @property
    def namesx(self) -> list[str]:
        """The variables before any transformation or expansion."""
        return list(self.modvars.index)

    @cached_property
    def modvars(self) -> pd.DataFrame:
        """Which variables each column of the expanded predictors is made from."""
        sources = [[name for part in parts for name in names_in(part.expr)] for parts in self.coding.parts]
        variables = list(dict.fromkeys(name for variable in self.spec.predictors for name in names_in(variable.expr)))
        uses = [[int(name in sources[term - 1]) for term in self.coding.assign] for name in variables]
        return pd.DataFrame(uses, variables, self.coding.names)

    @property
    def glm_coefficients(self) -> Any:
        return self.glms and self.by_response(self.glms.coefficients.T.copy(), self.selected_names)

    @property
    def glm_stats(self) -> pd.DataFrame | None:
        return self.glms and pd.DataFrame(self.glms.statistics.copy(), self.response_names, STATISTICS)

    @cached_property
    def glm_list(self) -> list[Any] | None:
        """Each response's GLM as a model of its own, on the columns of `bx`."""
        from rflex.linear import glm

        problem = self.glm_problem
        if problem is None or self.glms is None:
            return None
        family, weights, offset = problem.family, problem.weights, self.offset
        data = self.bx.iloc[:, 1:] if self.rows.has_labels else self.rows.label(self.bx[:, 1:], self.selected_names[1:])
        control = {"epsilon": problem.control.epsilon, "maxit": problem.control.maxit}
        models = []
        for response in [problem.y.T] if problem.is_pair else problem.y:  # noqa: B007 (the formula names it)
            formula = "response ~ ." if data.shape[1] else "response ~ 1"
            models.append(glm(formula, data, family=family, weights=weights, offset=offset, control=control))
        return models

    @cached_property
    def varmod(self) -> Any:
        from rflex.mars.variance_report import Varmod

        return self.variance and Varmod(self)

    def _cv_table(self, name: str) -> Any:
        validation = self.validation
        if validation is None:
            return None
        if (curves := validation.curves.get(name.removesuffix("_rsq"))) is not None:
            sizes = [f"nterms{size + 1}" for size in range(curves.shape[1])]
            return pd.DataFrame(curves.copy(), [*validation.fold_names, "all"], sizes)
        if (table := validation.tables.get(name)) is None:
            return None
        column = "max" if name == "maxerr" else "mean"
        row = "all" if name == "maxerr" and "class_rate" in validation.tables else column
        index = None if name == "class_rate" else [*validation.fold_names, row]
        return pd.DataFrame(table.copy(), index, [*self.response_names, column])

    @property
    def cv_groups(self) -> pd.DataFrame | None:
        if self.validation is None:
            return None
        groups = self.validation.groups
        return pd.DataFrame({"cross": np.arange(1, len(groups) + 1).repeat(groups.shape[1]), "fold": groups.ravel()})

    @property
    def cv_oof_fit_tab(self) -> pd.DataFrame | None:
        if self.validation is None or (fits := self.validation.held_out_fits) is None:
            return None
        return self.rows.label(fits.T.copy(), [f"icross{repeat + 1}" for repeat in range(len(fits))])

    def _cv_sizes(self, which: int) -> pd.Series | None:
        if self.validation is None:
            return None
        sizes = self.validation.sizes()[which]
        return pd.Series([*sizes, sizes.mean()], [*self.validation.fold_names, "mean"])

    cv_nterms_selected_by_gcv = property(lambda self: self._cv_sizes(0))
    cv_nvars_selected_by_gcv = property(lambda self: self._cv_sizes(1))

    @cached_property
    def cv_list(self) -> list[Any] | None:
        """The model of each fold."""
        if self.validation is None:
            return None
        models = []
        for number, fold in enumerate(self.validation.folds):
            rows, model = np.flatnonzero(~self.validation.held_out(number)), copy.copy(self)
            model.mars, model.glms, model.problem = fold.mars, fold.glms, self.problem.take(rows)
            model.glm_problem = self.glm_problem.take(rows) if self.glm_problem and fold.glms else None
            model.rows, model.pmethod = self.rows.take(rows), self.pmethod.replace("cv", "backward")
            model.shown_weights = None if self.shown_weights is None else self.shown_weights[rows]
            model.validation = model.variance = model.selected_by_gcv = model.nprune = None
            model.offset = None if self.offset is None else self.offset[rows]
            models.append(model)
        return models
