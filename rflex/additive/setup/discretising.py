"""What bam builds its bases on: a sample of the rows, or with `discrete` a short frame of rounded values."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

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


def sample_frame(frame: ModelFrame, size: int) -> ModelFrame:
    """About `size` random rows, among them each variable's least and greatest values and every level."""
    columns = list(frame.columns.values())
    if frame.weights is not None:
        columns.append(Column(frame.weights))
    if frame.spec.has_offset_values and frame.offset is not None:
        columns.append(Column(frame.offset))
    size = max(size, sum(len(column.levels) if column.is_factor else 2 for column in columns))
    if frame.n_rows <= size:
        return frame
    stream = private_stream(_SAMPLE_SEED)
    chosen = sample_positions(stream, frame.n_rows, size)
    has_factors = any(column.is_factor for column in columns)
    shuffled = sample_positions(stream, frame.n_rows) if has_factors else chosen
    needed: list[int] = []
    for column in columns:
        if column.is_factor:
            needed += shuffled[pd.Series(column.values[shuffled]).drop_duplicates().sort_values().index].tolist()
        elif column.type.kind == "numeric":
            width = column.values.size // frame.n_rows
            needed += [int(column.values.argmin()) // width, int(column.values.argmax()) // width]
    chosen[: len(needed)] = needed
    return frame.take(chosen)


def reordered(spec: SmoothSpec, frame: ModelFrame) -> SmoothSpec:
    """A term as discrete fits have it, with its largest margin last."""
    if spec.function in ("te", "ti"):
        sizes, dims = [margin.k for margin in spec.margins], [len(margin.term) for margin in spec.margins]
    elif spec.bs == "re":
        sizes, dims = [len(frame.columns[expr].levels) or 1 for expr in spec.covariates], [1] * len(spec.term)
    else:
        return spec
    order, largest = list(range(len(sizes))), len(sizes) - 1 - int(np.argmax(sizes[::-1]))
    order[largest], order[-1] = order[-1], order[largest]
    ends = np.cumsum(dims).tolist()
    positions = [position for i in order for position in range(ends[i] - dims[i], ends[i])]
    moved = spec.on(positions)
    return moved._replace(
        function=spec.function,
        label=f"{spec.function}({','.join(moved.term)})",
        margins=tuple(spec.margins[i] for i in order if spec.margins),
        centred_margins=tuple(spec.centred_margins[i] for i in order if spec.margins),
        pc=spec.pc and tuple(spec.pc[position] for position in positions),
    )


def rounding_groups(specs: Sequence[SmoothSpec], frame: ModelFrame) -> list[Group]:
    """The variables that are rounded together, in R's order. Matrix covariates of smooths stay as they are."""

    plain = [variable.expr for variable in frame.terms.variables if variable.expr in frame.columns]

    def candidates() -> Iterator[Group]:
        for spec in specs:
            if spec.by is not None:
                yield (spec.by,)
            if spec.function in ("te", "ti"):
                yield from (margin.covariates for margin in reordered(spec, frame).margins)
            elif spec.bs == "re":
                # R rounds these in the order written, and only then moves the largest to the end.
                yield from zip(spec.covariates)
            elif spec.bs in ("fs", "sz"):
                numeric = tuple(expr for expr in spec.covariates if not frame.columns[expr].is_factor)
                yield from (numeric if expr in numeric else (expr,) for expr in spec.covariates)
            else:
                yield spec.covariates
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


def short_frame(frame: ModelFrame, rounded: dict[Group, Rounded], grid: int | None) -> ModelFrame:
    """Each group's distinct rows in R's random order, filled up to one length by drawing from themselves."""
    stream = private_stream(_DISCRETE_SEED)
    # The weights and the offset argument are not rounded for the fit, but they use up draws and can set the length.
    others = [
        ((), round_columns([Column(values)], grid))
        for values in (frame.weights, _offset_argument(frame))
        if values is not None
    ]
    short: dict[Expr, Column] = {}
    length = 1
    for group, (distinct, index) in [*rounded.items(), *others]:
        count = len(distinct[0])
        if count == frame.n_rows:
            order = index
        else:
            order = np.empty(count, dtype=np.intp)
            order[sample_positions(stream, count)] = listed_rows([_as_listed(column) for column in distinct])[0]
        if group and frame.columns[group[0]].values.ndim == 1:
            short.update(zip(group, (column.take(order) for column in distinct)))
        length = max(length, count)
    for expr, column in short.items():
        if len(column) < length:
            extra = sample_positions(stream, len(column), length - len(column), replace=True)
            short[expr] = column.take(np.concatenate([np.arange(len(column)), extra]))
    short |= {expr: column.take(slice(length)) for expr, column in frame.columns.items() if expr not in short}
    return ModelFrame(frame.spec, short, Rows(pd.RangeIndex(length)), length)


def _offset_argument(frame: ModelFrame) -> np.ndarray | None:
    in_formula = [frame.columns[frame.terms.variables[position].expr].values for position in frame.terms.offsets]
    is_given = frame.spec.has_offset_values or len(frame.spec.offsets) > len(in_formula)
    return frame.offset - sum(in_formula) if is_given and frame.offset is not None else None


def _as_listed(column: Column) -> np.ndarray:
    return column.values.astype(np.float64)
