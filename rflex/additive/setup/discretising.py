"""What bam builds its bases on: a sample of the rows, or with `discrete` a short frame of rounded values."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from rflex.additive.setup.bases.kinds import kind_of
from rflex.additive.setup.bases.knots import listed_rows, private_stream
from rflex.additive.smooths.rounding import Group, Rounded, round_columns
from rflex.additive.smooths.spec import SmoothSpec
from rflex.base.sampling import sample_positions
from rflex.columns.column import Column
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.language.expression import Expr

# R's private seeds, which decide the bases and so every digit of the fit.
_SAMPLE_SEED = 66
_DISCRETE_SEED = 8547

# For a column and one of its levels or ends: how strong a row's claim is, the lower the stronger, and its position.
Needed = dict[tuple[int, int], tuple[float, int]]


def sample_frame(frame: ModelFrame, size: int) -> ModelFrame:
    """About `size` random rows, among them each variable's least and greatest values and every level."""
    chosen = sample_rows(frame, frame.n_rows, size, partial(needed_rows, frame, 0), frame.n_rows)
    return frame if chosen is None else frame.take(chosen)


def sample_rows(
    like: ModelFrame, n_rows: int, size: int, needed: Callable[[np.ndarray], Needed], most_shuffled: int
) -> np.ndarray | None:
    """The positions of that sample among `n_rows` with the variables of `like`; None for all."""
    columns = _sampled_columns(like)
    size = max(size, sum(len(column.levels) if column.is_factor else 2 for column in columns))
    if n_rows <= size:
        return None
    stream = private_stream(_SAMPLE_SEED)
    chosen = sample_positions(stream, n_rows, size)
    has_factors = any(column.is_factor for column in columns)
    found = needed(sample_positions(stream, n_rows, min(n_rows, most_shuffled) * has_factors))
    chosen[: len(found)] = [found[key][1] for key in sorted(found)]
    return chosen


def _sampled_columns(frame: ModelFrame) -> list[Column]:
    others = frame.weights, frame.offset if frame.spec.has_offset_values else None
    return [*frame.columns.values(), *(Column(values) for values in others if values is not None)]


def needed_rows(frame: ModelFrame, start: int, shuffled: np.ndarray) -> Needed:
    """Of consecutive rows from the position `start`. A level is represented by its first row in `shuffled`."""
    ranks = np.flatnonzero((shuffled >= start) & (shuffled < start + frame.n_rows))
    order = shuffled[ranks] - start
    if len(shuffled) and len(order) < frame.n_rows:
        own = np.arange(frame.n_rows)
        ranks, order = np.append(ranks, own + start + len(shuffled)), np.append(order, own)
    found: Needed = {}
    for j, column in enumerate(_sampled_columns(frame)):
        if column.is_factor:
            for place, code in pd.Series(column.values[order]).drop_duplicates().items():
                found[j, code] = ranks[place], start + order[place]
        elif column.type.kind == "numeric":
            values, width = column.values, column.values.size // frame.n_rows
            for side, (sign, cell) in enumerate([(1, values.argmin()), (-1, values.argmax())]):
                found[j, side] = sign * values.flat[cell], start + int(cell) // width
    return found


def rounding_groups(specs: Sequence[SmoothSpec], frame: ModelFrame) -> list[Group]:
    """The variables that are rounded together, in R's order. Matrix covariates of smooths stay as they are."""

    plain = [variable.expr for variable in frame.terms.variables if variable.expr in frame.columns]

    def candidates() -> Iterator[Group]:
        for spec in specs:
            if spec.by is not None:
                yield (spec.by,)
            yield from kind_of(spec).rounded_together(spec, frame.columns)
        yield from zip(plain)

    groups: list[Group] = []
    seen: set[Expr] = set()
    for candidate in candidates():
        if fresh := tuple(
            expr for expr in candidate if expr not in seen and (frame.columns[expr].values.ndim == 1 or expr in plain)
        ):
            groups.append(fresh)
            seen.update(fresh)
    return groups


def short_frame(
    frame: ModelFrame,
    rounded: dict[Group, Rounded],
    grid: int | None,
    sample: ModelFrame | None,
    arguments: list[Rounded] | None = None,
) -> ModelFrame:
    """Each group's distinct rows in R's random order, filled up to one length by drawing from themselves.

    Smooths of matrices are not rounded, and need a `sample` of whole rows. `arguments` has the rounded
    `row_arguments`, where the frame does not hold all the rows.
    """
    stream = private_stream(_DISCRETE_SEED)
    others = [((), rows) for rows in arguments or (round_columns([column], grid) for column in row_arguments(frame))]
    short: dict[Expr, Column] = {}
    length = 1 if sample is None else sample.n_rows
    for group, (distinct, index) in [*rounded.items(), *others]:
        count = len(distinct[0])
        if count == frame.n_rows:
            order = index
        else:
            order = np.empty(count, dtype=np.intp)
            # Rows that differ only beyond 15 digits share a rank.
            ranks = listed_rows([column.values.astype(np.float64) for column in distinct])[1]
            order[sample_positions(stream, count)] = np.argsort(ranks, kind="stable")
        if group and frame.columns[group[0]].values.ndim == 1:
            short.update(zip(group, (column.take(order) for column in distinct)))
        length = max(length, count)
    for expr, column in short.items():
        if len(column) < length:
            extra = sample_positions(stream, len(column), length - len(column), replace=True)
            short[expr] = column.take(np.concatenate([np.arange(len(column)), extra]))
    source, rows = (frame, slice(length)) if sample is None else (sample, np.arange(length) % sample.n_rows)
    short |= {expr: column.take(rows) for expr, column in source.columns.items() if expr not in short}
    return ModelFrame(frame.spec, short, Rows(pd.RangeIndex(length)), length)


def row_arguments(frame: ModelFrame) -> list[Column]:
    """The weights and the offset argument are not rounded for the fit, but they use up draws and can set the length."""
    return [Column(values) for values in (frame.weights, _offset_argument(frame)) if values is not None]


def _offset_argument(frame: ModelFrame) -> np.ndarray | None:
    in_formula = [frame.columns[frame.terms.variables[position].expr].values for position in frame.terms.offsets]
    is_given = frame.spec.has_offset_values or len(frame.spec.offsets) > len(in_formula)
    return frame.offset - sum(in_formula) if is_given and frame.offset is not None else None
