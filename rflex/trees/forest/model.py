"""A fitted forest and R's components of it."""

import sys
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import require_model
from rflex.columns.column import ColumnType, categorical
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import undefined_as_nan
from rflex.language.call import Call
from rflex.numerics.sums import r_var
from rflex.trees.forest.outcome import Outcome, UnlabelledVotes, Votes
from rflex.trees.forest.trees import Predictors, Trees
from rflex.unconverted import Model


class RandomForest(Model):
    """The result of `randomForest`. A component that the fit did not compute is None."""

    mtry: int
    _oob: Outcome
    _importance: np.ndarray

    def __init__(
        self,
        call: Call,
        spec: FrameSpec,
        rows: Rows,
        kind: str,
        ntree: int,
        predictors: Predictors,
        response: ColumnType,
    ) -> None:
        self.call = call
        self.spec = spec
        self.rows = rows
        self.type = kind
        self.ntree = ntree
        self.coefs: np.ndarray | None = None
        self._predictors = predictors
        self._response = response
        self._seed: int | None = None  # None if the forest grew on R's stream
        self._class_weights = self._cutoff = np.empty(0)
        self._trees: Trees | None = None
        self._test: Outcome | None = None
        self._importance_sd: np.ndarray | None = None
        self._local_importance: np.ndarray | None = None
        self._inbag: np.ndarray | None = None

    def kept_trees(self) -> Trees:
        if self._trees is None:
            raise ValueError("this model has no forest component; fit it again with keep_forest=True")
        return self._trees

    def drop_trees(self) -> None:
        self._trees = None
        vars(self).pop("_walker", None)

    @cached_property
    def _walker(self) -> Any:
        from rflex.trees.forest._walker import Walker

        return Walker(self.kept_trees(), self._predictors.is_factor, len(self._cutoff))

    @property
    def classes(self) -> np.ndarray | None:
        return None if self.type == "regression" else np.array(self._response.levels, dtype=object)

    def as_response(self, values: np.ndarray) -> Any:
        """Numbers, or classes from 0, as the user holds the response."""
        return values.copy() if self.type == "regression" else categorical(values, self._response)

    def label_votes(self, votes: np.ndarray, rows: Rows) -> Votes | UnlabelledVotes:
        """The columns are the user's own categories, so that `votes[1]` works for a factor of 0 and 1."""
        table = rows.pad(undefined_as_nan(votes), list(self._response.categories or self._response.levels))
        return Votes(table) if rows.has_labels else UnlabelledVotes.of(table, table.dimnames)

    def _predicted(self, outcome: Outcome) -> pd.Series:
        return outcome.rows.label(self.as_response(outcome.predicted))

    def _votes(self, outcome: Outcome) -> Votes | UnlabelledVotes | None:
        return None if outcome.votes is None else self.label_votes(outcome.votes, outcome.rows.take())

    def _error_rates(self, outcome: Outcome, overall: str) -> pd.DataFrame | None:
        if self.type != "classification" or outcome.errors is None:
            return None
        trees = pd.RangeIndex(1, self.ntree + 1)
        return pd.DataFrame(undefined_as_nan(outcome.errors), trees, [overall, *self._response.levels])

    def _explained(self, outcome: Outcome) -> np.ndarray | None:
        if self.type != "regression" or outcome.errors is None:
            return None
        # R scales the test set's variance by the training set's n too.
        n = len(self._oob.times)
        with np.errstate(all="ignore"):
            return 1 - outcome.errors / (r_var(outcome.truth) * (n - 1) / n)

    @cached_property
    def predicted(self) -> pd.Series | None:
        return None if self.type == "unsupervised" else self._predicted(self._oob)

    @cached_property
    def y(self) -> pd.Series | None:
        return None if self._oob.truth is None else self.rows.label(self.as_response(self._oob.truth))

    @cached_property
    def oob_times(self) -> np.ndarray:
        return self._oob.times.copy()

    @cached_property
    def mse(self) -> np.ndarray | None:
        return self._oob.errors.copy() if self.type == "regression" and self._oob.errors is not None else None

    @cached_property
    def rsq(self) -> np.ndarray | None:
        return self._explained(self._oob)

    @cached_property
    def err_rate(self) -> pd.DataFrame | None:
        return self._error_rates(self._oob, "OOB")

    @cached_property
    def confusion(self) -> pd.DataFrame | None:
        return self._oob.confusion(self._response.levels) if self.type == "classification" else None

    @cached_property
    def votes(self) -> Votes | UnlabelledVotes | None:
        return self._votes(self._oob)

    @cached_property
    def proximity(self) -> pd.DataFrame | None:
        return None if self._oob.proximity is None else self.rows.label(self._oob.proximity, self.rows.as_columns)

    @cached_property
    def inbag(self) -> pd.DataFrame | None:
        return None if self._inbag is None else self.rows.label(self._inbag, range(1, self.ntree + 1))

    @property
    def _measures(self) -> list[str]:
        if self.type == "regression":
            names = ["%IncMSE", "IncNodePurity"]
        else:
            names = [*self._response.levels, "MeanDecreaseAccuracy", "MeanDecreaseGini"]
        return names[-self._importance.shape[1] :]

    @cached_property
    def importance(self) -> pd.DataFrame:
        return pd.DataFrame(self._importance.copy(), self._predictors.names, self._measures)

    @cached_property
    def importanceSD(self) -> pd.DataFrame | pd.Series | None:
        if self._importance_sd is None:
            return None
        table = pd.DataFrame(self._importance_sd.copy(), self._predictors.names, self._measures[:-1])
        return table.iloc[:, 0].rename(None) if self.type == "regression" else table

    @cached_property
    def localImportance(self) -> pd.DataFrame | LabelledArray | None:
        local = self._local_importance
        if local is None:
            return None
        if not self.rows.has_labels:
            return LabelledArray.of(undefined_as_nan(local), [self._predictors.names, None])
        return pd.DataFrame(undefined_as_nan(local), self._predictors.names, self.rows.index)

    @cached_property
    def test(self) -> NamedList | None:
        if (test := self._test) is None:
            return None
        parts: dict[str, Any] = {"predicted": self._predicted(test)}
        if self.type == "regression":
            parts |= {"mse": test.errors, "rsq": self._explained(test)}
        else:
            parts |= {"err.rate": self._error_rates(test, "Test"), "confusion": test.confusion(self._response.levels)}
            parts |= {"votes": self._votes(test)}
        others = test.rows.index.append(self.rows.index) if test.rows.has_labels else None
        return NamedList(parts, proximity=None if test.proximity is None else test.rows.label(test.proximity, others))

    @cached_property
    def forest(self) -> NamedList | None:
        """The trees as R's node-by-tree matrices. They are a copy, and `predict` does not read them."""
        from rflex.trees.forest.tree_tables import forest_component

        return None if self._trees is None else forest_component(self)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.trees.forest.report import forest_text

        return forest_text(self)

    def summary(self) -> Any:
        """R has no summary of a forest, and lists its components with their lengths. So does this."""
        from rflex.trees.forest.report import Contents

        return Contents(self)

    def predict(
        self,
        newdata: Any = None,
        type: str = "response",
        norm_votes: bool = True,
        predict_all: bool = False,
        proximity: bool = False,
        nodes: bool = False,
        cutoff: Any = None,
        *,
        n_jobs: int | None = None,
    ) -> Any:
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
        from rflex.trees.forest.prediction import predict_forest

        return predict_forest(self, newdata, type, norm_votes, predict_all, proximity, nodes, cutoff, n_jobs)

    def plot(self, type: str = "l", *, ax: Any = None, **cosmetics: Any) -> Any:
        """Draw the out-of-bag error, and that of each class, against the number of trees. Returns the axes."""
        from rflex.trees.forest.plots import plot_errors, typed_name

        return plot_errors(self, ax, {"main": typed_name(self, sys._getframe()), "type": type} | cosmetics)


def as_forest(model: Any, function: str) -> RandomForest:
    return require_model(model, RandomForest, function, "randomForest")
