"""One run of boosting: from rows and settings to trees and curves."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import thread_count
from rflex.trees.boosting.binning import bin_predictors
from rflex.trees.boosting.distributions import Distribution
from rflex.trees.boosting.reading import MOST_LEVELS
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import Settings
from rflex.trees.boosting.trees import Trees

if TYPE_CHECKING:
    from rflex.base._stream import RandomStream
    from rflex.trees.boosting._loss import Loss

_BATCH_WORK = 50_000_000  # rows times predictors times trees, between reports of progress
_MOST_IN_A_BATCH = 1000
_CELLS_FOR_A_THREAD = 150_000  # rows times predictors that repay one more
_NODE_BYTES = 2 * 48  # as recorded, and as joined


class Plan(NamedTuple):
    """What a model and its folds have in common."""

    distribution: Distribution
    settings: Settings
    n_levels: np.ndarray
    n_classes: int
    n_iterations: int
    n_jobs: int | None

    def check(self, sample: Sample, rows: str = "training rows") -> None:
        settings = self.settings
        if not 0 <= self.n_levels.min() <= self.n_levels.max() <= MOST_LEVELS:
            raise ValueError("the predictors of this model are damaged")
        if sample.n_train * settings.bag_fraction <= 2 * settings.least_rows + 1:
            raise ValueError(
                f"there are too few {rows}: {sample.n_train} times bag_fraction={settings.bag_fraction:g} must exceed "
                f"2 * n_minobsinnode + 1 = {2 * settings.least_rows + 1}; lower n_minobsinnode or raise bag_fraction"
            )
        n_bytes = self.n_iterations * self.n_classes * (3 * settings.n_splits + 1) * _NODE_BYTES
        require_memory(n_bytes, f"n_trees={self.n_iterations}")


class Grown(NamedTuple):
    initial_value: float
    trees: Trees
    scores: np.ndarray  # the training error, the validation error and the improvement, in rows
    fit: np.ndarray


def ordered_loss(distribution: Distribution, sample: Sample, n_classes: int) -> tuple[np.ndarray | None, Sample, Loss]:
    """R's order of the rows, the checked rows in that order, and their loss."""
    order = distribution.order(sample)
    ordered = sample.with_mean_weight_one().take(order)
    if ordered.weights is not None and not ordered.weights[: ordered.n_train].any():
        raise ValueError("all the weights of the training rows are zero")
    distribution.check(ordered)
    return order, ordered, distribution.loss(ordered, n_classes)


def grow(
    plan: Plan,
    sample: Sample,
    stream: RandomStream,
    report: Callable[[np.ndarray], None],
    earlier_fit: np.ndarray | None = None,
) -> Grown:
    """`report` is handed the scores of each batch of iterations."""
    distribution, settings = plan.distribution, plan.settings
    order, ordered, loss = ordered_loss(distribution, sample, plan.n_classes)
    initial_value = loss.initial_value()
    if not np.isfinite(initial_value):
        raise ValueError(f"{distribution.name} has no finite starting value; is the offset on the scale of the link?")
    loss.start_from(initial_value if earlier_fit is None else earlier_fit if order is None else earlier_fit[:, order])
    booster = load_kernel("rflex.trees.boosting._booster").Booster(
        bin_predictors(ordered.x, ordered.n_train, plan.n_levels, plan.n_jobs),
        loss,
        settings,
        distribution.slope * settings.monotone,
        min(thread_count(plan.n_jobs), 1 + ordered.n_train * ordered.x.shape[1] // _CELLS_FOR_A_THREAD),
    )
    batch = min(_BATCH_WORK // (ordered.x.size * plan.n_classes) + 1, _MOST_IN_A_BATCH)
    parts, scores = [], []
    for start in range(0, plan.n_iterations, batch):
        records, sizes, directions, batch_scores = booster.boost(min(batch, plan.n_iterations - start), stream)
        parts.append((records, sizes, directions))
        scores.append(batch_scores)
        report(batch_scores)
    fit = loss.fit if order is None else loss.fit[:, np.argsort(order)]
    return Grown(initial_value, Trees.joined(parts, plan.n_levels), np.hstack(scores), fit)
