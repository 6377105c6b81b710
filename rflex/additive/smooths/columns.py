"""The columns of the model matrix on any frame, in dense or banded blocks, whichever is cheaper."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.additive.smooths.basis import Basis
from rflex.additive.smooths.grouped import GroupedMatrix
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.smooth import Smooth, Summed, summed_covariates
from rflex.columns.column import Column
from rflex.design.coded import CodedMatrix, Entries, compact_matrix
from rflex.design.frame import ModelFrame
from rflex.design.layout import coded_width
from rflex.design.matrix import Coding
from rflex.language.expression import Expr
from rflex.linear import least_squares
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

_BLOCK_ROWS = 8192
_PREDICTED_ROWS = 16384
_BLOCK_ENTRIES = 2**17
_SPARSE_SIZE = 400


class TermRows(NamedTuple):
    """One smooth term on some data. `known` holds the basis at all its rows, where that is at hand."""

    smooths: list[Smooth]
    basis: Basis
    covariates: list[Column]
    by: Column | None
    known: np.ndarray | None = None

    def _taken(self, rows: slice) -> list[Column]:
        return [column.take(rows) for column in self.covariates]

    def _dense(self, rows: slice) -> np.ndarray:
        return self.basis.evaluate(self._taken(rows)) if self.known is None else self.known[rows]

    @property
    def n_copies(self) -> int:
        return 1 if self.by is None or self.by.type.kind == "numeric" else len(self.by.levels)

    def fill(self, rows: slice, out: np.ndarray) -> None:
        """Write the term's columns of the model matrix."""
        values = self._dense(rows)
        for smooth in self.smooths:
            if self.by is None:
                out[:, smooth.columns] = smooth.own_columns(values)
            else:
                factors = self.by.values[rows] if smooth.by_code is None else self.by.values[rows] == smooth.by_code
                np.multiply(smooth.own_columns(values), factors[:, None], out=out[:, smooth.columns])

    def bands(self, rows: slice) -> Bands:
        bands = self.basis.bands(self._taken(rows)) if self.basis.is_local else Bands.of_runs(self._dense(rows))
        if self.by is None:
            return bands
        by = self.by.take(rows)
        return bands.scaled(by.values) if by.type.kind == "numeric" else bands.by_level(by.codes, self.n_copies)

    def write_band_map(self, out: np.ndarray) -> None:
        """Write the rows of T that turn `bands` into the term's columns."""
        whole = self.basis.band_map()
        for smooth in self.smooths:
            first = (smooth.by_code or 0) * len(whole)
            out[first : first + len(whole), smooth.columns] = smooth.own_columns(whole)

    def times(self, rows: slice, coefficients: np.ndarray) -> np.ndarray:
        """The term's part of X times the model's coefficients."""
        if self.smooths[0].by_code is None:
            values = self.basis.times(self._taken(rows), self.smooths[0].basis_coefficients(coefficients))
            return values if self.by is None else values * self.by.values[rows]
        by_level = np.zeros((self.basis.size, self.n_copies))
        for smooth in self.smooths:
            by_level[:, smooth.by_code] = smooth.basis_coefficients(coefficients)
        return self.bands(rows) @ self.basis.band_map(by_level).T.ravel()


def term_rows(
    smooths: Sequence[Smooth], columns: Mapping[Expr, Column], known: Mapping[int, np.ndarray | None] | None = None
) -> list[TermRows]:
    terms = []
    for number, group in itertools.groupby(smooths, key=lambda smooth: smooth.term_number):
        siblings = list(group)
        first = siblings[0]
        covariates = [columns[expr] for expr in first.covariates]
        by = None if first.by_variable is None else columns[first.by_variable]
        if covariates[0].values.ndim > 1:
            terms.append(TermRows(siblings, Summed(first.basis), summed_covariates(covariates, by), None))
        else:
            terms.append(TermRows(siblings, first.basis, covariates, by, known.get(number) if known else None))
    return terms


def parametric_spans(coding: Coding) -> list[slice]:
    """The columns of each parametric term."""
    ends = np.searchsorted(coding.assign, np.arange(len(coding.labels) + 1), side="right").tolist()
    return [slice(start, stop) for start, stop in itertools.pairwise(ends)]


def linear_predictor(
    coding: Coding, frame: ModelFrame, terms: list[TermRows], beta: np.ndarray, n_jobs: int | None = None
) -> np.ndarray:
    """X times `beta`, one term at a time, with the coefficients folded into each basis."""
    if coding.parts:
        values = least_squares.linear_predictor(compact_matrix(coding, frame), beta[: len(coding.names)].copy())
    else:
        values = np.full(frame.n_rows, beta[0] if coding.has_intercept else 0.0)

    def fill(rows: slice) -> None:
        total = values[rows]
        for term in terms:
            total += term.times(rows, beta)

    if frame.n_rows <= _PREDICTED_ROWS // 16:
        fill(slice(0, frame.n_rows))
    else:
        widest = max((4 * term.basis.n_bands for term in terms), default=1)
        with single_threaded_blas():
            parallel_map(fill, row_blocks(frame.n_rows, min(_PREDICTED_ROWS, 2**21 // widest + 1)), n_jobs)
    return values


def model_matrix(
    coding: Coding,
    frame: ModelFrame,
    terms: list[TermRows],
    n_columns: int,
    held_bytes: float = 0,
    n_jobs: int | None = None,
) -> ModelMatrix:
    """X on the frame's rows. Its blocks are kept if they take no more than `held_bytes`."""
    eliminated = [term for term in terms if term.smooths[0].is_eliminated]
    if not eliminated:
        return _whole_matrix(coding, frame, terms, n_columns, held_bytes, n_jobs)
    codes, values, cells = _by_level(eliminated)
    is_other = np.ones(n_columns, bool)
    is_other[cells] = False
    places = np.cumsum(is_other).tolist()
    others = [
        term._replace(smooths=[smooth.placed(places[smooth.columns.start]) for smooth in term.smooths])
        for term in terms
        if not term.smooths[0].is_eliminated
    ]
    rest = _whole_matrix(coding, frame, others, places[-1], held_bytes, n_jobs)
    whole = partial(_whole_matrix, coding, frame, terms, n_columns, held_bytes, n_jobs)
    return GroupedMatrix(codes, values, len(cells), rest, np.append(cells, np.flatnonzero(is_other)), whole)


def eliminated_matrix(smooth: Smooth, covariates: list[Column], multiplier: Column | None) -> ModelMatrix:
    """The columns of one eliminated smooth alone."""
    term = TermRows([replace(smooth, first_para=1, by_code=None)], smooth.basis, covariates, multiplier)
    codes, values, cells = _by_level([term])
    return GroupedMatrix(codes, values, len(cells), ModelMatrix.of(values[:, :0]), cells.ravel())


def _by_level(terms: list[TermRows]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's cell of the factors that the terms share, its values in that cell's columns, and those of each."""
    shared = {
        expr: column
        for expr, column in zip(terms[0].smooths[0].covariates, terms[0].covariates)
        if column.type.kind != "numeric" and all(expr in term.smooths[0].covariates for term in terms)
    }
    codes, counts = [column.codes for column in shared.values()], [len(column.levels) for column in shared.values()]
    values, cells = [], []
    for term in terms:
        rows, own = term.basis.within(term.covariates, list(map(term.smooths[0].covariates.index, shared)))
        for smooth in term.smooths:
            by = None if term.by is None else term.by.values
            values.append(
                rows if by is None else rows * (by if smooth.by_code is None else by == smooth.by_code)[:, None]
            )
            cells.append(own + smooth.columns.start)
    joined = np.ascontiguousarray(np.hstack(values))
    joined[np.min(codes, axis=0) < 0] = 0
    return np.ravel_multi_index(codes, counts, mode="clip", order="F").astype(np.int32), joined, np.hstack(cells)


def _whole_matrix(
    coding: Coding, frame: ModelFrame, terms: list[TermRows], n_columns: int, held_bytes: float, n_jobs: int | None
) -> ModelMatrix:
    n_rows, n_parametric = frame.n_rows, len(coding.names)
    widths = [coded_width(parts, frame.spec.types) for parts in coding.parts]
    wide = [i for i, width in enumerate(widths) if width > 2 * WIDTH]
    counts = [math.prod(part.width for part in coding.parts[i]) for i in wide]
    n_values = [n_parametric - sum(counts), *(count // widths[i] for i, count in zip(wide, counts))]
    n_bands = sum(-(-count // WIDTH) for count in n_values) + sum(term.basis.n_bands for term in terms)
    size = n_parametric + sum(term.basis.band_size * term.n_copies for term in terms)
    # Rough nanoseconds for one weighted cross-product.
    dense_time = n_rows * (n_columns**2 / 50 + n_columns)
    if dense_time > n_rows * (n_bands**2 / 2 + 4 * n_bands) + 3 * size**2 + 40_000:
        matrix, row_bytes = _banded(coding, wide, frame, terms, n_columns, n_jobs), 36 * n_bands
    else:

        def dense_block(rows: slice) -> np.ndarray:
            block = np.empty((rows.stop - rows.start, n_columns))
            coding.matrix(frame, rows, block[:, :n_parametric])
            for term in terms:
                term.fill(rows, block)
            return block

        block_rows = max(_BLOCK_ENTRIES // max(n_columns, 16), 1024)
        matrix, row_bytes = ModelMatrix(n_rows, n_columns, dense_block, block_rows, None, n_jobs), 8 * n_columns
    return matrix.held() if n_rows * row_bytes <= held_bytes else matrix


def _banded(
    coding: Coding, wide: list[int], frame: ModelFrame, terms: list[TermRows], n_columns: int, n_jobs: int | None
) -> ModelMatrix:
    """The parametric terms at `wide`, whose factors have many levels, take bands in the columns of their cells."""
    narrow_columns = [column for column, term in enumerate(coding.assign) if term - 1 not in wide]
    # A lone intercept needs no band where some smooth's local functions add up to 1.
    constants = {i: term.basis.band_constant() for i, term in enumerate(terms) if term.by is None}
    hosts = [i for i, constant in constants.items() if constant is not None]
    is_hosted = bool(hosts) and coding.has_intercept and len(narrow_columns) == 1
    narrow_columns = [] if is_hosted else narrow_columns
    narrow = replace(
        coding,
        has_intercept=coding.has_intercept and not is_hosted,
        names=[coding.names[column] for column in narrow_columns],
        parts=[parts for i, parts in enumerate(coding.parts) if i not in wide],
    )
    wide_columns = np.flatnonzero(np.isin(coding.assign, np.add(wide, 1)))
    coded = CodedMatrix.of(coding, frame, wide_columns) if wide else None
    groups = [] if coded is None else coded.layout.groups[1:]

    def banded_block(rows: slice) -> Bands:
        parts = [Bands.of_runs(narrow.matrix(frame, rows))]
        parts += [] if coded is None else map(_cell_bands, coded[rows].entries[1:])
        return Bands.side_by_side(parts + [term.bands(rows) for term in terms])

    sizes = [-(-len(narrow_columns) // WIDTH) * WIDTH, *(g.places.size + -g.n_values % WIDTH for g in groups)]
    sizes += [term.basis.band_size * term.n_copies for term in terms]
    transform = np.zeros((sum(sizes), n_columns))
    first, *strips = np.split(transform, np.cumsum(sizes[:-1], dtype=np.intp))
    first[np.arange(len(narrow_columns)), narrow_columns] = 1
    for group, strip in zip(groups, strips):
        assert coded is not None
        strip[: group.places.size, wide_columns] = coded.layout.contrasts[group.places.T.ravel()].toarray()
    for term, strip in zip(terms, strips[len(groups) :]):
        term.write_band_map(strip)
    if is_hosted:
        strips[len(groups) + hosts[0]][:, 0] = constants[hosts[0]]
    if len(transform) > _SPARSE_SIZE and np.count_nonzero(transform) < transform.size / 30:
        from scipy import sparse

        transform = sparse.csr_array(transform)
    return ModelMatrix(frame.n_rows, n_columns, banded_block, _BLOCK_ROWS, transform, n_jobs)


def _cell_bands(entries: Entries) -> Bands:
    """A cell's values lie side by side. A row without a level is zero."""
    group, cells, values = entries
    runs = np.column_stack(values) * (cells >= 0)[:, None]
    return Bands.of_runs(runs, np.maximum(cells, 0) * group.n_values, group.n_cells * group.n_values)
