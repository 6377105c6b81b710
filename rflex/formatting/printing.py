"""R's `print` for vectors, factors, matrices, arrays, frames and lists. No text ends in a newline."""

import itertools
import numbers
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from types import MethodType
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, keyword_names, refuse_unknown
from rflex.formatting.layout import LINE_WIDTH, default_row_names, matrix_lines, named_vector_lines, vector_lines
from rflex.formatting.numbers import as_character, format_numbers
from rflex.formatting.strings import display_width, encode_string
from rflex.hints import Values

MAX_PRINT = 99_999
_MODES = {"f": "numeric", "i": "integer", "u": "integer", "b": "logical"}
_SCALARS = (str, numbers.Number, np.generic, type(pd.NA))
_PLAIN_NAME = re.compile(r"([^\W\d_]|\.(?!\d))[\w.]*")
_COUNT_LIMITS = {"digits": (1, 22), "print_gap": (0, 1024), "width": (10, 10_000), "max": (1, None)}


def r_text(x: object, digits: int | None = None, **options: Any) -> str:
    """The text of `rprint`. An object of rflex's own gives it through its method `r_text`."""
    if digits is not None:
        options["digits"] = digits
    for name, (least, most) in _COUNT_LIMITS.items():
        if name in options:
            options[name] = as_count(options[name], name, minimum=least, maximum=most)
    for name in options.keys() & {"quote", "right", "row_names"}:
        options[name] = as_flag(options[name], name)
    method = getattr(type(x), "r_text", None)
    if method is None:
        refuse_unknown(options, (*_COUNT_LIMITS, "quote", "right", "row_names", "na_print"), "rprint()")
        return _data_text(x, **options)
    if (known := keyword_names(method)) is not None:
        refuse_unknown(options, known, f"rprint() of a {type(x).__name__}")
    return method(x, **options)


def _data_text(x: object, row_names: bool = True, **options: Any) -> str:
    if x is None:
        return "NULL"
    if isinstance(x, Mapping | list | tuple) and _is_list(x):
        return _list_text(x, "", options)
    if isinstance(x, pd.DataFrame):
        if isinstance(x.columns, pd.RangeIndex) and x.size and row_names and x.dtypes.nunique() == 1:
            # Columns that are merely numbered are those of a matrix with names for its rows alone.
            return matrix_text(x.to_numpy(), x.index, **options)
        return frame_text(x, row_names=row_names, **options)
    if isinstance(x, MethodType):
        raise TypeError(f"{x.__name__} is a method here; call it, as in fit.{x.__name__}()")
    if not isinstance(x, (*_SCALARS, list, tuple, range)) and not hasattr(x, "__array__"):
        return repr(x)
    names = x.index if isinstance(x, pd.Series) else None
    if isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        # pandas' default numbering from 0 is no names in R.
        is_unnamed = isinstance(names, pd.RangeIndex) and names.start == 0 and names.step == 1
        return factor_text(x, None if is_unnamed else names, **options)
    values = _plain_array(x)
    if values.ndim < 2:
        return vector_text(values, names, **options)
    return matrix_text(values, **options) if values.ndim == 2 else array_text(values, **options)


def _is_list(items: Collection[object]) -> bool:
    """In R's sense, and not a vector."""
    return isinstance(items, Mapping) or not all(item is None or isinstance(item, _SCALARS) for item in items)


def _plain_array(values: Values) -> np.ndarray:
    """Numbers as a numeric array, and anything else as an array of objects."""
    if isinstance(values, np.ma.MaskedArray):
        values = values.tolist()
    if isinstance(values, list | tuple | range) and not values:
        return np.empty(0)
    is_native = isinstance(dtype := getattr(values, "dtype", None), np.dtype) and dtype.kind in _MODES
    array = np.atleast_1d(np.asarray(values, dtype=None if is_native else object))
    if is_native or (array.size and isinstance(array.flat[0], str)):
        return array
    kind = pd.api.types.infer_dtype(array.ravel())
    missing = pd.isna(array)
    if kind in ("floating", "mixed-integer-float", "decimal") or (kind in ("integer", "integer-na") and missing.any()):
        return array if kind == "integer" else np.where(missing, np.nan, array).astype(np.float64)
    return array.astype(bool) if kind == "boolean" and not missing.any() else array


def _is_text(values: np.ndarray) -> bool:
    return (
        values.dtype == object
        and pd.api.types.infer_dtype(values.ravel()) not in ("boolean", "integer")
        and (not values.size or not pd.isna(values).all())
    )


def _cells(values: np.ndarray, digits: int, quote: bool, na_print: str | None, is_text: bool) -> list[str]:
    if values.dtype.kind in "fiu":
        return format_numbers(values, digits, na_print="NA" if na_print is None else na_print)
    missing = na_print if na_print is not None else "<NA>" if is_text and not quote else "NA"
    return [
        encode_string(cell, quote)
        if isinstance(cell, str)
        else missing
        if pd.isna(cell) is True
        else encode_string(as_character(cell), quote and is_text)
        for cell in values.tolist()
    ]


def label_texts(labels: Iterable[object]) -> list[str]:
    """Names, row names or levels as they are printed."""
    return [_label(label) for label in (labels.tolist() if isinstance(labels, pd.Index | np.ndarray) else labels)]


def _label(label: object) -> str:
    if isinstance(label, str):
        return encode_string(label)
    if type(label) is int:
        return str(label)
    if isinstance(label, tuple):
        return ".".join(map(_label, label))
    return "<NA>" if pd.isna(label) is True else encode_string(as_character(label))


def _omitted(count: int, unit: str, units: str) -> list[str]:
    what = unit if count == 1 else units
    return [f""" [ reached 'max' / getOption("max.print") -- omitted {count} {what} ]"""] if count > 0 else []


def vector_text(
    values: Values,
    names: Iterable[object] | None = None,
    *,
    digits: int = 7,
    quote: bool = True,
    right: bool = False,
    print_gap: int = 1,
    na_print: str | None = None,
    width: int = LINE_WIDTH,
    max: int = MAX_PRINT,
) -> str:
    """A vector of numbers, logicals or strings, named or not."""
    array = _plain_array(values)
    if not array.size:
        mode = _MODES.get(array.dtype.kind, "character")
        return f"{mode}(0)" if names is None else f"named {mode}(0)"
    shown = array if len(array) <= max + 1 else array[:max]
    is_text = _is_text(shown)
    cells = _cells(shown, digits, quote, na_print, is_text)
    if names is None:
        lines = vector_lines(cells, right or not is_text, print_gap, width)
    else:
        lines = named_vector_lines(cells, label_texts(itertools.islice(names, len(cells))), print_gap, width)
    return "\n".join(lines + _omitted(len(array) - len(shown), "entry", "entries"))


def factor_text(
    values: pd.Categorical | pd.Series, names: Iterable[object] | None = None, *, quote: bool = False, **options: Any
) -> str:
    """A Categorical, and the line of its levels."""
    factor = values.array if isinstance(values, pd.Series | pd.Index) else values
    labels = [as_character(category) for category in factor.categories.tolist()]
    cells = np.array([*labels, None], dtype=object)[factor.codes]
    if not quote and (factor.codes < 0).all():
        cells[:] = options.get("na_print", "<NA>")
    body = vector_text(cells, names, quote=quote, **options)
    if not len(factor):
        body = "ordered()" if factor.ordered else "factor()"
    levels, separator = [encode_string(label, quote) for label in labels], " < " if factor.ordered else " "
    room = options.get("width", LINE_WIDTH) - 15
    ends = itertools.accumulate(display_width(level) + len(separator) for level in levels)
    fitting = max(1, sum(1 for _ in itertools.takewhile(room.__ge__, ends)))
    if fitting >= len(levels):
        return f"{body}\nLevels: {separator.join(levels)}"
    shown = [*levels[: max(1, fitting - 1)], "...", *(levels[-1:] if fitting > 1 else [])]
    return f"{body}\n{len(levels)} Levels: {separator.join(shown)}"


def matrix_text(
    values: Values,
    row_names: Iterable[object] | None = None,
    column_names: Iterable[object] | None = None,
    *,
    digits: int = 7,
    quote: bool = True,
    right: bool = False,
    print_gap: int = 1,
    na_print: str | None = None,
    titles: tuple[str, str] | None = None,
    together: bool = False,
    width: int = LINE_WIDTH,
    max: int = MAX_PRINT,
) -> str:
    """A matrix of numbers or strings. `titles` names its dimensions, and `together` gives all cells one format."""
    array = _plain_array(values)
    n_rows, n_columns = array.shape
    if not n_rows and not n_columns:
        return "<0 x 0 matrix>"
    n_shown = min(n_rows, max // (n_columns or 1) or 1)
    is_text = _is_text(array)
    if together:
        cells = _cells(array.T.ravel(), digits, quote, na_print, is_text)
        columns = [cells[j * n_rows : j * n_rows + n_shown] for j in range(n_columns)]
    else:
        columns = [_cells(column[:n_shown], digits, quote, na_print, is_text) for column in array.T]
    if row_names is None:
        labels = default_row_names(n_shown, n_rows)
    else:
        labels = label_texts(itertools.islice(row_names, n_shown))
    if column_names is not None:
        column_names = label_texts(column_names)
    elif is_text and right:
        # R leaves default labels on the left of columns of strings.
        column_names = [f"[,{j + 1}]".ljust(display_width(cell)) for j, cell in enumerate(map(_longest, columns))]
    right = right or not is_text
    lines = matrix_lines(columns, labels, column_names, right=right, gap=print_gap, titles=titles, width=width)
    return "\n".join(lines + _omitted(n_rows - n_shown, "row", "rows"))


def _longest(cells: Sequence[str]) -> str:
    return max(cells, key=display_width, default="")


def array_text(
    values: np.ndarray,
    names: Sequence[Iterable[object] | None] | None = None,
    titles: Sequence[str] | None = None,
    together: bool = False,
    **options: Any,
) -> str:
    """An array of three or more dimensions, a matrix at a time. `names` has labels, or None, for each dimension."""
    labels = [None if axis is None else label_texts(axis) for axis in names or [None] * values.ndim]
    places = [
        [f"{titles[k]} = {label}" if titles else label for label in labels[k] or map(str, range(1, size + 1))]
        for k, size in enumerate(values.shape)
    ]
    if together:
        texts = format_numbers(values, options.pop("digits", 7), na_print=options.pop("na_print", "NA"))
        values, options = np.array(texts, dtype=object).reshape(values.shape), options | {"quote": False, "right": True}
    rows, columns = names[:2] if names else (None, None)
    parts = []
    for backwards in np.ndindex(values.shape[:1:-1]):
        where = backwards[::-1]
        heading = ", ".join(places[k][position] for k, position in enumerate(where, 2))
        corner = (titles[0], titles[1]) if titles else None
        parts.append(
            f", , {heading}\n\n{matrix_text(values[(..., *where)], rows, columns, titles=corner, **options)}\n"
        )
    return "\n".join(parts) or f"<{' x '.join(map(str, values.shape))} array>"


def frame_text(
    frame: pd.DataFrame,
    *,
    digits: int = 7,
    quote: bool = False,
    right: bool = True,
    row_names: bool = True,
    print_gap: int = 1,
    na_print: str | None = None,
    width: int = LINE_WIDTH,
    max: int = MAX_PRINT,
) -> str:
    """A data frame. If its columns have a name, as from `pd.crosstab`, the names of both axes are shown."""
    n_rows, n_columns = frame.shape
    if not n_columns:
        return f"data frame with 0 columns and {n_rows} row{'' if n_rows == 1 else 's'}"
    names = label_texts(frame.columns)
    if not n_rows:
        return "\n".join([*vector_lines(names, False, print_gap, width), "<0 rows> (or 0-length row.names)"])
    n_shown = min(n_rows, max // n_columns or 1)
    shown = frame if n_shown == n_rows else frame.iloc[:n_shown]
    columns = [_frame_cells(column, digits, quote, na_print) for _, column in shown.items()]
    labels = label_texts(shown.index) if row_names else [""] * n_shown
    titles = None if frame.columns.name is None else (str(frame.index.name or ""), str(frame.columns.name))
    lines = matrix_lines(columns, labels, names, right=right, gap=print_gap, titles=titles, width=width)
    return "\n".join(lines + _omitted(n_rows - n_shown, "row", "rows"))


def _frame_cells(column: pd.Series, digits: int, quote: bool, na_print: str | None) -> list[str]:
    if isinstance(column.dtype, pd.CategoricalDtype):
        labels = [as_character(category) for category in column.cat.categories.tolist()]
        return _cells(np.array([*labels, None], dtype=object)[column.array.codes], digits, quote, na_print, True)
    values = _plain_array(column)
    if isinstance(column.dtype, pd.StringDtype) or _is_text(values):
        return _cells(values, digits, quote, na_print, True)
    cells = _cells(values, digits, False, None, False)
    if values.dtype.kind not in "fiu":
        field = len(_longest(cells))
        cells = [cell.rjust(field) for cell in cells]
    return [f'"{cell}"' for cell in cells] if quote else cells


def _list_text(items: Collection[object], path: str, options: dict[str, Any]) -> str:
    if not items:
        return "list()"
    if isinstance(items, Mapping):
        names = map(str, items)
        tags = [f"${name}" if _PLAIN_NAME.fullmatch(name) else f"$`{encode_string(name)}`" for name in names]
        items = items.values()
    else:
        tags = [f"[[{position}]]" for position in range(1, len(items) + 1)]
    parts = []
    for tag, item in zip(tags, items):
        if hasattr(type(item), "r_text"):
            text = r_text(item, options.get("digits"))
        elif isinstance(item, Mapping | list | tuple) and _is_list(item):
            text = _list_text(item, path + tag, options)
        else:
            text = _data_text(item, **options)
        parts.append(f"{path}{tag}\n{text}\n")
    return "\n".join(parts)
