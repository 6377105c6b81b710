"""`gbm`, `gbm_fit` and `gbm_more`: from users' arguments to a state."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, require_defaults, warn
from rflex.base.random import borrowed_stream
from rflex.columns import checks
from rflex.columns.column import Column
from rflex.columns.reading import numeric_vector, read_column
from rflex.design.build import xy_frame
from rflex.design.frame import ModelFrame
from rflex.hints import Data, Numbers, Options, RowArgument, Vector
from rflex.language.call import Call, fitting_function
from rflex.numerics.progress import Progress
from rflex.numerics.sums import quantiles
from rflex.numerics.threads import thread_count
from rflex.state import Absent, present
from rflex.trees.boosting import reading
from rflex.trees.boosting.distributions import Distribution, distribution_of, guess_distribution
from rflex.trees.boosting.folds import Folding, Validation, cross_validate
from rflex.trees.boosting.growing import Grown, Plan, grow
from rflex.trees.boosting.model import Gbm
from rflex.trees.boosting.predict import link_values
from rflex.trees.boosting.report import Trace
from rflex.trees.boosting.sample import Sample
from rflex.trees.boosting.state import NOT_KEPT, GbmRows, GbmState, Settings, gbm_state

if TYPE_CHECKING:
    from rflex.base._stream import RandomStream

_TENTHS = np.arange(11) * 0.1


@fitting_function(
    order="formula distribution data weights var_monotone n_trees interaction_depth n_minobsinnode shrinkage "
    "bag_fraction train_fraction cv_folds keep_data verbose class_stratify_cv n_cores"
)
def gbm(
    call: Call,
    /,
    formula: str,
    data: Data | None = None,
    *,
    distribution: str | Options | None = None,
    weights: RowArgument | None = None,
    var_monotone: Numbers | None = None,
    n_trees: int = 100,
    interaction_depth: int = 1,
    n_minobsinnode: int = 10,
    shrinkage: float = 0.1,
    bag_fraction: float = 0.5,
    train_fraction: float = 1,
    cv_folds: int = 0,
    keep_data: bool = True,
    verbose: bool = False,
    class_stratify_cv: bool | None = None,
    n_cores: int | None = None,
    n_jobs: int | None = None,
) -> Gbm:
    """Gradient boosting: a sum of small trees, each fitted to what the earlier ones left, on a random part of the rows.

    Parameters
    ----------
    formula, data
        Each term is one predictor, and may have missing values. An offset goes in the formula.
    distribution : str or dict, optional
        "gaussian", "laplace", "tdist", "quantile", "bernoulli", "adaboost", "huberized", "poisson", "coxph",
        "multinomial" or "pairwise". A dict has the `name`, with `df` for tdist, `alpha` for quantile, or `group`,
        `metric` and `max_rank` for pairwise. By default it is guessed from the response.
    weights : optional
    var_monotone : array-like, optional
        For each predictor 1, -1 or 0: its splits must rise, must fall, or are free.
    n_trees : int
        The number of iterations.
    interaction_depth : int
        The number of splits in a tree, up to 49.
    n_minobsinnode : int
        The fewest rows of the bag on either side of a split.
    shrinkage : float
        The share of each tree that is added.
    bag_fraction : float
        The share of the training rows that is drawn for each tree.
    train_fraction : float
        The share of the rows, from the top, that train. The others give `valid_error`.
    cv_folds : int
        Also cross-validate with this many folds, for `cv_error`.
    keep_data : bool
        Keep the rows, for `gbm_more`, `permutation_test_gbm` and `predict` without `newdata`.
    verbose : bool
        Print the errors as the fit goes.
    class_stratify_cv : bool, optional
        Deal each class into the folds by itself. It is the default for multinomial, and open to bernoulli.
    n_cores : int, optional
        With folds, R draws another model for 1 than for any other value, and so does rflex. It sets no threads.
    n_jobs : int, optional
        The most threads to use. The result does not depend on it.

    Returns
    -------
    Gbm

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine, Annals of Statistics 29.
    Friedman (2002), Stochastic gradient boosting, Computational Statistics and Data Analysis 38.

    Examples
    --------
    >>> set_seed(1)
    >>> fit = gbm("upo3 ~ .", data("ozone"), distribution="gaussian", n_trees=3, interaction_depth=2)
    >>> fit.train_error.round(3).tolist()
    [56.834, 50.914, 45.409]
    """
    share = as_number(train_fraction, "train_fraction", above=0, maximum=1)
    n_folds = as_count(cv_folds, "cv_folds")
    is_in_turn = n_cores is not None and as_count(n_cores, "n_cores", minimum=1) == 1
    frame = reading.formula_frame(call.scope, formula, data, weights)
    response = reading.complete_response(frame)
    loss = guess_distribution(response) if distribution is None else _distribution(distribution)
    settings = _settings(frame, interaction_depth, n_minobsinnode, shrinkage, bag_fraction, var_monotone)
    sample, classes = reading.read_sample(frame, loss, math.floor(share * frame.n_rows))
    stratifies = loss.has_classes if class_stratify_cv is None else as_flag(class_stratify_cv, "class_stratify_cv")
    if stratifies and not loss.may_stratify:
        warn("class_stratify_cv is ignored, since it applies to bernoulli and multinomial alone")
    is_factor = [column.is_factor for column in frame.predictors]
    folding = Folding(n_folds, stratifies and loss.may_stratify, is_in_turn, is_factor)
    with borrowed_stream() as stream:
        if loss.group_columns is not None:
            sample = reading.with_drawn_groups(sample, data, loss.group_columns, share, stream)
        fitter = _Fitter(frame, loss, settings, sample, classes, n_trees, n_jobs, verbose, keep_data)
        if distribution is None:
            print(f"Distribution not specified, assuming {loss.name} ...")
        return Gbm(fitter.state(call, response.name, share, stream, folding))


@fitting_function(
    order="x y offset misc distribution w var_monotone n_trees interaction_depth n_minobsinnode shrinkage "
    "bag_fraction nTrain train_fraction keep_data verbose var_names response_name group"
)
def gbm_fit(
    call: Call,
    /,
    x: Data,
    y: Data,
    *,
    offset: Vector | None = None,
    misc: None = None,
    distribution: str | Options = "bernoulli",
    w: Vector | None = None,
    var_monotone: Numbers | None = None,
    n_trees: int = 100,
    interaction_depth: int = 1,
    n_minobsinnode: int = 10,
    shrinkage: float = 0.001,
    bag_fraction: float = 0.5,
    nTrain: int | None = None,
    train_fraction: float | None = None,
    keep_data: bool = True,
    verbose: bool = True,
    var_names: Sequence[str] | None = None,
    response_name: str = "y",
    group: Vector | None = None,
    n_jobs: int | None = None,
) -> Gbm:
    """`gbm` for predictors and a response. Note R's other defaults here: bernoulli, a shrinkage of 0.001, and a trace.

    Parameters
    ----------
    x, y
        For coxph, `y` has two columns: the times, and 1 for an event or else 0.
    offset, w : array-like, optional
        An offset and a weight for each row.
    misc : None
        R does not use it.
    distribution, var_monotone, n_trees, interaction_depth, n_minobsinnode, shrinkage, bag_fraction
        As in `gbm`.
    nTrain, train_fraction : optional
        The number, or the share, of the rows that train.
    keep_data, verbose, n_jobs
        As in `gbm`.
    var_names, response_name : optional
        The names to show.
    group : array-like, optional
        Each row's group, for pairwise. The groups train in the order of their first rows.

    Returns
    -------
    Gbm

    Examples
    --------
    >>> d = data("ozone")
    >>> gbm_fit(d[["sbtp", "ibht"]], d.upo3, distribution="gaussian", nTrain=300, verbose=False).nTrain
    300
    """
    require_defaults("gbm_fit", misc=(misc is None, True))
    loss = _distribution(distribution)
    frame = xy_frame(
        reading.RULES, call.scope, x, y, default_names=lambda p: [f"X{j + 1}" for j in range(p)], weights=w,
        na_action="na.pass",
    )  # fmt: skip
    if offset is not None:
        frame.offset = _offset_values(frame, offset)
    if nTrain is not None and train_fraction is not None:
        raise TypeError("gbm_fit takes nTrain or train_fraction, and not both")
    share = 1 if train_fraction is None else as_number(train_fraction, "train_fraction", above=0, maximum=1)
    n_train = math.floor(share * frame.n_rows) if nTrain is None else as_count(nTrain, "nTrain", maximum=frame.n_rows)
    settings = _settings(frame, interaction_depth, n_minobsinnode, shrinkage, bag_fraction, var_monotone)
    sample, classes = reading.read_sample(frame, loss, n_train)
    if (group is None) != (loss.group_columns is None):
        raise ValueError("gbm_fit needs group= for pairwise, and takes it for no other distribution")
    if group is not None:
        groups = pd.factorize(reading.group_labels([_per_row(frame, group, "group")]))[0]
        if n_train < len(groups) and groups[:n_train].max(initial=-1) >= groups[n_train:].min():
            raise ValueError(f"the first {n_train} rows train, and a group has rows on both sides; change nTrain")
        sample = replace(sample, groups=groups)
    fitter = _Fitter(frame, loss, settings, sample, classes, n_trees, n_jobs, verbose, keep_data)
    if var_names is not None:
        if isinstance(var_names, str) or len(var_names) != sample.x.shape[1]:
            raise ValueError(f"var_names must be a list with a name for each of the {sample.x.shape[1]} predictors")
        fitter.predictors = replace(fitter.predictors, names=list(map(str, var_names)))
    with borrowed_stream() as stream:
        return Gbm(
            fitter.state(call, str(response_name), share if nTrain is None else n_train / frame.n_rows, stream, None)
        )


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
        grown, _ = _run(plan, sample, stream, is_verbose, None, old)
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


class _Fitter:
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
        grown, validation = _run(plan, sample, stream, self.is_verbose, folding, None)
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


def _run(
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


def _distribution(given: str | Options) -> Distribution:
    loss = distribution_of(given)
    if loss.group_columns is not None and not (isinstance(given, Mapping) and "metric" in given):
        warn("pairwise was given no metric, and uses 'ndcg'")
    return loss


def _settings(
    frame: ModelFrame, depth: int, least_rows: int, shrinkage: float, bag_fraction: float, monotone: Numbers | None
) -> Settings:
    p = len(frame.spec.predictors)
    directions = np.zeros(p) if monotone is None else numeric_vector(monotone, "var_monotone")
    if len(directions) != p or not set(directions.tolist()) <= {-1, 0, 1}:
        raise ValueError(f"var_monotone must have -1, 0 or 1 for each of the {p} predictors; got {monotone}")
    return Settings(
        as_count(depth, "interaction_depth", minimum=1, maximum=49),
        as_count(least_rows, "n_minobsinnode", minimum=1),
        as_number(shrinkage, "shrinkage", minimum=0),
        as_number(bag_fraction, "bag_fraction", above=0, maximum=1),
        directions.astype(np.int64),
    )


def _per_row(frame: ModelFrame, values: Vector, name: str) -> Column:
    column = read_column(values, name)
    if column.values.shape != (frame.n_rows,):
        raise ValueError(f"{name} has {column.values.size} values but the data has {frame.n_rows} rows")
    frame.rows.align(values, name)
    return column


def _offset_values(frame: ModelFrame, offset: Vector) -> np.ndarray:
    column = _per_row(frame, offset, "offset")
    if column.is_factor:
        raise TypeError("offset must be numbers, one for each row")
    checks.refuse_infinite(column, frame.rows)
    return column.values


def _sample_again(
    call: Call, old: GbmState, data: Data | None, weights: RowArgument | None, offset: Vector | None
) -> Sample:
    if data is None or old.spec.is_xy:
        raise ValueError("gbm_more needs a fit with keep_data=True, or else a fit to a formula and its data as data=")
    rows = present(old.per_row)
    frame = reading.formula_frame(call.scope, old.spec.terms.expanded, data, weights)
    if offset is not None:
        frame.offset = _offset_values(frame, offset)
    sample, classes = reading.read_sample(frame, old.distribution, old.n_train)
    if rows.is_weighted != (weights is not None) or old.has_offset != (sample.offset is not None):
        raise ValueError("gbm_more needs the weights and the offset of the fit, and no others")
    is_alike = sample.x.shape == (old.rows.n_kept, len(old.predictors.names)) and classes == old.classes
    if not (is_alike and np.allclose(link_values(old, sample.x, [old.n_iterations])[:, 0], rows.fit, equal_nan=True)):
        raise ValueError("gbm_more needs the very rows of the fit as data, in the same order")
    return replace(sample, groups=rows.groups)
