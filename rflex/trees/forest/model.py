"""A fitted forest, under R's names."""

from __future__ import annotations

import itertools
import sys
from functools import cached_property
from typing import TYPE_CHECKING, Literal, overload

import numpy as np
import pandas as pd

from rflex.effect_methods import EffectVariables, inputs_by_predictor
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, RowMatrix, RowResult
from rflex.model import Model
from rflex.state import present
from rflex.trees.forest import report, tables
from rflex.trees.forest.prediction import predict_forest
from rflex.trees.forest.settings import PerLevel
from rflex.trees.forest.state import ForestState
from rflex.trees.forest.tables import UnlabelledVotes, Votes
from rflex.trees.forest.tree_tables import forest_component

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels


class RandomForest(Model[ForestState]):
    """The result of `randomForest`. A component that the fit did not compute is None."""

    @property
    def type(self) -> str:
        return self.state.kind

    @property
    def ntree(self) -> int:
        return self.state.n_trees

    @property
    def mtry(self) -> int:
        return self.state.mtry

    @cached_property
    def coefs(self) -> np.ndarray | None:
        return None if self.state.bias_line is None else self.state.bias_line.copy()

    @cached_property
    def classes(self) -> np.ndarray | None:
        return None if self.state.is_regression else np.array(self.state.response.levels, dtype=object)

    @cached_property
    def predicted(self) -> RowResult | None:
        return None if self.state.is_unsupervised else tables.predicted(self.state, self.state.oob_rows)

    @cached_property
    def y(self) -> RowResult | None:
        return tables.response(self.state)

    @cached_property
    def oob_times(self) -> np.ndarray:
        return self.state.oob_rows.times.copy()

    @cached_property
    def mse(self) -> np.ndarray | None:
        return tables.squared_errors(self.state, self.state.out_of_bag)

    @cached_property
    def rsq(self) -> np.ndarray | None:
        return tables.explained(self.state, self.state.out_of_bag)

    @cached_property
    def err_rate(self) -> pd.DataFrame | None:
        return tables.error_rates(self.state, self.state.out_of_bag, "OOB")

    @cached_property
    def confusion(self) -> pd.DataFrame | None:
        return tables.confusion(self.state, self.state.out_of_bag)

    @cached_property
    def votes(self) -> Votes | UnlabelledVotes | None:
        return tables.votes(self.state, self.state.oob_rows)

    @cached_property
    def proximity(self) -> RowMatrix | None:
        return tables.proximity(self.state)

    @cached_property
    def inbag(self) -> RowMatrix | None:
        inbag = present(self.state.inbag)
        return None if inbag is None else self.rows.label(inbag.copy(order="K"), range(1, self.ntree + 1))

    @cached_property
    def importance(self) -> pd.DataFrame:
        return pd.DataFrame(self.state.importance.copy(), self.state.columns.names, self.state.measures)

    @cached_property
    def importanceSD(self) -> pd.DataFrame | pd.Series | None:
        state = self.state
        if state.importance_errors is None:
            return None
        table = pd.DataFrame(state.importance_errors.copy(), state.columns.names, state.measures[:-1])
        return table.iloc[:, 0].rename(None) if state.is_regression else table

    @cached_property
    def localImportance(self) -> pd.DataFrame | LabelledArray | None:
        return tables.local_importance(self.state)

    @cached_property
    def test(self) -> NamedList | None:
        return None if self.state.test is None else tables.results_on_test_set(self.state, self.state.test)

    @cached_property
    def forest(self) -> NamedList | None:
        """The trees as R's node-by-tree matrices. They are a copy, and `predict` does not read them."""
        return None if self.state.trees is None else forest_component(self.state)

    def effect_variables(self) -> EffectVariables:
        """The ten most important variables, and the pairs among the top four."""
        table = self.importance
        measure = table["MeanDecreaseAccuracy"] if "MeanDecreaseAccuracy" in table else table.iloc[:, 0]
        labels = measure.sort_values(ascending=False).index
        sources = inputs_by_predictor(self.spec)
        ranked = [name for label in labels for name in sources.get(str(label), ())]
        return EffectVariables(ranked[:10], list(itertools.combinations(ranked[:4], 2)))

    def r_text(self, digits: int | None = None) -> str:
        return report.forest_text(self.state)

    def summary(self) -> report.Contents:
        """R has no summary of a forest, and lists its components with their lengths. So does this."""
        return report.contents(self)

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: str = ...,
        norm_votes: bool = ...,
        predict_all: Literal[False] = ...,
        proximity: Literal[False] = ...,
        nodes: bool = ...,
        cutoff: PerLevel | None = ...,
        *,
        n_jobs: int | None = ...,
    ) -> RowResult: ...

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: str = ...,
        norm_votes: bool = ...,
        predict_all: bool = ...,
        proximity: bool = ...,
        nodes: bool = ...,
        cutoff: PerLevel | None = ...,
        *,
        n_jobs: int | None = ...,
    ) -> RowResult | NamedList: ...

    def predict(
        self,
        newdata: Data | None = None,
        type: str = "response",
        norm_votes: bool = True,
        predict_all: bool = False,
        proximity: bool = False,
        nodes: bool = False,
        cutoff: PerLevel | None = None,
        *,
        n_jobs: int | None = None,
    ) -> RowResult | NamedList:
        """Predict new rows, or without `newdata` give the out-of-bag predictions.

        Parameters
        ----------
        newdata : DataFrame or array, optional
        type : "response", "class", "prob" or "vote"
        norm_votes : bool
            With `type="vote"`, False gives counts instead of shares.
        predict_all : bool
            Return `aggregate` and each tree's prediction, `individual`.
        proximity : bool
            Return `predicted` and the new rows' `proximity`.
        nodes : bool
            Put each row's leaf in each tree into the result's `attrs["nodes"]`.
        cutoff : sequence or dict, optional
            Replaces that of the fit.
        n_jobs : int, optional
            The most threads.
        """
        return predict_forest(self.state, newdata, type, norm_votes, predict_all, proximity, nodes, cutoff, n_jobs)

    def plot(self, type: str = "l", *, ax: Panels = None, **cosmetics: object) -> Axes:
        """Draw the out-of-bag error, and that of each class, against the number of trees. Returns the axes."""
        from rflex.graphics import Style
        from rflex.trees.forest.plots import plot_errors, typed_name

        given = {"main": typed_name(self, sys._getframe()), "type": type} | cosmetics
        style = Style.of(given, self.plot, col=list(range(1, 7)), lty=list(range(1, 6)))
        return plot_errors(self.state, ax, style)
