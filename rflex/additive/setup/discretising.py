"""What bam builds its bases on: a sample of the rows, or with `discrete` a short frame of rounded values."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.additive.setup.columns import TermRows, term_rows
from rflex.additive.smooths.bands import Bands
from rflex.additive.smooths.basis import Basis, Covariates, Mapped
from rflex.additive.smooths.knots import distinct_values, listed_rows, private_stream, sorted_distinct_rows
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.spec import SmoothSpec
from rflex.additive.smooths.tensor import Product
from rflex.base.sampling import sample_positions
from rflex.columns.column import Column
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.expression import Expr
from rflex.numerics.threads import parallel_map

# R's private seeds, which decide the bases and so every digit of the fit.
_SAMPLE_SEED = 66
_DISCRETE_SEED = 8547

Group = tuple[Expr, ...]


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


class Rounded(NamedTuple):
    """The distinct rounded rows of a group of variables, and which of them each row of the data is."""

    distinct: list[Column]
    positions: np.ndarray


def round_groups(frame: ModelFrame, groups: Sequence[Group], grid: int | None) -> dict[Group, Rounded]:
    def round_group(group: Group) -> Rounded:
        columns = [frame.columns[expr] for expr in group]
        return _round(columns if columns[0].values.ndim == 1 else list(map(Column, columns[0].values.T)), grid)

    return dict(zip(groups, parallel_map(round_group, groups, None if frame.n_rows > 50_000 else 1)))


def _round(columns: list[Column], grid: int | None) -> Rounded:
    dim, n_rows = len(columns), len(columns[0])
    count = (1000, 100, 25)[min(dim, 3) - 1] if grid is None else grid if dim == 1 else round(grid ** (1 / dim)) + 1
    limit = math.prod(_n_codes(column) if column.is_factor else count for column in columns)
    # The first rows nearly always show that there are too many distinct ones, which saves sorting them all.
    is_coarse = n_rows <= limit or all(_n_distinct(columns, rows) <= limit for rows in (2 * limit, n_rows))
    if is_coarse and dim == 1:
        index, values = pd.factorize(columns[0].values, sort=True)
        return Rounded([Column(values, columns[0].type)], index.astype(np.int32))
    if is_coarse:
        first, index = sorted_distinct_rows([column.values for column in columns])
        return Rounded([column.take(first) for column in columns], index.astype(np.int32))
    axes, codes = zip(*(_on_grid(column, count) for column in columns))
    shape = [len(axis) for axis in axes]
    if math.prod(shape) > max(n_rows, 2**16):
        first, index = sorted_distinct_rows(codes)
        places = [code[first] for code in codes]
    else:
        cells = codes[0] if dim == 1 else np.ravel_multi_index(codes, shape)
        is_used = np.zeros(math.prod(shape), dtype=bool)
        is_used[cells] = True
        index = cells if is_used.all() else (np.cumsum(is_used, dtype=np.int32) - 1).take(cells)
        places = list(np.unravel_index(np.flatnonzero(is_used), shape))
    distinct = [Column(axis[place], column.type) for axis, place, column in zip(axes, places, columns)]
    return Rounded(distinct, index.astype(np.int32, copy=False))


def _n_codes(factor: Column) -> int:
    """The levels in use. On new rows, those that the fit has not seen count as one more."""
    return len(factor.used_levels()) + bool(factor.values.min() < 0)


def _n_distinct(columns: list[Column], n_rows: int) -> int:
    keys = [column.values[:n_rows] for column in columns]
    return len(distinct_values(keys[0]) if len(keys) == 1 else sorted_distinct_rows(keys)[0])


def _on_grid(column: Column, count: int) -> tuple[np.ndarray, np.ndarray]:
    if column.type.kind != "numeric":
        return np.arange(len(column.levels), dtype=column.values.dtype), column.codes
    axis = np.linspace(column.values.min(), column.values.max(), count)
    steps = column.values - axis[0]
    steps /= axis[1] - axis[0] or 1.0
    return axis, np.rint(steps, out=steps).astype(np.int32)


def short_frame(frame: ModelFrame, rounded: dict[Group, Rounded], grid: int | None) -> ModelFrame:
    """Each group's distinct rows in R's random order, filled up to one length by drawing from themselves."""
    stream = private_stream(_DISCRETE_SEED)
    # The weights and the offset argument are not rounded for the fit, but they use up draws and can set the length.
    others = [
        ((), _round([Column(values)], grid))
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


@dataclass(eq=False)
class Tabulated(Basis):
    """A basis evaluated once at some distinct rows. Its one covariate holds positions among them."""

    inner: Basis
    distinct: Covariates

    def __post_init__(self) -> None:
        self.size = self.inner.size
        self._rows = self.inner.evaluate(self.distinct)
        self._bands = self.inner.bands(self.distinct) if self.inner.is_local else Bands.of_runs(self._rows)

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return self._rows.take(covariates[0].values, axis=0)

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        return (self._rows @ matrix).take(covariates[0].values, axis=0)

    @property
    def is_local(self) -> bool:
        return True

    @property
    def n_bands(self) -> int:
        return self.inner.n_bands

    @property
    def band_size(self) -> int:
        return self.inner.band_size

    def bands(self, covariates: Covariates) -> Bands:
        return self._bands.take(covariates[0].values)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        return self.inner.band_map(matrix)

    def band_constant(self) -> np.ndarray | None:
        return self.inner.band_constant()


def rounded_terms(
    smooths: Sequence[Smooth], coding: Coding, frame: ModelFrame, rounded: dict[Group, Rounded]
) -> tuple[ModelFrame, list[TermRows]]:
    """The frame with its parametric variables rounded, and the smooth terms on rounded variables."""
    homes = {expr: (group, position) for group in rounded for position, expr in enumerate(group)}

    def column(expr: Expr) -> Column:
        if expr not in homes or frame.columns[expr].type.kind != "numeric":
            return frame.columns[expr]
        group, position = homes[expr]
        distinct, positions = rounded[group]
        if frame.columns[expr].values.ndim > 1:
            return Column(np.column_stack([part.values for part in distinct])[positions], frame.columns[expr].type)
        return distinct[position].take(positions)

    def tabulate(basis: Basis, exprs: Group) -> tuple[Basis, list[Column]]:
        if exprs in rounded and frame.columns[exprs[0]].type.kind == "numeric":
            return Tabulated(basis, rounded[exprs].distinct), [Column(rounded[exprs].positions)]
        if isinstance(basis, Mapped):
            inner, covariates = tabulate(basis.inner, exprs)
            return replace(basis, inner=inner), covariates
        if isinstance(basis, Product):
            ends = np.cumsum(basis.dims).tolist()
            parts = [
                tabulate(margin, exprs[end - dim : end]) for margin, dim, end in zip(basis.margins, basis.dims, ends)
            ]
            product = Product([margin for margin, _ in parts], [len(own) for _, own in parts])
            return product, [covariate for _, own in parts for covariate in own]
        return basis, [column(expr) for expr in exprs]

    terms = []
    for term in term_rows(smooths, frame.columns):
        first = term.smooths[0]
        if term.basis is first.basis:
            basis, covariates = tabulate(first.basis, first.covariates)
            by = None if first.by_variable is None else column(first.by_variable)
            term = TermRows(term.smooths, basis, covariates, by)
        terms.append(term)
    parametric = {part.expr: column(part.expr) for parts in coding.parts for part in parts if part.expr in homes}
    return replace(frame, columns=frame.columns | parametric), terms
