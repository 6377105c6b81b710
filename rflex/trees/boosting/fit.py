"""`gbm` and `gbm_fit`: from users' arguments to a model."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, require_defaults, warn
from rflex.base.random import borrowed_stream
from rflex.columns.labelled import in_label_order
from rflex.columns.reading import numeric_vector
from rflex.design.build import xy_frame
from rflex.design.frame import ModelFrame
from rflex.hints import Data, Numbers, Options, RowArgument, Vector
from rflex.language.call import Call, fitting_function
from rflex.trees.boosting import reading
from rflex.trees.boosting.distributions import Distribution, distribution_of, guess_distribution
from rflex.trees.boosting.fitter import Fitter
from rflex.trees.boosting.folds import Folding
from rflex.trees.boosting.model import Gbm
from rflex.trees.boosting.state import Settings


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
        fitter = Fitter(frame, loss, settings, sample, classes, n_trees, n_jobs, verbose, keep_data)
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

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine, Annals of Statistics 29.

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
        frame.offset = reading.read_offset(frame, offset)
    if nTrain is not None and train_fraction is not None:
        raise TypeError("gbm_fit takes nTrain or train_fraction, and not both")
    share = 1 if train_fraction is None else as_number(train_fraction, "train_fraction", above=0, maximum=1)
    n_train = math.floor(share * frame.n_rows) if nTrain is None else as_count(nTrain, "nTrain", maximum=frame.n_rows)
    settings = _settings(frame, interaction_depth, n_minobsinnode, shrinkage, bag_fraction, var_monotone)
    sample, classes = reading.read_sample(frame, loss, n_train)
    if (group is None) != (loss.group_columns is None):
        raise ValueError("gbm_fit needs group= for pairwise, and takes it for no other distribution")
    if group is not None:
        groups = pd.factorize(reading.group_labels([reading.row_argument(frame, group, "group")]))[0]
        if n_train < len(groups) and groups[:n_train].max(initial=-1) >= groups[n_train:].min():
            raise ValueError(f"the first {n_train} rows train, and a group has rows on both sides; change nTrain")
        sample = replace(sample, groups=groups)
    fitter = Fitter(frame, loss, settings, sample, classes, n_trees, n_jobs, verbose, keep_data)
    if var_names is not None:
        if isinstance(var_names, str) or len(var_names) != sample.x.shape[1]:
            raise ValueError(f"var_names must be a list with a name for each of the {sample.x.shape[1]} predictors")
        fitter.predictors = replace(fitter.predictors, names=list(map(str, var_names)))
    with borrowed_stream() as stream:
        return Gbm(
            fitter.state(call, str(response_name), share if nTrain is None else n_train / frame.n_rows, stream, None)
        )


def _distribution(given: str | Options) -> Distribution:
    loss = distribution_of(given)
    if loss.group_columns is not None and not (isinstance(given, Mapping) and "metric" in given):
        warn("pairwise was given no metric, and uses 'ndcg'")
    return loss


def _settings(
    frame: ModelFrame, depth: int, least_rows: int, shrinkage: float, bag_fraction: float, monotone: Numbers | None
) -> Settings:
    p = len(frame.spec.predictors)
    monotone = in_label_order(monotone, (variable.name for variable in frame.spec.predictors), "var_monotone")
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
