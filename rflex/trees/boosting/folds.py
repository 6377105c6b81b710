"""Cross-validation. Each fold has a seed of its own, so the folds and the model itself can all be fitted at once."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rflex.base._stream import RandomStream
from rflex.base.sampling import sample_positions
from rflex.numerics.threads import parallel_map
from rflex.numerics.workers import has_workers, map_on_workers
from rflex.trees.boosting.growing import Grown, Plan, grow
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import first_minimum
from rflex.trees.boosting.trees import Trees

Report = Callable[[np.ndarray], None]


class Folding(NamedTuple):
    n_folds: int
    is_stratified: bool
    is_in_turn: bool  # R's n.cores = 1: the folds are announced, and the model goes on from the last one's stream
    is_factor: list[bool]


class Fold(NamedTuple):
    rows: np.ndarray  # the model's training rows, with the fold's own last
    n_train: int
    stream: RandomStream


class FoldFit(NamedTuple):
    initial_value: float
    trees: Trees
    valid_error: np.ndarray
    held_out: np.ndarray  # the predictors of the fold's own rows, as its trees code them
    stream: RandomStream


class Validation(NamedTuple):
    error: np.ndarray
    fitted: np.ndarray


def _dealt(n: int, n_folds: int, stream: RandomStream) -> np.ndarray:
    return sample_positions(stream, n) % n_folds


def _draw_folds(sample: Sample, rows: np.ndarray, folding: Folding, stream: RandomStream) -> list[Fold]:
    n_folds = folding.n_folds
    units = np.arange(len(rows)) if sample.groups is None else sample.groups[rows]
    if n_folds > units[-1] + 1:
        raise ValueError(f"cv_folds is {n_folds}, and there are only {units[-1] + 1} training rows or groups")
    if folding.is_stratified:
        labels, y = np.empty(len(rows), np.intp), sample.y[rows]
        for value, count in zip(*np.unique(y, return_counts=True)):
            if count < n_folds:
                raise ValueError(f"a class has {count} training rows, too few to stratify cv_folds={n_folds}")
            labels[y == value] = _dealt(count, n_folds, stream)
    else:
        # R deals the groups that do not train too.
        labels = _dealt(len(rows) if sample.groups is None else sample.groups.max() + 1, n_folds, stream)[units]
    if not np.bincount(labels, minlength=n_folds).all():
        raise ValueError(f"one of the cv_folds={n_folds} has no training group; use fewer folds")
    seeds = -(2.0**31 - 1) + (2.0**32 - 1) * stream.uniforms(n_folds)
    return [
        Fold(
            rows[np.argsort(labels == k, kind="stable")], int(np.sum(labels != k)), RandomStream(seed, stream.rounding)
        )
        for k, seed in enumerate(seeds)
    ]


def _fit_fold(plan: Plan, sample: Sample, is_factor: list[bool], fold: Fold, report: Report) -> FoldFit:
    own, n_levels = sample.take(fold.rows, fold.n_train), plan.n_levels.copy()
    if own.groups is not None:
        own = replace(own, groups=np.cumsum(np.diff(own.groups, prepend=own.groups[0]) != 0))
    if len(fold.rows) < len(sample.y):
        # Levels that only the validation rows have are dropped, which moves R's ties and an ordered factor's cuts.
        for j in np.flatnonzero(is_factor):
            present = ~np.isnan(own.x[:, j])
            levels, own.x[present, j] = np.unique(own.x[present, j], return_inverse=True)
            n_levels[j] = min(n_levels[j], len(levels))
    stream = fold.stream.copy()
    grown = grow(plan._replace(n_levels=n_levels), own, stream, report)
    return FoldFit(grown.initial_value, grown.trees, grown.scores[1], own.x[fold.n_train :].copy("F"), stream)


def _fit_on_worker(folds: Sequence[Fold], plan: Plan, is_factor: list[bool], **fields: np.ndarray) -> list[FoldFit]:
    """The sample comes field by field, so that each large array is sent once."""
    sample = Sample(n_train=len(folds[0].rows), **fields)
    return [_fit_fold(plan._replace(n_jobs=1), sample, is_factor, fold, lambda scores: None) for fold in folds]


def _fit_folds(
    plan: Plan, sample: Sample, folding: Folding, folds: list[Fold], report: Report, beside: Callable[[], None]
) -> list[FoldFit]:
    """`beside` is other work for one of the threads."""
    if has_workers():
        fields = {name: part for name, part in vars(sample).items() if isinstance(part, np.ndarray)}
        shared = {"plan": plan, "is_factor": folding.is_factor, **fields}
        arriving = map_on_workers(_fit_on_worker, folds, shared, plan.n_jobs)
        beside()
        fits = []
        for fit in arriving:
            fits.append(fit._replace(trees=fit.trees.realigned()))
            report(fit.valid_error[None])
        return fits
    fit_fold = functools.partial(_fit_fold, plan._replace(n_jobs=1), sample, folding.is_factor, report=report)
    done = parallel_map(lambda fold: beside() if fold is None else fit_fold(fold), [None, *folds], plan.n_jobs)
    return [fit for fit in done if fit is not None]


def cross_validate(
    plan: Plan, sample: Sample, folding: Folding, stream: RandomStream, report: Report, report_own: Report
) -> tuple[Grown, Validation]:
    """The model and its validation. `report` hears of the folds' iterations, and `report_own` of the model's."""
    rows = plan.distribution.training_rows(sample)
    folds = _draw_folds(sample, rows, folding, stream)
    plan.check(replace(sample, n_train=min(fold.n_train for fold in folds)), "rows in a fold's training set")
    must_wait = False
    if folding.is_in_turn:
        print("".join(f"CV: {k + 1} \n" for k in range(len(folds))), end="")
        draws = plan.distribution.draws(folds[-1].n_train)
        must_wait = draws is None
        stream.assign(folds[-1].stream)
        stream.skip((draws or 0) * plan.n_iterations)
    models: list[Grown] = []

    def grow_model() -> None:
        models.append(grow(plan._replace(n_jobs=1), sample, stream, report_own))

    fits = _fit_folds(plan, sample, folding, folds, report, (lambda: None) if must_wait else grow_model)
    if must_wait:
        stream.assign(fits[-1].stream)
        grow_model()
    return models[0], _validation(plan, sample, folds, fits)


def _validation(plan: Plan, sample: Sample, folds: list[Fold], fits: list[FoldFit]) -> Validation:
    # A fold whose own rows have no weight, no event or nothing to rank has no error.
    scored = [fit for fit in fits if not np.isnan(fit.valid_error).all()] or fits
    n_scored = sum(len(fit.held_out) for fit in scored)
    error = np.sum([fit.valid_error * len(fit.held_out) for fit in scored], axis=0) / n_scored
    numbers = np.arange(first_minimum(error)) * plan.n_classes
    fitted = np.empty((plan.n_classes, len(sample.y)))
    for fold, fit in zip(folds, fits):
        for k in range(plan.n_classes):
            values = np.full(len(fit.held_out), fit.initial_value)
            fit.trees.add_to(values, numbers + k, fit.held_out)
            fitted[k, fold.rows[fold.n_train :]] = values
    return Validation(error, fitted[:, np.sort(folds[0].rows)])
