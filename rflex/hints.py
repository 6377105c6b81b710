"""The types of what users pass and get back, for signatures throughout the package."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from numpy import typing as npt


class ArrayLike(Protocol):
    """What numpy can read: an array, or a column or frame of pandas, polars or pyarrow."""

    def __array__(self, *args: Any, **kwargs: Any) -> np.ndarray: ...

    def __len__(self) -> int: ...


# What users pass.
Vector: TypeAlias = ArrayLike | Sequence[Any]
Numbers: TypeAlias = float | Vector
Table: TypeAlias = ArrayLike | Mapping[str, Any]
Data: TypeAlias = Table | Vector
Opened: TypeAlias = Any  # what a file holds, which no signature can tell
RowArgument: TypeAlias = str | Vector  # `weights`, `offset`: a value for each row, or R's expression for them
Subset: TypeAlias = str | ArrayLike | Iterable[object]
NaAction: TypeAlias = str | Callable[..., object]
Picks: TypeAlias = int | str | Vector | None  # `terms`, `parm`: names, or numbers from 1; None for all
Options: TypeAlias = Mapping[str, Any]  # `control`, `contrasts` and other lists of R's

# Within the package.
Values: TypeAlias = npt.ArrayLike  # what `np.asarray` takes
RowChoice: TypeAlias = slice | np.ndarray | list[int]  # a slice, a mask or positions

# What users get back. Results per row have labels only if the rows had.
RowVector: TypeAlias = pd.Series | np.ndarray
RowMatrix: TypeAlias = pd.DataFrame | np.ndarray
RowClasses: TypeAlias = pd.Series | pd.Categorical
RowResult: TypeAlias = RowVector | RowMatrix | RowClasses
