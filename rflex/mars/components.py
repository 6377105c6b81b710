"""R's components of an earth model, made from its state when they are asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd

from rflex.arguments import suggestion
from rflex.families.family import Family
from rflex.hints import RowMatrix, RowVector
from rflex.language.expression import names_in
from rflex.mars.glms import STATISTICS, GlmProblem
from rflex.mars.predict import by_response
from rflex.mars.state import EarthState
from rflex.model import Model
from rflex.state import present

if TYPE_CHECKING:
    from rflex.linear.glm_model import Glm

_CV_TABLES = ("rsq", "maxerr", "class_rate", "auc", "cor", "deviance", "calib_int", "calib_slope")


def _copied(values: np.ndarray | None) -> np.ndarray | None:
    return None if values is None else values.copy()


class EarthComponents(Model[EarthState]):
    """A component that R leaves out of a model, such as `glm_stats` without `glm=`, is None."""

    def __getattr__(self, name: str) -> pd.DataFrame | None:
        if name.startswith("cv_") and name.endswith("_tab") and name[3:-4] in (*_CV_TABLES, "oof_rsq", "infold_rsq"):
            return self._cv_table(name[3:-4])
        hint = "" if name.startswith("_") else suggestion(name, dir(self))
        raise AttributeError(f"an earth model has no component {name!r}{hint}")

    @property
    def gcv(self) -> float:
        return float(self.state.selected_measures[-1, 0])

    @property
    def rss(self) -> float:
        return float(self.state.selected_measures[-1, 1])

    @property
    def grsq(self) -> float:
        return float(self.state.selected_measures[-1, 2])

    @property
    def rsq(self) -> float:
        return float(self.state.selected_measures[-1, 3])

    @property
    def gcv_per_response(self) -> np.ndarray:
        return self.state.selected_measures[:-1, 0].copy()

    @property
    def rss_per_response(self) -> np.ndarray:
        return self.state.selected_measures[:-1, 1].copy()

    @property
    def grsq_per_response(self) -> np.ndarray:
        return self.state.selected_measures[:-1, 2].copy()

    @property
    def rsq_per_response(self) -> np.ndarray:
        return self.state.selected_measures[:-1, 3].copy()

    @property
    def rss_per_subset(self) -> np.ndarray:
        return self.state.mars.rss_per_subset.copy()

    @property
    def gcv_per_subset(self) -> np.ndarray:
        return self.state.mars.gcv_per_subset.copy()

    @property
    def prune_terms(self) -> np.ndarray:
        return self.state.mars.subsets.copy()

    @property
    def selected_terms(self) -> np.ndarray:
        return self.state.mars.selected + 1

    @property
    def termcond(self) -> int:
        return self.state.mars.termcond

    @property
    def penalty(self) -> float:
        return self.state.penalty

    @property
    def nk(self) -> int:
        return self.state.max_terms

    @property
    def thresh(self) -> float:
        return self.state.threshold

    @property
    def pmethod(self) -> str:
        return self.state.pruning_method

    @property
    def nprune(self) -> int | None:
        return self.state.max_selected

    @property
    def weights(self) -> np.ndarray | None:
        return _copied(present(self.state.per_row).weights)

    @property
    def wp(self) -> np.ndarray | None:
        return _copied(self.state.response_weights)

    @property
    def offset(self) -> np.ndarray | None:
        return _copied(present(self.state.per_row).offset)

    @property
    def family(self) -> Family | None:
        return self.state.glm.family if self.state.glm else None

    @property
    def backward_selected_terms(self) -> np.ndarray | None:
        return None if self.state.selected_by_gcv is None else self.state.selected_by_gcv + 1

    @property
    def dirs(self) -> pd.DataFrame:
        return pd.DataFrame(self.state.mars.dirs.astype(np.int64), self.state.term_names, self.state.coding.names)

    @property
    def cuts(self) -> pd.DataFrame:
        return pd.DataFrame(self.state.mars.cuts.copy(), self.state.term_names, self.state.coding.names)

    @property
    def bx(self) -> RowMatrix:
        return self.rows.label(self.state.basis.T, self.state.selected_names)

    def _by_term(self, table: np.ndarray) -> pd.Series | pd.DataFrame:
        if table.shape[1] == 1:
            return pd.Series(
                table[:, 0].copy(), self.state.selected_names, name=self.state.response_names[0], copy=False
            )
        return pd.DataFrame(table.copy(), self.state.selected_names, self.state.response_names, copy=False)

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        return self._by_term(self.state.mars.coefficients)

    @property
    def fitted_values(self) -> RowVector | RowMatrix:
        return by_response(self.state, self.state.least_squares_fit.copy(), self.rows)

    def stored_residuals(self) -> RowVector | RowMatrix:
        return by_response(self.state, present(self.state.per_row).y - self.state.least_squares_fit, self.rows)

    @property
    def leverages(self) -> np.ndarray | None:
        return self.state.leverages.copy() if self.state.has_leverages else None

    @property
    def levels(self) -> list[str | float] | None:
        return self.state.classes and list(self.state.classes)

    @property
    def namesx(self) -> list[str]:
        """The variables before any transformation or expansion."""
        return list(dict.fromkeys(name for variable in self.spec.predictors for name in names_in(variable.expr)))

    @property
    def modvars(self) -> pd.DataFrame:
        """Which variables each column of the expanded predictors is made from."""
        places = {name: place for place, name in enumerate(self.namesx)}
        uses = np.zeros((len(places), len(self.state.coding.names)), dtype=np.int64)
        for column, sources in enumerate(self.state.column_sources):
            uses[[places[name] for name in sources], column] = 1
        return pd.DataFrame(uses, list(places), self.state.coding.names, copy=False)

    @property
    def glm_coefficients(self) -> pd.Series | pd.DataFrame | None:
        return self.state.glm and self._by_term(self.state.glm.fits.coefficients)

    @property
    def glm_stats(self) -> pd.DataFrame | None:
        return self.state.glm and pd.DataFrame(
            self.state.glm.fits.statistics.copy(), self.state.response_names, STATISTICS
        )

    @cached_property
    def glm_list(self) -> list[Glm] | None:
        """Each response's GLM as a model of its own, on the columns of `bx`."""
        from rflex.linear.fit import glm

        if self.state.glm is None:
            return None
        problem = GlmProblem.of(self.state, self.state.glm)
        family, weights, offset = problem.family, problem.weights, problem.offset
        terms = pd.DataFrame(self.state.basis[1:].T, self.rows.index, self.state.selected_names[1:])
        control = {"epsilon": problem.control.epsilon, "maxit": problem.control.maxit}
        models = []
        name = "response"
        while name in terms or f"{name}.failures" in terms:  # a linear term has its predictor's name
            name += "_"
        formula = f"cbind({name}, {name}.failures) ~ ." if problem.is_pair else f"{name} ~ ."
        for response in [problem.y] if problem.is_pair else problem.y[:, None]:
            data = terms.assign(**dict(zip((name, f"{name}.failures"), response)))
            models.append(glm(formula, data, family=family, weights=weights, offset=offset, control=control))
        return models

    def _cv_table(self, name: str) -> pd.DataFrame | None:
        validation = self.state.validation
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
        return pd.DataFrame(table.copy(), index, [*self.state.response_names, column])

    @property
    def cv_groups(self) -> pd.DataFrame | None:
        if self.state.validation is None:
            return None
        groups = present(self.state.validation.groups)
        return pd.DataFrame({"cross": np.arange(1, len(groups) + 1).repeat(groups.shape[1]), "fold": groups.ravel()})

    @property
    def cv_oof_fit_tab(self) -> RowMatrix | None:
        if self.state.validation is None or self.state.validation.held_out_fits is None:
            return None
        fits = present(self.state.validation.held_out_fits)
        return self.rows.label(fits.T.copy(), [f"icross{repeat + 1}" for repeat in range(len(fits))])

    def _cv_sizes(self, which: int) -> pd.Series | None:
        if self.state.validation is None:
            return None
        sizes = self.state.validation.sizes()[which]
        return pd.Series([*sizes, sizes.mean()], [*self.state.validation.fold_names, "mean"])

    @property
    def cv_nterms_selected_by_gcv(self) -> pd.Series | None:
        return self._cv_sizes(0)

    @property
    def cv_nvars_selected_by_gcv(self) -> pd.Series | None:
        return self._cv_sizes(1)

    @cached_property
    def cv_list(self) -> list[Self] | None:
        """The model of each fold."""
        if (validation := self.state.validation) is None:
            return None
        return [type(self)(self.state.of_fold(validation, number)) for number in range(len(validation.folds))]
