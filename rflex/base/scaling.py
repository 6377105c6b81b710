"""R's `scale`."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
import pandas as pd

from rflex.arguments import public
from rflex.columns.labelled import in_label_order
from rflex.columns.reading import labels_in
from rflex.columns.rows import labelled
from rflex.columns.source import is_frame, read_table
from rflex.columns.vectors import NamedVector, as_frame, read_numbers
from rflex.formatting.labelled_array import is_named_matrix, with_attributes
from rflex.hints import Data, Numbers, RowMatrix, RowVector
from rflex.numerics.sums import column_means, column_spreads

Choice: TypeAlias = bool | Numbers | Mapping[str, float]  # of `center` and `scale`


def centres_and_spreads(
    x: np.ndarray,
    center: Choice = True,
    scale: Choice = True,
) -> tuple[np.ndarray, np.ndarray]:
    """What `scale` subtracts from each column of a float matrix and then divides it by; 0 and 1 if turned off."""
    n_columns = x.shape[1]
    if isinstance(center, bool | np.bool_):
        centres = column_means(x, na_rm=True) if center else np.zeros(n_columns)
    else:
        centres = _one_per_column(center, n_columns, "center")
    if isinstance(scale, bool | np.bool_):
        return centres, column_spreads(x, centres) if scale else np.ones(n_columns)
    return centres, _one_per_column(scale, n_columns, "scale")


def scaled(x: np.ndarray, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """A new matrix. It divides, as R does: multiplying by the reciprocal rounds differently."""
    with np.errstate(all="ignore"):
        result = x - centres
        result /= spreads
    return result


def _one_per_column(given: object, n_columns: int, name: str) -> np.ndarray:
    values = read_numbers(list(given.values()) if isinstance(given, Mapping) else given, name).ravel()
    if len(values) != n_columns:
        raise ValueError(f"{name} must be True, False or one number for each of {n_columns} columns; got {len(values)}")
    return values


@public
def scale(x: Data, center: Choice = True, scale: Choice = True) -> RowVector | RowMatrix:
    """Centre and scale each column, with R's rounding. Missing values are skipped.

    Parameters
    ----------
    x : DataFrame, Series or array
    center : bool or one number for each column
        True subtracts the means.
    scale : bool or one number for each column
        True divides by the root mean square after centring, which is then the standard deviation.

    Returns
    -------
    An object shaped like `x`. A table or a Series gives `attrs["scaled:center"]` and `attrs["scaled:scale"]`.

    Examples
    --------
    >>> rprint(scale([1, 2, 3]))
    [1] -1  0  1
    """
    frame = as_frame(x) if is_frame(x) or is_named_matrix(x) else None
    if frame is None:
        values = read_numbers(x, "x")
    elif all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in frame.dtypes):
        values = frame.to_numpy(dtype=np.float64)
    else:
        values = np.array([read_numbers(column, str(name)) for name, column in frame.items()]).T
    matrix = values[:, None] if values.ndim == 1 else values
    columns = None if frame is None else frame.columns
    names = () if columns is None else labels_in(columns)
    centres, spreads = centres_and_spreads(
        matrix, in_label_order(center, names, "center"), in_label_order(scale, names, "scale")
    )
    result = scaled(matrix, centres, spreads)
    if frame is not None:
        has_labels = isinstance(x, pd.DataFrame) or read_table(x).index is not None
        shaped = labelled(result, frame.index if has_labels else None, columns)
    elif isinstance(x, pd.Series):
        shaped = pd.Series(result[:, 0], index=x.index, name=x.name, copy=False)
    else:
        return result.reshape(np.asarray(x).shape or 1)
    attributes = {
        key: numbers.item() if columns is None else NamedVector(zip(names, numbers.tolist()))
        for key, wanted, numbers in (("scaled:center", center, centres), ("scaled:scale", scale, spreads))
        if wanted is not False
    }
    return with_attributes(shaped, attributes)
