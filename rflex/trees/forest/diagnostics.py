"""What votes and proximities say about the rows: margins, outliers and prototypes."""

import numpy as np
import pandas as pd

from rflex.arguments import as_count, public
from rflex.base._choice import largest_columns
from rflex.base.random import borrowed_stream
from rflex.columns.column import Column, categorical, level_label, recode
from rflex.columns.rows import Rows, labelled
from rflex.columns.source import is_reordered, read_matrix
from rflex.columns.vectors import read_numbers, read_vector
from rflex.formatting.labelled_array import LabelledArray, column_names
from rflex.formatting.numbers import undefined_as_nan
from rflex.hints import Data, RowVector, Vector
from rflex.model import Model
from rflex.numerics.aligned import aligned_doubles
from rflex.numerics.sums import r_median
from rflex.numerics.threads import row_blocks
from rflex.trees.forest import tables
from rflex.trees.forest.state import ForestState, forest_state
from rflex.trees.forest.tables import Margins

MAD_CONSTANT = 1.4826


def read_classes(values: Vector, name: str, n_rows: int, index: pd.Index | None) -> Column:
    Rows.of(index, n_rows).align(values, name)
    classes = read_vector(values, name).as_factor()
    if len(classes) != n_rows:
        raise ValueError(f"{name} has {len(classes)} values, but there are {n_rows} rows")
    if classes.missing().any():
        raise ValueError(f"{name} has missing values")
    return classes


def _read_proximity(values: object, name: str) -> np.ndarray:
    if values is None:
        raise ValueError(f"{name} is None; fit the forest with proximity=True")
    matrix = np.asarray(values)
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "fiub" or not matrix.size:
        raise ValueError(f"{name} must be a square matrix of proximities; got the shape {matrix.shape}")
    if not np.isfinite(matrix.sum()):
        raise ValueError(f"{name} has missing or infinite proximities")
    return aligned_doubles(matrix)


def own_proximity(state: ForestState, function: str) -> np.ndarray:
    if state.oob_rows.proximity is None:
        raise ValueError(f"{function}() needs proximities; fit the forest with proximity=True")
    return state.oob_rows.proximity


@public
def margin(x: Model[ForestState] | pd.DataFrame | LabelledArray, observed: Vector | None = None) -> Margins:
    """Each row's share of the votes for its true class, less the largest share for another. `plot` draws the result.

    Parameters
    ----------
    x : RandomForest, or DataFrame of votes with a column for each class
    observed : optional
        The true classes, if `x` holds votes.

    Returns
    -------
    Series
        The margin of each row, from -1 to 1.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.

    Examples
    --------
    >>> set_seed(1)
    >>> round(float(margin(randomForest("Species ~ .", data("iris"))).mean()), 1)
    0.9
    """
    if isinstance(x, Model):
        state = forest_state(x, "margin")
        if not state.is_classification:
            raise ValueError(f"margin() needs a classification forest, and the type of this one is {state.kind}")
        if observed is not None:
            raise TypeError("observed goes with a table of votes; a forest knows its own response")
        held = state.oob_rows
        if held.votes is None or held.truth is None:
            raise ValueError("margin() needs the forest's votes and y, and it was saved without them")
        return _margins(held.votes, not held.has_shares, held.truth, Column(held.truth, state.response))
    if len(classes := column_names(x) or []) < 2 or observed is None:
        raise TypeError("margin() needs a classification forest, or a DataFrame of votes by class and observed")
    truth = read_classes(observed, "observed", len(x), getattr(x, "index", None))
    labels = x.columns if isinstance(x, pd.DataFrame) else classes
    columns = recode(truth.values, truth.levels, [level_label(label) for label in labels])
    if (columns < 0).any():
        raise ValueError(f"the votes have no column for the class {truth.levels[truth.values[columns.argmin()]]!r}")
    return _margins(x, False, columns, truth)


def _margins(votes: Data, are_counts: bool, columns: np.ndarray, truth: Column) -> Margins:
    shares, rows = np.array(votes, float), np.arange(len(columns))
    if are_counts or (shares > 1).any():
        with np.errstate(invalid="ignore"):
            shares /= shares.sum(axis=1, keepdims=True)
    own = shares[rows, columns]
    shares[rows, columns] = -np.inf
    labels = pd.CategoricalIndex(categorical(truth.values, truth.type))
    return Margins(undefined_as_nan(own - shares.max(axis=1)), labels, copy=False)


@public
def outlier(x: Model[ForestState] | Data, cls: Vector | None = None) -> RowVector:
    """How far each row lies from its own class: n / sum(proximity^2), less the class's median, over its MAD.

    Parameters
    ----------
    x : RandomForest with proximities, or a square matrix of them
    cls : optional
        The classes, if `x` is a matrix. Without them all rows are one class.

    Returns
    -------
    Series or ndarray
        A value for each row.

    Examples
    --------
    >>> len(outlier(randomForest("Species ~ .", data("iris"), proximity=True)))
    150
    """
    if isinstance(x, Model):
        state = forest_state(x, "outlier")
        if state.is_regression:
            raise ValueError("outlier() needs a classification or unsupervised forest, and this one is a regression")
        if cls is not None:
            raise TypeError("cls goes with a matrix; pass fit.proximity in place of the forest")
        proximity, index, cls = own_proximity(state, "outlier"), state.rows.as_columns, tables.response(state)
    else:
        proximity, index = _read_proximity(x, "x"), x.index if isinstance(x, pd.DataFrame) else None
    n = len(proximity)
    codes = np.zeros(n, np.int32) if cls is None else read_classes(cls, "cls", n, index).values
    sums = np.concatenate([
        np.einsum("ij,ij->i", proximity[rows] * (codes[rows, None] == codes), proximity[rows])
        for rows in row_blocks(n, 64)
    ])  # fmt: skip
    scores = n / np.where(sums == 0, 1, sums)
    for code in np.unique(codes):
        deviations = scores[codes == code] - r_median(scores[codes == code])
        with np.errstate(all="ignore"):
            scores[codes == code] = deviations / (MAD_CONSTANT * r_median(np.abs(deviations)))
    return labelled(scores, index)


def _nearest(proximity: np.ndarray, count: int) -> np.ndarray:
    """Marks each row's `count` highest proximities; among equal ones, the earliest."""
    least = np.sort(proximity, axis=1)[:, -count, None]
    above, level = proximity > least, proximity == least
    return above | (level & (level.cumsum(axis=1, dtype=np.int32) <= count - above.sum(axis=1, keepdims=True)))


@public
def classCenter(x: Data, label: Vector, prox: Data, nNbr: int | None = None) -> pd.DataFrame:
    """A prototype of each class: the medians over that class's densest neighbourhood.

    Parameters
    ----------
    x : DataFrame or matrix of numbers
    label : vector
        Each row's class.
    prox : square matrix
        The rows' proximities.
    nNbr : int, optional
        The size of a neighbourhood; by default one less than the smallest class.

    Returns
    -------
    DataFrame
        A row for each class, and a column for each variable.

    Examples
    --------
    >>> iris = data("iris")
    >>> fit = randomForest("Species ~ .", iris, proximity=True)
    >>> classCenter(iris.iloc[:, :4], iris.Species, fit.proximity).shape
    (3, 4)
    """
    source, proximity = read_matrix(x), _read_proximity(prox, "prox")
    if source.n_rows != len(proximity):
        raise ValueError(f"x has {source.n_rows} rows but prox has {len(proximity)}")
    if isinstance(prox, pd.DataFrame) and source.index is not None and is_reordered(source.index, prox.index):
        raise ValueError("x and prox have their rows in different orders; pass prox.loc[x.index, x.index]")
    values = np.column_stack([read_numbers(source.raw(name), name) for name in source.names])
    classes = read_classes(label, "label", len(values), source.index)
    present = pd.unique(classes.values)
    count = np.bincount(classes.values)[present].min() - 1 if nNbr is None else nNbr
    count = as_count(count, "nNbr", minimum=1, maximum=len(values))
    members = classes.values[:, None] == present
    marks = members.astype(np.float32)
    counts = np.vstack([_nearest(proximity[rows], count) @ marks for rows in row_blocks(len(values), 64)])
    with borrowed_stream() as stream:
        centres = largest_columns(counts.T.astype(float), stream)
    chosen = _nearest(proximity[centres], count) & members.T
    medians = [np.median(values[rows], axis=0) if rows.any() else values[0] * np.nan for rows in chosen]
    return pd.DataFrame(medians, [classes.levels[code] for code in present], source.names)
