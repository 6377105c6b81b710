"""From checked arguments to a state, with the progress and the trace on the way."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_count, as_flag, warn
from rflex.design.frame import ModelFrame
from rflex.language.call import Call
from rflex.numerics.progress import Progress
from rflex.numerics.sums import quantiles
from rflex.numerics.threads import thread_count
from rflex.state import present
from rflex.trees.boosting import reading
from rflex.trees.boosting.distributions import Distribution
from rflex.trees.boosting.folds import Folding, Validation, cross_validate
from rflex.trees.boosting.growing import Grown, Plan, grow
from rflex.trees.boosting.report import Trace
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import NOT_KEPT, GbmRows, GbmState, Settings

if TYPE_CHECKING:
    from rflex.base._stream import RandomStream

_TENTHS = np.arange(11) * 0.1


class Fitter:
    """Checks all that it can before anything is printed."""

    def __init__(
        self,
        frame: ModelFrame,
        loss: Distribution,
        settings: Settings,
        sample: Sample,
        classes: tuple[str, ...],
        n_trees: int,
        n_jobs: int | None,
        verbose: bool,
        keep_data: bool,
    ) -> None:
        self.frame, self.sample, self.classes = frame, sample, classes
        self.is_verbose, self.keeps_data = as_flag(verbose, "verbose"), as_flag(keep_data, "keep_data")
        self.predictors = reading.describe_predictors(frame)
        thread_count(n_jobs)
        n_levels = np.array(self.predictors.unordered_levels(), np.int32)
        self.plan = Plan(loss, settings, n_levels, len(classes) or 1, as_count(n_trees, "n_trees", minimum=1), n_jobs)
        self.plan.check(sample)
        if sample.groups is None:
            loss.check(sample)
        self.deciles = np.array([quantiles(column, _TENTHS) for column in sample.x.T])
        reading.check_variation(self.predictors.names, self.deciles)

    def state(
        self, call: Call, response_name: str, share: float, stream: RandomStream, folding: Folding | None
    ) -> GbmState:
        sample, plan = self.sample, self.plan
        grown, validation = run_plan(plan, sample, stream, self.is_verbose, folding, None)
        return GbmState(
            call=call,
            spec=self.frame.spec,
            rows=self.frame.rows,
            distribution_list=plan.distribution.as_list(),
            settings=plan.settings,
            predictors=self.predictors,
            deciles=self.deciles,
            response_name=response_name,
            classes=self.classes,
            n_train=sample.n_train,
            train_fraction=share,
            initial_value=grown.initial_value,
            trees=grown.trees,
            train_error=grown.scores[0],
            valid_error=grown.scores[1],
            improvement=grown.scores[2],
            cv_folds=folding.n_folds if folding else 0,
            cv_error=validation.error if validation else None,
            has_offset=sample.offset is not None,
            is_verbose=self.is_verbose,
            per_row=GbmRows(
                grown.fit, validation.fitted if validation else None, sample.groups, sample.weights is not None
            ),
            sample=sample if self.keeps_data else NOT_KEPT,
        )


def run_plan(
    plan: Plan, sample: Sample, stream: RandomStream, is_verbose: bool, folding: Folding | None, old: GbmState | None
) -> tuple[Grown, Validation | None]:
    n_folds = folding.n_folds if folding and folding.n_folds > 1 else 0
    trace = Trace(old.n_iterations if old else 0, plan.n_iterations, plan.settings.shrinkage)
    with Progress((n_folds + 1) * plan.n_iterations, "gbm", unit="tree") as progress:

        def advance(scores: np.ndarray) -> None:
            progress.advance(scores.shape[1])

        def report(scores: np.ndarray) -> None:
            advance(scores)
            if is_verbose:
                print(trace.text(scores), end="", flush=True)

        if folding and n_folds:
            grown, validation = cross_validate(plan, sample, folding, stream, advance, report)
        else:
            grown, validation = grow(plan, sample, stream, report, present(old.per_row).fit if old else None), None
    if not np.isfinite(grown.fit).all():
        warn("the fit has diverged, and some fitted values are not finite; lower shrinkage or raise n_minobsinnode")
    return grown, validation
