"""R's `summary` of vectors, factors and frames."""

from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_digits, refuse_unknown
from rflex.columns.source import is_frame, read_table
from rflex.columns.vectors import as_frame, read_vector
from rflex.formatting.labelled_array import column_names
from rflex.formatting.numbers import NOT_A_NUMBER, format_numbers
from rflex.formatting.printing import label_texts, matrix_text, vector_text
from rflex.formatting.rounding import signif, zapsmall
from rflex.formatting.strings import display_width, format_strings, widest
from rflex.hints import Vector
from rflex.numerics.sums import quantiles, r_mean

_STATISTICS = ["Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max."]
_MISSING = "NA's"


class VectorSummary(pd.Series):
    """The summary of one vector. It prints as in R."""

    def r_text(self, digits: int = 4) -> str:
        texts = _texts(self.to_numpy(), digits)
        return vector_text(np.array(texts, dtype=object), self.index, quote=False)

    def __repr__(self) -> str:
        return self.r_text()


class FrameSummary(pd.DataFrame):
    """The summary of a frame: R's table of strings, with None where a column has fewer lines."""

    def r_text(self, digits: int | None = None) -> str:
        if self.empty:
            return "< table of extent 0 x 0 >"
        return matrix_text(self.to_numpy(), [""] * len(self), self.columns, quote=False, na_print="")

    def __repr__(self) -> str:
        return self.r_text()

    def _repr_html_(self) -> None:
        """A notebook shows R's text too."""


def summarise_data(
    x: Any, maxsum: int | None = None, digits: int | None = None, **unknown: object
) -> VectorSummary | FrameSummary:
    """`maxsum` limits the lines of a factor, and `digits` the significant digits of numbers."""
    refuse_unknown(unknown, ("maxsum", "digits"), "summary() of data")
    if not hasattr(x, "__len__") and not np.isscalar(x):
        raise TypeError(f"summary() takes a model, a vector or a data frame; got a {type(x).__name__}")
    maxsum = None if maxsum is None else as_count(maxsum, "maxsum", minimum=1)
    digits = None if digits is None else as_digits(digits)
    if isinstance(x, np.ndarray) and x.ndim == 2:
        x = pd.DataFrame(x, columns=column_names(x) or [f"V{j + 1}" for j in range(x.shape[1])])
    if is_frame(x):
        return _summarise_frame(as_frame(x), maxsum or 7, digits or 4)
    labels, values = _summarise(x, "x", maxsum or 100, digits)
    return VectorSummary(values, index=pd.Index(labels, dtype=object))


def _summarise(x: Vector, name: str, maxsum: int, digits: int | None) -> tuple[list[str], np.ndarray]:
    if isinstance(x, pd.Series | pd.api.extensions.ExtensionArray) and x.dtype.kind in "mM":
        return _summarise_times(pd.Series(x))
    if isinstance(x, pd.Series | np.ndarray) and x.dtype == object and pd.api.types.infer_dtype(x) == "date":
        return _summarise_times(pd.to_datetime(pd.Series(x)))
    if isinstance(getattr(x, "dtype", None), pd.StringDtype):
        return _summarise_text(len(x))
    column = read_vector(x, name)
    if column.type.is_text:
        return _summarise_text(len(column))
    if column.type.kind == "numeric":
        return _summarise_numbers(column.values, digits)
    n_missing, *counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1).tolist()
    lines = list(zip(column.levels, counts))
    if column.type.kind == "logical":
        shown = [(label, str(count)) for label, count in [*lines, (_MISSING, n_missing)] if count]
        return ["Mode", *dict(shown)], np.array(["logical", *dict(shown).values()], dtype=object)
    room = max(1, maxsum - (n_missing > 0))
    if len(lines) > room:
        lines.sort(key=lambda line: -line[1])
        lines[room - 1 :] = [("(Other)", sum(count for _, count in lines[room - 1 :]))]
    lines += [(_MISSING, n_missing)] if n_missing else []
    return [label for label, _ in lines], np.array([count for _, count in lines], dtype=np.int64)


def _summarise_text(length: int) -> tuple[list[str], np.ndarray]:
    return ["Length", "Class", "Mode"], np.array([str(length), "character", "character"], dtype=object)


def _summarise_numbers(values: np.ndarray, digits: int | None) -> tuple[list[str], np.ndarray]:
    missing = np.isnan(values)
    known = values[~missing] if missing.any() else values
    low, first, median, third, high = quantiles(known)
    mean = r_mean(known)
    statistics = np.array([low, first, median, mean if mean == mean else NOT_A_NUMBER, third, high])
    statistics = statistics if digits is None else signif(statistics, digits)
    if len(known) == len(values):
        return _STATISTICS, statistics
    return [*_STATISTICS, _MISSING], np.append(statistics, len(values) - len(known))


def _summarise_times(times: pd.Series) -> tuple[list[str], np.ndarray]:
    is_duration = times.dtype.kind == "m"
    if is_duration and times.dt.unit != "ns":
        times = times.dt.as_unit("us")  # pandas cuts a mean down to the column's unit
    low, first, median, third, high = times.quantile([0, 0.25, 0.5, 0.75, 1])
    statistics = pd.Series([low, first, median, times.mean(), third, high], dtype=times.dtype)
    if not is_duration:
        if getattr(times.dtype, "tz", None):
            # By the local clock, since pandas cannot round a time that a change of the clocks repeats.
            times, statistics = times.dt.tz_localize(None), statistics.dt.tz_localize(None)
        is_whole_days = times.dropna().equals(times.dropna().dt.floor("D"))
        statistics = statistics.dt.floor("D" if is_whole_days else "s")
    texts = statistics.astype(str).fillna("NA").tolist()
    counts = [str(count) for count in [times.isna().sum()] if count]
    return [*_STATISTICS, *[_MISSING] * len(counts)], np.array(texts + counts, dtype=object)


def _texts(values: np.ndarray, digits: int) -> list[str]:
    if values.dtype.kind != "f":
        return format_numbers(values) if values.dtype.kind == "i" else values.tolist()
    # The count of NA takes part in deciding what is negligible, as in R.
    zapped, finite = values.copy(), np.isfinite(values)
    zapped[finite] = zapsmall(values[finite], digits + 4)
    n_statistics = len(_STATISTICS)
    return format_numbers(zapped[:n_statistics], digits) + [str(int(count)) for count in values[n_statistics:]]


def _summarise_frame(frame: pd.DataFrame, maxsum: int, digits: int) -> FrameSummary:
    source, headings, columns = read_table(frame), [], []
    for position, name in enumerate(label_texts(frame.columns)):
        labels, values = _summarise(source.fetch(position), name, maxsum, 12)
        texts = format_strings(_texts(values, digits))
        columns.append([f"{label}:{text}  " for label, text in zip(format_strings(labels), texts)])
        headings.append(" " * int(widest(labels) - display_width(name) / 2) + name)
    cells = np.full((max(map(len, columns), default=0), len(columns)), None, dtype=object)
    for j, lines in enumerate(columns):
        cells[: len(lines), j] = lines
    return FrameSummary(cells, columns=pd.Index(headings, dtype=object), dtype=object)
