"""From a model frame to the arrays of a fit."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.arguments import warn
from rflex.base._stream import RandomStream
from rflex.base.sampling import sample_positions
from rflex.columns import checks
from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.columns.source import read_table
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.formatting.collation import sorted_levels
from rflex.hints import Data, RowArgument, Vector
from rflex.language.scope import Scope
from rflex.trees.boosting.distributions import Distribution
from rflex.trees.boosting.sample import Sample
from rflex.trees.predictors import TreePredictors, refuse_interactions

RULES = Rules(
    "gbm",
    na_action="na.pass",
    drops_unused_levels=True,
    needs_predictors=True,
    only_ranks_predictors=True,
    keeps_data=False,
)
MOST_LEVELS = 1024  # R's limit, and the kernels' MOST_BINS


def formula_frame(scope: Scope, formula: object, data: Data | None, weights: RowArgument | None) -> ModelFrame:
    """The frame, with the predictors in the order of the terms."""
    frame = model_frame(RULES, scope, formula, data, weights=weights)
    variables = frame.terms.variables
    refuse_interactions(frame.terms)
    frame.spec = replace(frame.spec, predictors=tuple(variables[term[0]] for term in frame.terms.terms))
    return frame


def complete_response(frame: ModelFrame) -> Column:
    assert frame.response is not None
    others = {"weights": frame.weights, "the offset": frame.offset}
    gaps = {f"the response {frame.response.name!r}": frame.response.missing()}
    gaps |= {name: np.isnan(values) for name, values in others.items() if values is not None}
    for name, missing in gaps.items():
        if missing.any():
            row = checks.row_label(frame.rows, missing)
            raise ValueError(f"{name} is missing in {missing.sum()} rows, first in row {row}; drop those rows")
    return frame.response


def describe_predictors(frame: ModelFrame) -> TreePredictors:
    for column in frame.predictors:
        if len(column.levels) > MOST_LEVELS and not column.type.ordered:
            raise ValueError(f"the factor {column.name!r} has {len(column.levels):,} levels, and gbm takes 1,024")
    predictors = TreePredictors.of(frame.predictors)
    return predictors if frame.spec.is_xy else replace(predictors, names=[v.label for v in frame.spec.predictors])


def predictor_matrix(columns: Sequence[Column], rows: slice = slice(None)) -> np.ndarray:
    """Levels are coded from 0. One that the fit has not seen is missing."""
    x = np.empty((len(columns), len(columns[0].values[rows])))
    for vector, column in zip(x, columns):
        vector[:] = column.values[rows].ravel()
        if column.is_factor:
            vector[vector < 0] = np.nan
    return x.T


def read_sample(frame: ModelFrame, distribution: Distribution, n_train: int) -> tuple[Sample, tuple[str, ...]]:
    """The rows, and the classes if the distribution has any."""
    for column in frame.predictors:
        if len(column.type.names) > 1:
            raise ValueError(f"the predictor {column.name!r} is a matrix; give gbm its columns as separate terms")
    y, times = distribution.read_response(complete_response(frame))
    weights = None if frame.weights is None else frame.weights.copy()
    offset = frame.offset.ravel() if frame.offset is not None and frame.offset.any() else None
    x = predictor_matrix(frame.predictors)
    return Sample(x, y.values.astype(np.float64), n_train, weights, offset, times), y.levels


def check_variation(names: list[str], deciles: np.ndarray) -> None:
    for name, (lowest, highest) in zip(names, deciles[:, [0, -1]].tolist()):
        if np.isnan(lowest):
            raise ValueError(f"the predictor {name!r} is missing in all rows; leave it out")
        if lowest == highest:
            warn(f"the predictor {name!r} has no variation")


def group_labels(columns: Sequence[Column]) -> pd.Series:
    """The columns' values, joined by colons as in R."""
    if gaps := checks.describe_missing(list(columns)):
        raise ValueError(f"the groups of pairwise have missing values: {gaps}")
    factors = [column.as_factor() for column in columns]
    first, *others = (pd.Series(np.array(factor.levels, dtype=object)[factor.values]) for factor in factors)
    return first.str.cat(others, sep=":") if others else first


def with_drawn_groups(
    sample: Sample, data: Data | None, names: Sequence[str], train_fraction: float, stream: RandomStream
) -> Sample:
    """The groups are put in a random order, and the first ones train."""
    source = read_table(data)
    if not names or not set(names) <= set(source.names):
        raise ValueError(
            "pairwise needs columns of data as its group, as in distribution={'name': 'pairwise', 'group': 'query'}; "
            f"got {list(names)}"
        )
    labels = group_labels([source.column(name, False) for name in names])
    distinct = np.array(sorted_levels(labels.unique()), dtype=object)
    groups = pd.Index(distinct[sample_positions(stream, len(distinct))]).get_indexer(labels)
    n_train = np.count_nonzero(groups < max(1, round(train_fraction * len(distinct))))
    return replace(sample, groups=groups, n_train=int(n_train))


def row_argument(frame: ModelFrame, values: Vector, name: str) -> Column:
    column = read_column(values, name)
    if column.values.shape != (frame.n_rows,):
        raise ValueError(f"{name} has {column.values.size} values but the data has {frame.n_rows} rows")
    frame.rows.align(values, name)
    return column


def read_offset(frame: ModelFrame, offset: Vector) -> np.ndarray:
    column = row_argument(frame, offset, "offset")
    if column.is_factor:
        raise TypeError("offset must be numbers, one for each row")
    checks.refuse_infinite(column, frame.rows)
    return column.values
