"""A boosted model, under R's names."""

from __future__ import annotations

import itertools
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, match_choice, warn
from rflex.design.terms import Terms
from rflex.effect_methods import EffectVariables, inputs_of
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, Numbers, RowMatrix, RowVector
from rflex.model import Model
from rflex.state import Absent, present
from rflex.trees.boosting import influence, report
from rflex.trees.boosting.dependence_plots import plot_gbm
from rflex.trees.boosting.predict import predict_rows
from rflex.trees.boosting.state import NOT_KEPT, GbmState

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels

_DECILE_NAMES = [f"{10 * k}%" for k in range(11)]


class Gbm(Model[GbmState]):
    """The result of `gbm`, `gbm_fit` and `gbm_more`."""

    @property
    def initF(self) -> float:
        return self.state.initial_value

    @property
    def fit(self) -> RowVector | RowMatrix:
        """The fitted values on the scale of the link, without the offset."""
        return self._labelled(present(self.state.per_row).fit)

    def _labelled(self, values: np.ndarray, chosen: np.ndarray | slice = slice(None)) -> RowVector | RowMatrix:
        rows, classes = self.rows.take(chosen), self.state.classes
        return rows.label(values.T.copy(), classes) if classes else rows.label(values[0].copy())

    @property
    def estimator(self) -> RowMatrix | None:
        """The fitted probabilities of a multinomial model."""
        state = self.state
        return self._labelled(state.distribution.response_scale(present(state.per_row).fit)) if state.classes else None

    @property
    def cv_fitted(self) -> RowVector | RowMatrix | None:
        """Each training row's prediction by its fold's model, at the best iteration."""
        rows, n_train = present(self.state.per_row), self.state.n_train
        if rows.cv_fitted is None:
            return None
        chosen = slice(n_train) if rows.groups is None else rows.groups <= np.sort(rows.groups)[n_train - 1]
        return self._labelled(rows.cv_fitted, chosen)

    @property
    def train_error(self) -> np.ndarray:
        return self.state.train_error.copy()

    @property
    def valid_error(self) -> np.ndarray:
        return self.state.valid_error.copy()

    @property
    def oobag_improve(self) -> np.ndarray:
        return self.state.improvement.copy()

    @property
    def cv_error(self) -> np.ndarray | None:
        return None if self.state.cv_error is None else self.state.cv_error.copy()

    @property
    def cv_folds(self) -> int:
        return self.state.cv_folds

    @cached_property
    def trees(self) -> list[list[np.ndarray]]:
        """The columns of `pretty_gbm_tree` for each tree. They are a copy, and `predict` does not read them."""
        return [self.state.trees.columns(tree) for tree in range(len(self.state.trees))]

    @cached_property
    def c_splits(self) -> list[np.ndarray]:
        trees = self.state.trees
        return np.split(trees.directions.astype(np.int64), trees.direction_starts[1:])[:-1]

    @property
    def distribution(self) -> NamedList:
        return NamedList(self.state.distribution_list)

    @property
    def n_trees(self) -> int:
        return self.state.n_iterations

    @property
    def nTrain(self) -> int:
        return self.state.n_train

    @property
    def train_fraction(self) -> float:
        return self.state.train_fraction

    @property
    def bag_fraction(self) -> float:
        return self.state.settings.bag_fraction

    @property
    def shrinkage(self) -> float:
        return self.state.settings.shrinkage

    @property
    def interaction_depth(self) -> int:
        return self.state.settings.n_splits

    @property
    def n_minobsinnode(self) -> int:
        return self.state.settings.least_rows

    @property
    def num_classes(self) -> int:
        return self.state.n_classes

    @property
    def classes(self) -> list[str] | None:
        return list(self.state.classes) or None

    @property
    def response_name(self) -> str:
        return self.state.response_name

    @property
    def var_names(self) -> list[str]:
        return list(self.state.predictors.names)

    @property
    def var_monotone(self) -> np.ndarray:
        return self.state.settings.monotone.copy()

    @property
    def var_type(self) -> np.ndarray:
        return self.state.trees.n_levels.astype(np.int64)

    @property
    def var_levels(self) -> list[list[str] | pd.Series]:
        """A factor's levels, or a number's deciles."""
        both = zip(self.state.predictors.levels, self.state.deciles)
        return [list(levels) if levels else pd.Series(deciles, _DECILE_NAMES, copy=True) for levels, deciles in both]

    @property
    def verbose(self) -> bool:
        return self.state.is_verbose

    @property
    def Terms(self) -> Terms:
        return self.terms

    @property
    def data(self) -> NamedList | None:
        """The kept rows in the caller's order: `y`, the matrix `x` with levels coded from 0, `offset` and `w`."""
        if isinstance(self.state.sample, Absent) and self.state.sample.reason == NOT_KEPT.reason:
            return None
        sample = present(self.state.sample).with_mean_weight_one()
        w = np.ones(len(sample.y)) if sample.weights is None else sample.weights
        offset = np.nan if sample.offset is None else sample.offset.copy()
        return NamedList(y=sample.y.copy(), x=sample.x.copy("F"), offset=offset, w=w)

    def r_text(self, digits: int | None = None) -> str:
        return report.fit_text(self.state)

    def predict(
        self, newdata: Data | None = None, n_trees: Numbers | None = None, type: str = "link", single_tree: bool = False
    ) -> RowVector | RowMatrix:
        """Predictions without any offset, as in R. Several `n_trees` give a column for each.

        `n_trees` defaults to the best iteration on the validation rows, else by cross-validation, else the last.
        `single_tree` gives the step of just that iteration. Multinomial gives rows by classes by `n_trees`.
        """
        state, is_single = self.state, as_flag(single_tree, "single_tree")
        is_response = match_choice(type, ("link", "response"), "type") == "response"
        given = [state.best_iteration] if n_trees is None else np.ravel(np.array(n_trees, dtype=object)).tolist()
        if not given:
            raise ValueError("n_trees must hold at least one number")
        counts = [state.iterations(count, minimum=int(is_single)) for count in given]
        predicted = predict_rows(state, newdata, counts, is_single, is_response)
        if n_trees is None:
            print(f"Using {counts[0]} trees...\n", file=sys.stderr)
        if state.has_offset:
            warn("the predictions leave out the offset, as R's do; add it on the scale of the link")
        return predicted

    def summary(
        self,
        cBars: int | None = None,
        n_trees: int | None = None,
        plotit: bool = True,
        order: bool = True,
        method: Callable[[Gbm, int], pd.Series | np.ndarray] = influence.relative_influence,
        normalize: bool = True,
        *,
        ax: Panels = None,
        **cosmetics: object,
    ) -> influence.InfluenceTable:
        """Each predictor's influence over all trees, or the first `n_trees`, with bars for the first `cBars`."""
        from rflex.graphics.style import Style

        style, is_drawn = Style.of(cosmetics, Gbm.summary), as_flag(plotit, "plotit")
        n_bars = None if cBars is None else as_count(cBars, "cBars") or 10
        sorts, normalises = as_flag(order, "order"), as_flag(normalize, "normalize")
        if not callable(method):
            raise TypeError(f"method must be a function such as permutation_test_gbm; got {method!r}")
        table = influence.influence_table(self.state, method(self, self.state.iterations(n_trees)), sorts, normalises)
        if is_drawn:
            influence.plot_influence(table.iloc[:n_bars], ax, style)
        return table

    plot = plot_gbm

    def effect_model(self) -> Gbm:
        state, rows = self.state, self.rows
        if state.has_validation_rows and state.distribution.group_columns is None:
            rows = replace(rows, kept=np.arange(rows.n_kept) < state.n_train)
        return _WithAllTrees(replace(state, call=state.first_call or self.call, rows=rows))

    def effect_variables(self) -> EffectVariables:
        """The ten most influential variables that split, and the pairs among the top four."""
        gains = self.state.trees.gains(len(self.state.trees))
        ranked = [j for j in np.argsort(-gains, kind="stable") if gains[j] > 0]
        names = inputs_of(self.spec, [self.spec.predictors[j] for j in ranked])
        return EffectVariables(names[:10], list(itertools.combinations(names[:4], 2)))

    def effect_response(self, columns: np.ndarray) -> np.ndarray:
        """Of times and events, the times."""
        return columns[:, 0]


class _WithAllTrees(Gbm):
    """What `plotmo` draws: all the trees and the training rows, as in R, with a column for each class."""

    def predict(
        self, newdata: Data | None = None, n_trees: Numbers | None = None, type: str = "link", single_tree: bool = False
    ) -> RowVector | RowMatrix:
        predicted = super().predict(newdata, n_trees or self.n_trees, type, single_tree)
        return pd.DataFrame(predicted[:, :, 0], columns=self.classes) if self.classes else predicted
