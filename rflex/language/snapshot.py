"""The caller's values as they were at a fit, since Python, unlike R, lets them be changed in place."""

import numpy as np
import pandas as pd

_COPIES_ON_WRITE = int(pd.__version__.partition(".")[0]) >= 3
_MAX_COPIED_CELLS = 2**17
_SAMPLED_ROWS = 256
_SCALARS = (str, int, float, bool, type(None))


class Snapshot:
    """Named values, kept from later changes. An array too large to copy is shared, and watched by its fingerprint."""

    def __init__(self, values: dict[str, object]) -> None:
        self._watched: list[tuple[np.ndarray, tuple[bytes, int]]] = []
        self.values = {name: value if type(value) in _SCALARS else self._kept(value) for name, value in values.items()}

    def _kept(self, value: object) -> object:
        if isinstance(value, (pd.DataFrame, pd.Series)):
            # Under copy-on-write a slice is as safe as a copy, and is the quickest to make.
            return value[:] if _COPIES_ON_WRITE else value.copy()
        if isinstance(value, np.ndarray):
            if value.size <= _MAX_COPIED_CELLS:
                return value.copy(order="K")
            self._watched.append((value, _fingerprint(value)))
        elif type(value) is list or isinstance(value, pd.api.extensions.ExtensionArray):
            return value.copy()
        elif type(value) is dict:
            return {key: self._kept(item) for key, item in value.items()}
        elif type(value).__module__.startswith("polars.") and hasattr(value, "clone"):
            return value.clone()
        return value

    def watch_too(self, earlier: "Snapshot") -> None:
        """Compare the arrays that an `earlier` snapshot shares with what they were then."""
        then = {id(array): mark for array, mark in earlier._watched}
        self._watched = [(array, then.get(id(array), mark)) for array, mark in self._watched]

    def is_intact(self) -> bool:
        return all(_fingerprint(array) == mark for array, mark in self._watched)


def _fingerprint(array: np.ndarray) -> tuple[bytes, int]:
    """A sample of rows shows a change of order, and the sum of the numbers' bits shows a change of one."""
    is_summed = array.dtype.kind in "biuf" and array.itemsize <= 8
    total = int(array.view(f"u{array.itemsize}").sum()) if is_summed else 0
    return array[:: max(1, len(array) // _SAMPLED_ROWS)].tobytes(), total


def has_gained_columns(now: object, then: object) -> bool:
    """Whether a table has more of them, and is otherwise what it was."""
    tables = pd.DataFrame, dict
    is_wider = isinstance(now, tables) and isinstance(then, tables) and len(now.keys()) > len(then.keys())
    return is_wider and holds_all_of(now, then)


def holds_all_of(now: object, then: object) -> bool:
    """Whether a value is what it was, apart from columns that have been added."""
    if now is then:
        return True
    if isinstance(now, pd.DataFrame) and isinstance(then, pd.DataFrame):
        return then.equals(now if now.shape == then.shape else now.loc[:, now.columns.isin(then.columns)])
    if isinstance(now, dict) and isinstance(then, dict):
        return all(key in now and holds_all_of(now[key], item) for key, item in then.items())
    if type(now) is not type(then):
        return False
    if isinstance(now, np.ndarray) and isinstance(then, np.ndarray):
        return now.shape == then.shape and now.tobytes() == then.tobytes()
    if isinstance(now, list) and isinstance(then, list):
        return len(now) == len(then) and all(map(holds_all_of, now, then))
    return bool(now.equals(then)) if hasattr(now, "equals") else type(now) in _SCALARS and now == then
