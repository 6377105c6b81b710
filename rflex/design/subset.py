"""The rows that `subset=` chooses: by a condition, a mask, labels, or R's positions typed in a string."""

from typing import Any

import numpy as np
import pandas as pd

from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.design.context import CallersValue
from rflex.design.evaluate import Evaluator, r_positions
from rflex.language.expression import Expr, function_name
from rflex.language.parse import parse

_GIVE_POSITIONS = ("which", "seq", "seq_len", "seq_along", "order", "length", "nrow")
_FEW_ROWS = 10


def select_rows(subset: object, evaluator: Evaluator, index: pd.Index) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions that `subset` chooses, and which of those it chose by an NA, if any."""
    if isinstance(subset, str):
        expr = parse(subset)
        column = evaluator.variable(expr)
        if column.type.kind == "numeric":
            _refuse_flags(column.values, len(index))
            if not _holds_labels(expr, evaluator, takes_scalars=index.dtype.kind in "iu"):
                return r_positions(column, len(index)), None
            if _is_negated(expr):
                return np.delete(np.arange(len(index)), _find_labels(-column.values, index)), None
        subset = column.to_pandas()
    elif isinstance(subset, slice | bool | int | float | np.generic):
        raise TypeError(f"subset must be a condition as a string, a boolean mask or row labels; got {subset!r}")
    mask = _as_mask(subset)
    if mask is None:
        return _find_labels(subset, index), None
    if len(mask) != len(index):
        raise ValueError(f"subset has {len(mask)} values but the data has {len(index)} rows")
    evaluator.source.align(subset, "subset")
    positions = np.flatnonzero(mask.values != 0)
    unknown = np.isnan(mask.values[positions])
    return positions, unknown if unknown.any() else None


def _holds_labels(expr: Expr, evaluator: Evaluator, takes_scalars: bool) -> bool:
    """Typed numbers are R's positions, but a Python variable holds labels, as it does outside a string.

    A single number is a label only where it stands for a row itself, as in `-i`, and not in `1:k`.
    """
    kept = evaluator.memory.get(expr)
    if isinstance(kept, CallersValue) and (expr.kind == "name" or expr.value in (("$",), "[[")):
        return takes_scalars or len(kept.column) != 1
    function = function_name(expr)
    if function in _GIVE_POSITIONS or (expr.kind == "chain" and ":" in expr.value):
        return False
    passes_on = expr.kind in ("prefix", "group", "index") or function in ("c", "unique", "sort")
    args = expr.args[:1] if expr.kind == "index" else expr.args
    return any(_holds_labels(arg, evaluator, takes_scalars and passes_on) for arg in args)


def _is_negated(expr: Expr) -> bool:
    if expr.kind == "group" or function_name(expr) == "c":
        return all(map(_is_negated, expr.args))
    return expr.kind == "prefix" and expr.value == "-"


def _refuse_flags(values: np.ndarray, n_rows: int) -> None:
    """Read as labels or positions, a flag for each row would choose the same two rows again and again."""
    known = values[~pd.isna(values)]
    if len(known) < 3:
        return
    low, high = known.min(), known.max()
    is_flag = (low in (0, 1) and high in (0, 1)) or len(values) == n_rows > _FEW_ROWS
    if is_flag and ((known == low) | (known == high)).all():
        held = f"{low:g}" if low == high else f"{low:g} and {high:g}"
        raise ValueError(
            f"subset holds only {held}, like a flag, but numbers name rows; "
            f"make it a condition, such as flag == {high:g}"
        )


def _as_mask(subset: object) -> Column | None:
    if isinstance(subset, pd.Index | set | frozenset) and getattr(subset, "dtype", None) != np.dtype(bool):
        return None
    if isinstance(subset, list) and subset and not isinstance(subset[0], bool | np.bool_ | None):
        return None
    column = read_column(subset, "subset", copy=False)
    return column if column.type.kind == "logical" else None


def _find_labels(labels: Any, index: pd.Index) -> np.ndarray:
    if not isinstance(labels, list | tuple | range | set | frozenset | pd.Index | pd.Series):
        labels = np.asarray(labels)
    wanted = labels if isinstance(labels, pd.Index) else pd.Index(labels if hasattr(labels, "dtype") else list(labels))
    if (plain := np.asarray(wanted)).dtype.kind in "iuf":
        _refuse_flags(plain, len(index))
    if not index.is_unique:
        raise ValueError("subset holds row labels, but the data's index has duplicates; pass a boolean mask instead")
    positions = index.get_indexer(wanted)
    if (positions < 0).any():
        raise ValueError(
            f"subset holds {wanted[positions < 0].tolist()[0]!r}, which is not a label of the data's index; "
            "to choose rows by position, pass data.index[positions]"
        )
    return np.sort(positions) if isinstance(labels, set | frozenset) else positions
