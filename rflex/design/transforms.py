"""The functions of a formula that learn something from the data: poly, bs, ns, scale, cut and factor.

Each is a pair. `learn` takes the call's arguments and returns a state of plain data; `apply` takes that state and the
data alone, at the fit and for new rows alike.
"""

import itertools
import math
from collections.abc import Callable
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from rflex.arguments import as_count, warn
from rflex.base.intervals import cut_breaks, cut_codes, cut_labels
from rflex.base.scaling import centres_and_spreads
from rflex.columns.column import NUMERIC, UNSEEN_CODE, Column, ColumnType, recode
from rflex.columns.large_integers import is_large
from rflex.design.functions import flag
from rflex.design.operators import aligned, labels_of, numbers_of, single_number, spelt_as
from rflex.numerics import sums
from rflex.numerics._elementary import power
from rflex.numerics.b_splines import clamped_spline

State = dict[str, Any]
MAX_BASIS_COLUMNS = 10_000


class Transform(NamedTuple):
    learn: Callable[..., State]
    apply: Callable[..., Column]


def _count(column: Column, name: str, minimum: int = 1, maximum: int = MAX_BASIS_COLUMNS) -> int:
    return as_count(single_number(column), name, minimum=minimum, maximum=maximum)


def _vector(x: Column) -> np.ndarray:
    if x.values.ndim > 1:
        raise ValueError("a vector is needed, not a matrix")
    return numbers_of(x)


def _basis(matrix: np.ndarray, names: list[str] | None = None) -> Column:
    if matrix.shape[1] == 1:
        return Column(np.ascontiguousarray(matrix[:, 0]))
    return Column(matrix, NUMERIC._replace(names=tuple(names or map(str, range(1, matrix.shape[1] + 1)))))


def poly_inputs(data: tuple[Column, ...]) -> list[np.ndarray]:
    vectors = aligned(*(vector for column in data for vector in np.atleast_2d(numbers_of(column).T)))
    return list(np.broadcast_arrays(*vectors))


def _learn_poly(x: Column, *others: Column, degree: Column | None = None, raw: Column | None = None) -> State:
    from formulaic.transforms import poly

    if len(others) == 1 and len(others[0]) == 1:
        degree, others = others[0], ()
    order = 1 if degree is None else _count(degree, "the degree of poly()")
    inputs = poly_inputs((x, *others))
    if len(inputs) > 1 and (order + 1) ** len(inputs) > 100 * MAX_BASIS_COLUMNS:
        raise ValueError("poly() would have too many columns")
    recurrences: list[State] = []
    for values in () if flag(raw) else inputs:
        if not np.isfinite(values).all():
            raise ValueError("missing or infinite values are not allowed in poly(); drop those rows first")
        if order >= len(np.unique(values[: 4 * order + 64])) and order >= len(np.unique(values)):
            raise ValueError("the degree of poly() must be less than the number of distinct values")
        recurrences.append({})
        poly(values, order, _state=recurrences[-1])
    return {"inputs": 1 + len(others), "degree": order, "recurrences": recurrences}


def _apply_poly(state: State, *data: Column) -> Column:
    from formulaic.transforms import poly

    degree, inputs = state["degree"], poly_inputs(data)
    if state["recurrences"]:
        # Read-only, so that a formulaic that does not know a saved state raises, and does not learn from the new rows.
        recurrences = map(MappingProxyType, state["recurrences"])
        bases = [np.asarray(poly(x, degree, _state=known)) for x, known in zip(inputs, recurrences)]
    else:
        bases = [power(x[:, None], np.arange(1.0, degree + 1)) for x in inputs]
    if len(bases) == 1:
        return _basis(bases[0])
    grid = (orders[::-1] for orders in itertools.product(range(degree + 1), repeat=len(bases)))
    wanted = [orders for orders in grid if 0 < sum(orders) <= degree]
    columns = [math.prod(basis[:, k - 1] for basis, k in zip(bases, orders) if k) for orders in wanted]
    return _basis(np.column_stack(columns), [".".join(map(str, orders)) for orders in wanted])


def inner_knots(quantiles: Callable[[np.ndarray], np.ndarray], count: int, low: float, high: float) -> np.ndarray:
    inner = quantiles(np.linspace(0, 1, count + 2)[1:-1])
    if (inner == low).all() or (inner == high).all():
        raise ValueError("all the inner knots fall on a boundary knot; the values are too heavily tied")
    if inner[0] == low or inner[-1] == high:
        warn("shoving 'interior' knots matching boundary knots to inside")
        inner[inner == low] += (inner[inner > low][0] - low) / 8
        inner[inner == high] -= (high - inner[inner < high][-1]) / 8
    return inner


def _spline_knots(x: Column, df: Column | None, knots: Column | None, boundary: Column | None, used_df: int) -> State:
    values = _vector(x)[~np.isnan(x.values)]
    ends = np.sort(values if boundary is None else numbers_of(boundary))
    if not values.size or ends.size < 2 or not np.isfinite(ends).all() or ends[0] == ends[-1]:
        raise ValueError("a spline needs finite values that vary")
    low, high = float(ends[0]), float(ends[-1])
    inner = np.empty(0) if knots is None else np.sort(_vector(knots))
    if knots is None and df is not None:
        count = _count(df, "df") - used_df
        if count < 0:
            warn(f"'df' was too small; have used {used_df}")
        if count > 0:
            inside = values[(values >= low) & (values <= high)]
            inner = inner_knots(lambda shares: sums.quantiles(inside, shares), count, low, high)
    if not np.isfinite(inner).all() or len(inner) > MAX_BASIS_COLUMNS:
        raise ValueError(f"a spline takes at most {MAX_BASIS_COLUMNS} knots, all finite")
    return {"inner": inner, "low": low, "high": high}


def _learn_bs(
    x: Column,
    df: Column | None = None,
    knots: Column | None = None,
    degree: Column | None = None,
    intercept: Column | None = None,
    Boundary_knots: Column | None = None,
) -> State:
    order = 3 if degree is None else _count(degree, "the degree of bs()", maximum=20)
    state = _spline_knots(x, df, knots, Boundary_knots, order + flag(intercept))
    return state | {"degree": order, "intercept": flag(intercept)}


def _apply_bs(state: State, x: Column) -> Column:
    values, low, high, degree = _vector(x), state["low"], state["high"], state["degree"]
    if ((values < low) | (values > high)).any():
        warn("some 'x' values beyond boundary knots may cause ill-conditioned bases")
    kept = np.eye(len(state["inner"]) + degree + 1)[:, 0 if state["intercept"] else 1 :]
    return _basis(clamped_spline(state["inner"], low, high, degree, kept)(values))


def _learn_ns(
    x: Column,
    df: Column | None = None,
    knots: Column | None = None,
    intercept: Column | None = None,
    Boundary_knots: Column | None = None,
) -> State:
    return _spline_knots(x, df, knots, Boundary_knots, 1 + flag(intercept)) | {"intercept": flag(intercept)}


def _apply_ns(state: State, x: Column) -> Column:
    values, inner, low, high = _vector(x), state["inner"], state["low"], state["high"]
    kept = np.eye(len(inner) + 4)[:, 0 if state["intercept"] else 1 :]
    curvatures = clamped_spline(inner, low, high, 3, kept)([low, high], nu=2)
    natural = clamped_spline(inner, low, high, 3, kept @ np.linalg.qr(curvatures.T, mode="complete")[0][:, 2:])
    inside = np.clip(values, low, high)
    basis = natural(inside)
    outside = np.flatnonzero(inside != values)
    basis[outside] += (values - inside)[outside, None] * natural(inside[outside], nu=1)
    return _basis(basis)


def _learn_scale(x: Column, center: Column | None = None, scale: Column | None = None) -> State:
    def option(given: Column | None) -> bool | np.ndarray:
        return flag(given, True) if given is None or given.type.kind == "logical" else numbers_of(given)

    centre, spread = centres_and_spreads(numbers_of(x).reshape(len(x), -1), option(center), option(scale))
    return {"centre": centre, "spread": spread}


def _apply_scale(state: State, x: Column) -> Column:
    return Column((numbers_of(x) - state["centre"]) / state["spread"], NUMERIC._replace(names=x.type.names))


def _learn_cut(
    x: Column,
    breaks: Column,
    labels: Column | None = None,
    include_lowest: Column | None = None,
    right: Column | None = None,
    dig_lab: Column | None = None,
    ordered_result: Column | None = None,
) -> State:
    ends = {"right": flag(right, True), "include_lowest": flag(include_lowest)}
    wanted = _count(breaks, "breaks", 2) if len(breaks) == 1 else _vector(breaks)
    digits = 3 if dig_lab is None else _count(dig_lab, "dig.lab", maximum=22)
    points = cut_breaks(_vector(x), wanted)
    levels = cut_labels(points, digits=digits, **ends)
    wants_codes = labels is not None and labels.type.kind == "logical"
    if labels is not None and not wants_codes:
        if len(labels) != len(levels):
            raise ValueError(f"cut() has {len(levels)} intervals but {len(labels)} labels")
        levels = labels_of(labels)
    return {"breaks": points, "ends": ends, "levels": levels, "ordered": flag(ordered_result), "codes": wants_codes}


def _apply_cut(state: State, x: Column) -> Column:
    levels = tuple(dict.fromkeys(state["levels"]))
    codes = recode(cut_codes(_vector(x), state["breaks"], **state["ends"]), state["levels"], levels)
    factor = Column(codes, ColumnType("factor", levels, state["ordered"]))
    return Column(factor.numbers()) if state["codes"] else factor


def _learn_factor(
    x: Column, levels: Column | None = None, labels: Column | None = None, *, ordered: Column | None = None
) -> State:
    factor = x.as_factor()
    if levels is not None and factor.type.categories and not levels.is_factor and is_large(levels.values):
        raise ValueError("these levels are integers too large to be exact; write them as strings")
    if levels is not None and levels.is_factor:
        factor = spelt_as(factor, levels.levels)
    wanted = None if levels is None else spelt_as(_spelt_like(levels, x.type), factor.levels)
    matched = factor.used_levels() if wanted is None else labels_of(wanted)
    if len(set(matched)) < len(matched):
        raise ValueError("the levels of factor() must be distinct")
    shown = matched if labels is None else labels_of(labels)
    if len(shown) == 1 and len(matched) > 1:
        shown = [f"{shown[0]}{position + 1}" for position in range(len(matched))]
    if len(shown) != len(matched):
        raise ValueError(f"factor() has {len(matched)} levels but {len(shown)} labels")
    kind = factor.with_levels(matched).type if labels is None else ColumnType("factor", tuple(dict.fromkeys(shown)))
    kind = kind._replace(ordered=flag(ordered, x.type.ordered), is_text=False)
    return {"type": kind, "matched": matched, "shown": shown, "is_closed": levels is not None, "input": x.type}


def _spelt_like(values: Column, kind: ColumnType) -> Column:
    """Numbers that get the same labels as another column's: 100000 for an integer, but 1e+05 for a double."""
    if values.type.kind != "numeric" or kind.kind != "numeric":
        return values
    is_integer = kind.is_integer and not np.nan_to_num(values.values % 1).any()
    return Column(values.values, NUMERIC._replace(is_integer=is_integer))


def _learn_ordered(x: Column, levels: Column | None = None, labels: Column | None = None) -> State:
    return _learn_factor(x, levels, labels, ordered=Column(np.ones(1)))


def _learn_as_factor(x: Column) -> State:
    factor = x.as_factor()
    kind, levels = factor.type._replace(is_text=False), list(factor.levels)
    return {"type": kind, "matched": levels, "shown": levels, "is_closed": False, "input": x.type}


def _apply_factor(state: State, x: Column) -> Column:
    factor = spelt_as(_spelt_like(x, state["input"]), state["matched"])
    kind, shown = state["type"], dict(zip(state["matched"], state["shown"]))
    codes = recode(factor.values, [shown.get(label, "\0") for label in factor.levels], kind.levels, UNSEEN_CODE)
    if state["is_closed"] or not (codes == UNSEEN_CODE).any():
        return Column(np.maximum(codes, -1), kind)
    # New values stay, as further levels, so that the model frame can name them.
    labels = [shown.get(label, label) for label in factor.levels]
    levels = tuple(dict.fromkeys((*kind.levels, *labels)))
    return Column(recode(factor.values, labels, levels), ColumnType("factor", levels, kind.ordered))


_ORDERED = Transform(_learn_ordered, _apply_factor)
TRANSFORMS = {
    "poly": Transform(_learn_poly, _apply_poly),
    "bs": Transform(_learn_bs, _apply_bs),
    "ns": Transform(_learn_ns, _apply_ns),
    "scale": Transform(_learn_scale, _apply_scale),
    "cut": Transform(_learn_cut, _apply_cut),
    "factor": Transform(_learn_factor, _apply_factor),
    "droplevels": Transform(lambda x: _learn_factor(x), _apply_factor),  # R's second argument is not `levels`
    "as.factor": Transform(_learn_as_factor, _apply_factor),
    "ordered": _ORDERED,
    "as.ordered": _ORDERED,
}
FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.ordered")
