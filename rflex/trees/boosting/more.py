"""`gbm_more`: further trees for a fitted model."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from rflex.arguments import as_count, as_flag
from rflex.base.random import borrowed_stream
from rflex.hints import Data, RowArgument, Vector
from rflex.language.call import Call, fitting_function
from rflex.numerics.threads import thread_count
from rflex.state import Absent, present
from rflex.trees.boosting import reading
from rflex.trees.boosting.fitter import run_plan
from rflex.trees.boosting.growing import Plan, ordered_loss
from rflex.trees.boosting.model import Gbm
from rflex.trees.boosting.predict import link_values
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import GbmState, gbm_state


@fitting_function(order="object n_new_trees data weights offset verbose")
def gbm_more(
    call: Call,
    /,
    object: Gbm,
    n_new_trees: int = 100,
    data: Data | None = None,
    weights: RowArgument | None = None,
    offset: Vector | None = None,
    verbose: bool | None = None,
    *,
    n_jobs: int | None = None,
) -> Gbm:
    """A new model with further trees. On an undisturbed stream it equals one longer fit.

    Parameters
    ----------
    object : Gbm
    n_new_trees : int
    data, weights, offset : optional
        Those of the fit, if it had `keep_data=False`. An offset in the formula comes from `data`.
    verbose : bool, optional
        By default as in the fit.
    n_jobs : int, optional

    Returns
    -------
    Gbm

    Examples
    --------
    >>> gbm_more(gbm("upo3 ~ .", data("ozone"), distribution="gaussian"), 50).n_trees
    150
    """
    old = gbm_state(object, "gbm_more")
    rows, count = present(old.per_row), as_count(n_new_trees, "n_new_trees", minimum=1)
    if data is not None or isinstance(old.sample, Absent):
        sample = _sample_again(call, old, data, weights, offset)
    elif weights is None and offset is None:
        sample = old.sample
    else:
        raise TypeError("gbm_more takes weights and offset only with data; the model has kept its own")
    thread_count(n_jobs)
    plan = Plan(old.distribution, old.settings, old.trees.n_levels, old.n_classes, count, n_jobs)
    plan.check(sample)
    is_verbose = old.is_verbose if verbose is None else as_flag(verbose, "verbose")
    with borrowed_stream() as stream:
        grown, _ = run_plan(plan, sample, stream, is_verbose, None, old)
    train_error, valid_error, improvement = np.hstack(
        [[old.train_error, old.valid_error, old.improvement], grown.scores]
    )
    state = replace(
        old,
        call=call,
        first_call=old.first_call or old.call,
        trees=old.trees.followed_by(grown.trees),
        train_error=train_error,
        valid_error=valid_error,
        improvement=improvement,
        is_verbose=is_verbose,
        per_row=replace(rows, fit=grown.fit, cv_fitted=None),
    )
    return Gbm(state)


def _sample_again(
    call: Call, old: GbmState, data: Data | None, weights: RowArgument | None, offset: Vector | None
) -> Sample:
    if data is None or old.spec.is_xy:
        raise ValueError("gbm_more needs a fit with keep_data=True, or else a fit to a formula and its data as data=")
    rows = present(old.per_row)
    frame = reading.formula_frame(call.scope, old.spec.terms.expanded, data, weights)
    if offset is not None:
        frame.offset = reading.read_offset(frame, offset)
    sample, classes = reading.read_sample(frame, old.distribution, old.n_train)
    if rows.is_weighted != (weights is not None) or old.has_offset != (sample.offset is not None):
        raise ValueError("gbm_more needs the weights and the offset of the fit, and no others")
    is_alike = sample.x.shape == (old.rows.n_kept, len(old.predictors.names)) and classes == old.classes
    if not (is_alike and _agree(link_values(old, sample.x, [old.n_iterations])[:, 0], rows.fit)):
        raise ValueError("gbm_more needs the very rows of the fit as data, in the same order")
    sample = replace(sample, groups=rows.groups)
    if not _agree(ordered_loss(old.distribution, sample, old.n_classes)[2].initial_value(), old.initial_value):
        raise ValueError("gbm_more needs the response, the weights and the offset of the fit, and these differ")
    return sample


def _agree(found: np.ndarray | float, kept: np.ndarray | float) -> bool:
    return np.allclose(found, kept, atol=0, equal_nan=True)
