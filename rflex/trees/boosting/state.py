"""All that is known of a boosted model."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rflex.arguments import as_count, warn
from rflex.language.call import Call
from rflex.model import state_of
from rflex.state import NO_ROWS, Absent, ModelState
from rflex.trees.boosting.distributions import Distribution, distribution_of
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.trees import Trees
from rflex.trees.predictors import TreePredictors

NOT_KEPT = Absent("this needs the data of the fit, and the model was fitted with keep_data=False")


@dataclass(frozen=True, eq=False)
class Settings:
    """R's `interaction.depth`, `n.minobsinnode`, `shrinkage`, `bag.fraction` and `var.monotone`."""

    n_splits: int
    least_rows: int
    shrinkage: float
    bag_fraction: float
    monotone: np.ndarray


@dataclass(frozen=True, eq=False)
class GbmRows:
    """Each array has a row for each class, or just one, and is in the caller's order."""

    fit: np.ndarray
    cv_fitted: np.ndarray | None = None
    groups: np.ndarray | None = None  # as in `Sample`
    is_weighted: bool = False


@dataclass(frozen=True, eq=False, kw_only=True)
class GbmState(ModelState):
    """An iteration has a tree for each of the `classes`, or else one. The curves have a value for each iteration."""

    distribution_list: dict[str, object]  # R's
    settings: Settings
    predictors: TreePredictors
    deciles: np.ndarray  # of each predictor, in a row; they are not used for factors
    response_name: str
    classes: tuple[str, ...] = ()
    n_train: int
    train_fraction: float
    initial_value: float
    trees: Trees
    train_error: np.ndarray
    valid_error: np.ndarray
    improvement: np.ndarray
    cv_folds: int = 0
    cv_error: np.ndarray | None = None  # `gbm_more` does not lengthen it
    first_call: Call | None = None  # that of `gbm`, once `call` is that of `gbm_more`
    has_offset: bool = False
    is_verbose: bool = False
    per_row: GbmRows | Absent
    sample: Sample | Absent

    def without_rows(self) -> Self:
        first_call = self.first_call and self.first_call.without_rows(self.rows.n_kept)
        sample = self.sample if isinstance(self.sample, Absent) else NO_ROWS
        return replace(super().without_rows(), first_call=first_call, per_row=NO_ROWS, sample=sample)

    @functools.cached_property
    def distribution(self) -> Distribution:
        return distribution_of(self.distribution_list)

    @property
    def n_classes(self) -> int:
        return len(self.classes) or 1

    @property
    def n_iterations(self) -> int:
        return len(self.trees) // self.n_classes

    @property
    def has_validation_rows(self) -> bool:
        return self.n_train < self.rows.n_kept

    @property
    def best_iteration(self) -> int:
        """On the validation rows if there are any, else by cross-validation if there was any, else the last."""
        curve = self.valid_error if self.has_validation_rows else self.cv_error
        return self.n_iterations if curve is None else first_minimum(curve)

    def tree_numbers(self, k: int, stop: int, start: int = 0) -> np.ndarray:
        """Those of class k in a range of iterations."""
        return np.arange(start, stop) * self.n_classes + k

    def iterations(self, n_trees: object, minimum: int = 1) -> int:
        """A user's `n_trees`, where None is all. Too many are lowered with a warning, as in R."""
        count = self.n_iterations if n_trees is None else as_count(n_trees, "n_trees", minimum=minimum)
        if count > self.n_iterations:
            warn(f"n_trees is {count}, and the model has {self.n_iterations}; using {self.n_iterations}")
        return min(count, self.n_iterations)


def first_minimum(curve: np.ndarray) -> int:
    """The iteration, from 1. A curve that is undefined throughout gives the last."""
    return len(curve) if np.isnan(curve).all() else int(np.nanargmin(curve)) + 1


def gbm_state(model: object, function: str) -> GbmState:
    return state_of(model, GbmState, function, "gbm")
