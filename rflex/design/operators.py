"""R's operators on columns: float64 arithmetic, and logic with three values."""

from collections.abc import Sequence

import numpy as np

from rflex.columns.column import (
    INTEGER,
    LOGICAL,
    NUMERIC,
    ORDINAL,
    Column,
    ColumnType,
    level_label,
    ordinal_numbers,
    recode,
)
from rflex.columns.large_integers import is_large
from rflex.design.unseen import refuse_unseen
from rflex.formatting.collation import sort_key
from rflex.numerics._elementary import power

MAX_SEQUENCE = 10_000_000
ORDERINGS = ("<", ">", "<=", ">=")
_ARITHMETIC = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": power, "%%": np.mod, "%/%": np.floor_divide,
}  # fmt: skip
_COMPARISONS = {
    "==": np.equal, "!=": np.not_equal, "<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal,
}  # fmt: skip


def numbers_of(column: Column) -> np.ndarray:
    if column.is_factor:
        what = repr(column.name) if column.name else "a value"
        raise TypeError(f"{what} is {'text' if column.type.is_text else 'a factor'}, and a number is needed")
    return column.values


def single_number(column: Column) -> float:
    if column.values.size != 1:
        raise ValueError(f"a single number is needed, not {column.values.size}")
    return float(numbers_of(column).item())


def labels_of(column: Column) -> list[str]:
    """R's `as.character`, without the missing values."""
    factor = column if column.is_factor else column.as_factor()
    return [factor.levels[code] for code in factor.values.tolist() if code >= 0]


def text_column(labels: Sequence[str]) -> Column:
    levels = tuple(dict.fromkeys(labels))
    return Column(recode(np.arange(len(labels)), labels, levels), ColumnType("factor", levels, is_text=True))


def aligned(*arrays: np.ndarray) -> list[np.ndarray]:
    """Arrays that broadcast row by row. Unlike R, only a single value is recycled."""
    lengths = {len(array) for array in arrays} - {1}
    if len(lengths) > 1:
        raise ValueError(f"its parts have different lengths, {' and '.join(map(str, sorted(lengths)))}")
    widths = {array.shape[1] for array in arrays if array.ndim > 1}
    if len(widths) > 1:
        raise ValueError("its matrices have different numbers of columns")
    return [array[:, None] if widths and array.ndim == 1 else array for array in arrays]


def numeric_result(values: np.ndarray, *operands: Column, keeps_integers: bool = False) -> Column:
    if values.ndim > 1:
        return Column(
            values, next(operand.type for operand in operands if operand.values.shape[1:] == values.shape[1:])
        )
    is_integer = keeps_integers and all(operand.type in (INTEGER, LOGICAL) for operand in operands)
    return Column(values, INTEGER if is_integer else NUMERIC)


def logical_result(truth: np.ndarray, missing: np.ndarray | bool = False) -> Column:
    if truth.ndim > 1:
        raise ValueError("a matrix cannot be compared")
    return Column(np.where(missing, np.nan, truth), LOGICAL)


def on_common_levels(*columns: Column) -> tuple[list[np.ndarray], tuple[str, ...]]:
    """Codes into one list of labels."""
    factors = [column if column.is_factor else column.as_factor() for column in columns]
    model = min(factors, key=lambda factor: (not factor.type.ordered, bool(factor.type.categories)))
    factors = [factor if factor is model else spelt_as(factor, model.levels) for factor in factors]
    levels = tuple(dict.fromkeys(level for factor in factors for level in factor.levels))
    return [recode(factor.values, factor.levels, levels) for factor in factors], levels


def spelt_as(column: Column, levels: Sequence[str]) -> Column:
    """As a factor whose numbers are labelled as among `levels`: 100000 and 1e+05 are one number."""
    factor, known = column if column.is_factor else column.as_factor(), set(levels)
    labels = list(factor.levels)
    for position, value in enumerate(factor.type.categories):
        if labels[position] not in known and isinstance(value, int | float) and abs(value) < 1e15 and value % 1 == 0:
            spellings = [str(value)] if type(value) is bool else [str(int(value)), level_label(float(value))]
            labels[position] = min(known.intersection(spellings), default=labels[position])
    return Column(factor.values, factor.type._replace(levels=tuple(labels)), factor.name)


def on_fitted_levels(column: Column, fitted: ColumnType, name: str, is_closed: bool) -> Column:
    """New values with the codes that they had at the fit. Unseen ones come last, unless the levels are closed."""
    if column.type == fitted:
        return column
    if fitted == ORDINAL:
        return ordinal_numbers(column, name)
    if fitted.kind != "factor" or fitted.is_text:
        # There were no codes at the fit, so only the labels count now.
        as_text = ColumnType("factor", column.levels, is_text=True)
        return Column(column.values, as_text, column.name) if column.is_factor else column
    factor, known = spelt_as(column, fitted.levels), set(fitted.levels)
    unseen = [level for level in factor.used_levels() if level not in known]
    if unseen and is_closed:
        refuse_unseen(name, unseen)
        unseen = []
    kind = ColumnType("factor", (*fitted.levels, *unseen), fitted.ordered) if unseen else fitted
    return Column(recode(factor.values, factor.levels, kind.levels), kind, column.name)


def sequence(start: float, step: float, length: float) -> np.ndarray:
    if not 0 <= length <= MAX_SEQUENCE:
        raise ValueError(f"a sequence must have between 0 and {MAX_SEQUENCE:,} values")
    return start + step * np.arange(int(length), dtype=np.float64)


def prefix(operator: str, operand: Column) -> Column:
    if operator == "~":
        raise ValueError("a formula cannot be a variable")
    values = numbers_of(operand)
    if operator == "!":
        return logical_result(values == 0, np.isnan(values))
    return numeric_result(-values if operator == "-" else values, operand, keeps_integers=True)


def binary(operator: str, left: Column, right: Column) -> Column:
    if operator in ("==", "!=", "%in%", "%%", "%/%"):
        _refuse_rounded(operator, left, right)
    if operator in _ARITHMETIC:
        values = _ARITHMETIC[operator](*aligned(numbers_of(left), numbers_of(right)))
        return numeric_result(values, left, right, keeps_integers=operator not in ("/", "^"))
    if operator in _COMPARISONS:
        a, b = aligned(*_comparable(left, right, by_order=operator not in ("==", "!=")))
        return logical_result(_COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))
    if operator == "%in%":
        a, b = _comparable(left, right, by_order=False)
        return logical_result(np.isin(a, b) | (np.isnan(a) & np.isnan(b).any()))
    if operator in ("&", "&&", "|", "||"):
        a, b = aligned(numbers_of(left), numbers_of(right))
        missing = np.isnan(a) | np.isnan(b)
        if operator.startswith("&"):
            is_false = (a == 0) | (b == 0)
            return logical_result(~is_false, missing & ~is_false)
        is_true = (np.abs(a) > 0) | (np.abs(b) > 0)
        return logical_result(is_true, missing & ~is_true)
    if operator == ":":
        start, stop = single_number(left), single_number(right)
        values = sequence(start, 1 if stop >= start else -1, abs(stop - start) + 1 + 1e-10)
        return Column(values, INTEGER if start.is_integer() else NUMERIC)
    raise ValueError(f"the operator {operator} is not available in formulas")


def _refuse_rounded(operator: str, left: Column, right: Column) -> None:
    """These operators depend on an integer's last digits, which a double loses beyond 2^53."""
    if not any(side.type.is_integer or side.is_factor for side in (left, right)):
        return
    numbers = [side.values for side in (left, right) if not side.is_factor]
    if numbers and is_large(numbers[0] if operator in _ARITHMETIC else min(numbers, key=len)):
        raise ValueError(
            f"{operator} is not exact for integers beyond 2^53; compute it beforehand, "
            'or compare labels, as in factor(id) == "100000000000000001"'
        )


def _comparable(left: Column, right: Column, by_order: bool) -> list[np.ndarray]:
    if not (left.is_factor or right.is_factor):
        return [left.values, right.values]
    codes, levels = on_common_levels(left, right)
    if by_order:
        order = next((side.levels for side in (left, right) if side.type.ordered), None)
        if order is None and not (left.type.is_text and right.type.is_text):
            raise TypeError("< and > need numbers, an ordered factor, or text on both sides")
        if order is not None and (unknown := set(levels).difference(order)):
            raise ValueError(f"{min(unknown)!r} is not a level of the ordered factor")
        codes = [recode(side, levels, order or sorted(levels, key=sort_key)) for side in codes]
    return [np.where(side < 0, np.nan, side) for side in codes]
