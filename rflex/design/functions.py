"""The functions that a formula may call and that learn nothing from the data. Each takes and returns columns."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

from rflex.arguments import as_count
from rflex.columns.column import INTEGER, LOGICAL, NUMERIC, Column, ColumnType
from rflex.design.operators import (
    aligned,
    labels_of,
    logical_result,
    numbers_of,
    numeric_result,
    on_common_levels,
    sequence,
    single_number,
    text_column,
)
from rflex.formatting.rounding import r_round, signif
from rflex.numerics import sums
from rflex.numerics._elementary import UNARY_FUNCTIONS, elementary

Function = Callable[..., Column]


def flag(column: Column | None, default: bool = False) -> bool:
    return default if column is None else bool(single_number(column))


def _elementwise(function: Callable[[np.ndarray], np.ndarray]) -> Function:
    return lambda x: numeric_result(function(numbers_of(x)), x)


def _log(x: Column, base: Column | None = None) -> Column:
    radix = None if base is None else single_number(base)
    if radix is None or radix in (2, 10):
        return numeric_result(elementary(f"log{radix:g}" if radix else "log", numbers_of(x)), x)
    return numeric_result(elementary("log", numbers_of(x)) / elementary("log", [radix]), x)


def _rounding(function: Callable[[np.ndarray, float], np.ndarray], default_digits: int) -> Function:
    def rounded(x: Column, digits: Column | None = None) -> Column:
        places = default_digits if digits is None else single_number(digits)
        return numeric_result(np.asarray(function(numbers_of(x), places)), x, keeps_integers=True)

    return rounded


def _parallel(keeping_na: np.ufunc, skipping_na: np.ufunc) -> Function:
    def extreme(first: Column, *others: Column, na_rm: Column | None = None) -> Column:
        arrays = aligned(*map(numbers_of, (first, *others)))
        values = functools.reduce(skipping_na if flag(na_rm) else keeping_na, arrays)
        return numeric_result(values, first, *others, keeps_integers=True)

    return extreme


def _ifelse(test: Column, yes: Column, no: Column) -> Column:
    if yes.is_factor or no.is_factor:
        codes, levels = on_common_levels(yes, no)
        truth, first, second = aligned(numbers_of(test), *codes)
        chosen = np.where(np.isnan(truth), -1, np.where(truth != 0, first, second))
        if chosen.ndim > 1:
            raise ValueError("a matrix of text cannot be a variable; give ifelse() one column as its test")
        return Column(chosen.astype(np.int32), ColumnType("factor", levels, is_text=True))
    truth, first, second = aligned(numbers_of(test), yes.values, no.values)
    values = np.where(np.isnan(truth), np.nan, np.where(truth != 0, first, second))
    if yes.type == no.type == LOGICAL:
        return logical_result(values != 0, np.isnan(values))
    return numeric_result(values, yes, no, test, keeps_integers=True)


def _as_numeric(x: Column) -> Column:
    if not x.type.is_text:
        return Column(x.numbers().ravel("F"))
    parsed = pd.to_numeric(np.array(x.levels, dtype=object), errors="coerce")
    return Column(np.append(parsed, np.nan).take(x.values))


def _as_character(x: Column) -> Column:
    factor = x.as_factor()
    return Column(factor.values, ColumnType("factor", factor.levels, is_text=True))


def _concatenate(*parts: Column) -> Column:
    if any(part.is_factor for part in parts):
        codes, levels = on_common_levels(*parts)
        return Column(np.concatenate(codes), ColumnType("factor", levels, is_text=True))
    kinds = {part.type for part in parts}
    kind = LOGICAL if kinds == {LOGICAL} else INTEGER if kinds <= {LOGICAL, INTEGER} else NUMERIC
    return Column(np.concatenate([np.empty(0), *(part.values.ravel("F") for part in parts)]), kind)


def _cbind(*parts: Column) -> Column:
    """A part is named by its keyword or its bare name, which the evaluator has put in its `name`."""
    if len(parts) == 1:
        return Column(parts[0].numbers(), NUMERIC._replace(names=parts[0].type.names))
    arrays = [part.numbers() for part in parts]
    n_rows = max(map(len, aligned(*(part.missing() for part in parts))))
    names = tuple(name for part in parts for name in part.type.names or (part.name,))
    columns = [np.broadcast_to(array, (n_rows, *array.shape[1:])) for array in arrays]
    return Column(np.column_stack(columns), NUMERIC._replace(names=names))


def _surv(time: Column, event: Column | None = None, stop: Column | None = None) -> Column:
    """Right-censored times, as a matrix with the columns `time` and `status`."""
    if stop is not None:
        raise NotImplementedError("Surv(start, stop, event) is not available; use Surv(time, event)")
    status = np.ones(len(time)) if event is None else numbers_of(event)
    if status.ndim > 1 or time.values.ndim > 1:
        raise ValueError("Surv() takes vectors")
    status = status - 1 if np.nanmax(status, initial=0) == 2 else status
    if not np.isin(status[~np.isnan(status)], (0, 1)).all():
        raise ValueError("the status in Surv() must be 0 and 1, 1 and 2, or logical")
    return _cbind(Column(numbers_of(time), name="time"), Column(status, name="status"))


def _seq(from_: Column, to: Column | None = None, by: Column | None = None, length_out: Column | None = None) -> Column:
    if to is None and by is None:
        raise TypeError("seq() needs `to` or `by`")
    start = single_number(from_)
    span = None if to is None else single_number(to) - start
    if length_out is not None:
        length = np.ceil(single_number(length_out))
        step = single_number(by) if by is not None else (span or 0) / max(length - 1, 1)
        values = sequence(start, step, length)
        if to is not None and by is None and length > 1:
            values[-1] = single_number(to)  # exactly, or cut() would leave the largest value out
        return Column(values)
    if to is None or span is None:
        raise TypeError("seq() needs `to` or `length.out`")
    step = single_number(by) if by is not None else 1.0 if span >= 0 else -1.0
    values = sequence(start, step, np.divide(span, step) + 1 + 1e-10)
    return Column(values if by is None else (np.minimum if step > 0 else np.maximum)(values, single_number(to)))


def _rep(x: Column, times: Column | None = None, *, each: Column | None = None) -> Column:
    repeats, inner = (
        1 if count is None else as_count(single_number(count), "a count of rep()") for count in (times, each)
    )
    positions = sequence(0, 1, len(x) * repeats * inner).astype(np.intp)
    return x.take(positions // max(inner, 1) % max(len(x), 1))


def _summary(function: Callable[[np.ndarray], object], width: int = 1) -> Function:
    def summarise(x: Column, *others: Column, na_rm: Column | None = None) -> Column:
        values = numbers_of(_concatenate(x, *others) if others else x).ravel()
        missing = np.isnan(values)
        if missing.all() or (missing.any() and not flag(na_rm)):
            return Column(np.full(width, np.nan))
        return Column(np.array(function(values[~missing]), dtype=np.float64, ndmin=1))

    return summarise


def _of_one(summarise: Function) -> Function:
    """R's second argument is `na.rm`."""
    return lambda x, na_rm=None: summarise(x, na_rm=na_rm)


def _of_one_only(summarise: Function) -> Function:
    """R's second argument, `trim` or `y`, asks for another statistic."""
    return lambda x, *, na_rm=None: summarise(x, na_rm=na_rm)


def _quantile(x: Column, probs: Column | None = None, na_rm: Column | None = None) -> Column:
    present = numbers_of(x)[~np.isnan(x.values)]
    if present.size < x.values.size and not flag(na_rm):
        raise ValueError("quantile() has missing values; give it na.rm = TRUE")
    points = np.linspace(0, 1, 5) if probs is None else numbers_of(probs)
    if not present.size or not np.all((points >= 0) & (points <= 1)):
        raise ValueError("quantile() needs some values, and probs between 0 and 1")
    return Column(sums.quantiles(present, points))


def _relevel(x: Column, ref: Column) -> Column:
    factor = x.as_factor()
    if not ref.is_factor:
        first = factor.levels[as_count(single_number(ref), "ref", minimum=1, maximum=len(factor.levels)) - 1]
    elif (first := " ".join(labels_of(ref))) not in factor.levels:
        raise ValueError(f"ref = {first!r} is not an existing level")
    return factor.with_levels([first, *(level for level in factor.levels if level != first)])


def _interaction(*parts: Column, drop: Column | None = None, sep: Column | None = None) -> Column:
    separator = "." if sep is None else "".join(labels_of(sep))
    first, *others = (part.as_factor() for part in parts)
    codes, labels = first.values, list(first.levels)
    for factor in others:
        sequence(0, 1, len(labels) * len(factor.levels))
        left, right = aligned(codes, factor.values)
        codes = np.where((left < 0) | (right < 0), -1, left + len(labels) * right)
        labels = [f"{a}{separator}{b}" for b in factor.levels for a in labels]
    distinct = text_column(labels)
    joined = Column(np.append(distinct.values, np.int32(-1)).take(codes), ColumnType("factor", distinct.levels))
    return joined.with_levels(joined.used_levels()) if flag(drop) else joined


def _rank(x: Column) -> Column:
    """Ties share their mean rank, and missing values come last in their own order."""
    ranks = pd.Series(numbers_of(x).ravel("F")).rank().to_numpy()
    missing = np.isnan(ranks)
    return Column(np.where(missing, np.count_nonzero(~missing) + np.cumsum(missing), ranks))


def _identity(x: Column) -> Column:
    return x


# These look at all rows at once, so new rows get the fit's value.
SUMMARIES: dict[str, Function] = {
    "mean": _of_one_only(_summary(sums.r_mean)),
    "var": _of_one_only(_summary(sums.r_var)),
    "sd": _of_one(_summary(sums.r_sd)),
    "sum": _summary(sums.r_sum),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "median": _of_one(_summary(sums.r_median)),
    "range": _summary(lambda values: (values.min(), values.max()), width=2),
    "quantile": _quantile,
    "length": lambda x: Column(np.array([float(x.values.size)]), INTEGER),
}

FUNCTIONS: dict[str, Function] = {
    **{name: _elementwise(functools.partial(elementary, name)) for name in UNARY_FUNCTIONS},
    **dict.fromkeys(("I", "offset", "identity"), _identity),
    **dict.fromkeys(("as.matrix", "as.vector"), lambda x: _as_character(x) if x.is_factor else x),
    **SUMMARIES,
    "rank": _rank,
    "log": _log,
    "sqrt": _elementwise(np.sqrt),
    "abs": lambda x: numeric_result(np.abs(numbers_of(x)), x, keeps_integers=True),
    "sign": _elementwise(np.sign),
    "floor": _elementwise(np.floor),
    "ceiling": _elementwise(np.ceil),
    "trunc": _elementwise(np.trunc),
    "plogis": _elementwise(lambda values: 1 / (1 + elementary("exp", -values))),
    "qlogis": _elementwise(lambda values: elementary("log", values / (1 - values))),
    "round": _rounding(r_round, 0),
    "signif": _rounding(signif, 6),
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "ifelse": _ifelse,
    "is.na": lambda x: logical_result(x.missing()),
    "as.numeric": _as_numeric,
    "as.double": _as_numeric,
    "unclass": lambda x: _as_numeric(x) if x.is_factor else x,
    "as.integer": lambda x: Column(np.trunc(_as_numeric(x).values), INTEGER),
    "as.logical": lambda x: logical_result(numbers_of(x) != 0, np.isnan(x.values)),
    "as.character": _as_character,
    "c": _concatenate,
    "cbind": _cbind,
    "Surv": _surv,
    "seq": _seq,
    "rep": _rep,
    "relevel": _relevel,
    "interaction": _interaction,
}
