"""What the plot of each smooth shows, as numbers."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from rflex.additive.inference.points import derivative_rows, smooth_rows
from rflex.additive.predict import term_errors
from rflex.additive.smooths.columns import term_rows
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.structured import Matrix
from rflex.additive.state import GamState
from rflex.additive.tools import geometry
from rflex.columns.column import Column
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round

Limits = Sequence[float] | np.ndarray | None


class Request(NamedTuple):
    """`covariance` is None for no standard errors, and `means` is None unless they include those of the mean."""

    fit: GamState
    covariance: Matrix | None
    means: np.ndarray | None
    n: int
    n2: int
    n3: int
    too_far: float
    xlim: Limits
    ylim: Limits
    residuals: np.ndarray | None
    by_residuals: bool
    derivative: bool


@dataclass(frozen=True, eq=False)
class Panel:
    """The fields of a subclass are the entries of `plot_data`. `raw` is None for a model without its rows."""

    kind: ClassVar[str]
    label: str
    fit: np.ndarray

    def plot_data(self, scheme: int) -> NamedList:
        numbers = {name.replace("_", "."): value for name, value in vars(self).items()}
        return NamedList(kind=self.kind, **numbers, scheme=scheme)


@dataclass(frozen=True, eq=False)
class Effects(Panel):
    kind = "effects"


@dataclass(frozen=True, eq=False)
class RegionMap(Panel):
    kind = "map"
    regions: tuple[str, ...]
    polys: dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Lines(Panel):
    """A panel with the smooth on its vertical axis."""

    se: np.ndarray | None
    x: np.ndarray
    xlab: str
    raw: np.ndarray | None

    def heights(self) -> list[np.ndarray]:
        """What the vertical axis must hold, apart from the confidence limits."""
        return [self.fit]


@dataclass(frozen=True, eq=False)
class Curve(Lines):
    kind = "curve"
    p_resid: np.ndarray | None

    def heights(self) -> list[np.ndarray]:
        return [self.fit] if self.p_resid is None else [self.fit, self.p_resid]


@dataclass(frozen=True, eq=False)
class LevelCurves(Lines):
    """One curve for each combination of levels, in the columns of `fit`."""

    kind = "curves"
    levels: list[str]


@dataclass(frozen=True, eq=False)
class Grid(Panel):
    """`fit[..., i, j]` is at x[i] and y[j]."""

    x: np.ndarray
    y: np.ndarray
    xlab: str
    ylab: str
    raw: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Surface(Grid):
    kind = "surface"
    se: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Slices(Grid):
    """A surface for each entry of `slices`, which names the values of the further covariates."""

    kind = "slices"
    slices: list[str]


def panel_label(fit: GamState, smooth: Smooth) -> str:
    """The smooth's label, with its degrees of freedom."""
    edf = number_text(float(r_round(fit.edf[smooth.columns].sum(), 2)))
    head = smooth.label.partition("(")[0] + "(" + ",".join(smooth.term)
    return f"{head},{edf}{smooth.label[len(head) :]}"


def smooth_panel(request: Request, smooth: Smooth) -> Panel | None:
    """None for a smooth that has no plot."""
    fit = request.fit
    covariates = [fit.covariates[expr] for expr in smooth.covariates]
    factors = [column for column in covariates if column.type.kind != "numeric"]
    label = panel_label(fit, smooth)
    if smooth.is_random:
        return Effects(label, fit.coefficients[smooth.columns].copy())
    if smooth.outlines:
        regions = Column(np.arange(len(factors[0].levels), dtype=np.int32), factors[0].type)
        outlines = {region: vertices.copy() for region, vertices in smooth.outlines.items()}
        return RegionMap(label, _values(fit, smooth, [regions]), factors[0].levels, outlines)
    if smooth.basis.repeats_by_level and len(covariates) == len(factors) + 1:
        return _level_curves(request, smooth, covariates, label)
    if factors or smooth.dim > 4:
        return None
    return _curve(request, smooth, label) if smooth.dim == 1 else _grid(request, smooth, covariates, label)


def _marks(fit: GamState, values: np.ndarray) -> np.ndarray | None:
    """The data for a rug. Without the rows, the values are only their extremes."""
    return values.copy() if fit.has_rows else None


def _axis(values: np.ndarray, count: int, limits: Limits = None) -> np.ndarray:
    low, high = (values.min(), values.max()) if limits is None else limits
    return np.linspace(low, high, count)


def _values(fit: GamState, smooth: Smooth, points: list[Column]) -> np.ndarray:
    return smooth.basis.times(points, smooth.basis_coefficients(fit.coefficients))


def _estimate(
    request: Request, smooth: Smooth, rows: np.ndarray, shape: tuple[int, ...], with_mean: bool = True
) -> tuple[np.ndarray, np.ndarray | None]:
    """The smooth and its standard errors, from its rows of the model matrix."""
    values = (rows @ request.fit.coefficients[smooth.columns]).reshape(shape)
    if request.covariance is None:
        return values, None
    means = request.means if smooth.is_centred and with_mean else None
    if means is not None:
        means = means * np.isin(np.arange(len(means)), request.fit.additive_terms.beside(smooth.columns))
    return values, term_errors(rows, smooth.columns, request.covariance, means).reshape(shape)


def _curve(request: Request, smooth: Smooth, label: str) -> Curve:
    fit = request.fit
    raw = fit.covariates[smooth.covariates[0]].values
    x = _axis(raw, request.n, request.xlim)
    if request.derivative:
        label = f"d {label} / d {smooth.term[0]}"
        rows = derivative_rows(smooth, [Column(x)], 0, 1, float(np.ptp(raw)))
    else:
        rows = smooth_rows(smooth, [Column(x)])
    values, errors = _estimate(request, smooth, rows, x.shape, with_mean=not request.derivative)
    partial = None
    takes_residuals = (smooth.by_variable is None or request.by_residuals) and raw.ndim == 1 and not request.derivative
    if request.residuals is not None and takes_residuals:
        partial = term_rows([smooth], fit.frame.columns)[0].times(slice(None), fit.coefficients) + request.residuals
    return Curve(label, values, errors, x, smooth.term[0], _marks(fit, raw), partial)


def _level_curves(request: Request, smooth: Smooth, covariates: list[Column], label: str) -> LevelCurves:
    (position,) = (i for i, column in enumerate(covariates) if column.type.kind == "numeric")
    raw = covariates[position].values
    x = _axis(raw, request.n, request.xlim)
    axes = [x if i == position else np.arange(len(column.levels)) for i, column in enumerate(covariates)]
    order = [position, *(i for i in range(len(axes)) if i != position)]
    grid = dict(zip(order, np.meshgrid(*(axes[i] for i in order), indexing="ij")))
    points = [Column(grid[i].ravel().astype(column.values.dtype), column.type) for i, column in enumerate(covariates)]
    if request.derivative:
        label = f"d {label} / d {smooth.term[position]}"
        rows = derivative_rows(smooth, points, position, 1, float(np.ptp(raw)))
        values, errors = _estimate(request, smooth, rows, (len(x), -1), with_mean=False)
        errors = None if smooth.has_random_curves else errors
    elif smooth.has_random_curves:
        values, errors = _values(request.fit, smooth, points).reshape(len(x), -1), None
    else:
        values, errors = _estimate(request, smooth, smooth_rows(smooth, points), (len(x), -1))
    levels = [":".join(names) for names in itertools.product(*(covariates[i].levels for i in order[1:]))]
    return LevelCurves(label, values, errors, x, smooth.term[position], _marks(request.fit, raw), levels)


def _grid(request: Request, smooth: Smooth, covariates: list[Column], label: str) -> Surface | Slices:
    """The axes are the first margin of two covariates, or else the first two."""
    dims = smooth.basis.margin_dims
    first = sum(dims[: dims.index(2)]) if 2 in dims else 0
    order = [first, first + 1, *(i for i in range(smooth.dim) if i not in (first, first + 1))]
    raw = [covariates[i].values.ravel() for i in order]
    x, y = _axis(raw[0], request.n2, request.xlim), _axis(raw[1], request.n2, request.ylim)
    others = [_axis(values, request.n3 ** (5 - smooth.dim)) for values in raw[2:]]
    by_position = dict(zip([*order[:1:-1], *order[:2]], np.meshgrid(*others[::-1], x, y, indexing="ij")))
    points = [Column(by_position[i].ravel()) for i in range(smooth.dim)]
    is_far = too_far_from(x, y, raw[0], raw[1], request.too_far if request.fit.has_rows else 0)
    axes = x, y, smooth.term[first], smooth.term[first + 1], _marks(request.fit, np.column_stack(raw[:2]))
    if not others:
        values, errors = _estimate(request, smooth, smooth_rows(smooth, points), is_far.shape)
        return Surface(label, np.where(is_far, np.nan, values), *axes, errors)
    values = _values(request.fit, smooth, points).reshape(-1, *is_far.shape)
    names = [[f"{smooth.term[i]} = {number_text(at, 3)}" for at in axis.tolist()] for i, axis in zip(order[2:], others)]
    slices = [", ".join(pair[::-1]) for pair in itertools.product(*names[::-1])]
    return Slices(label, np.where(is_far, np.nan, values), *axes, slices)


def too_far_from(x: np.ndarray, y: np.ndarray, data_x: np.ndarray, data_y: np.ndarray, limit: float) -> np.ndarray:
    """Which nodes of the grid are further than `limit` from all the data, once the grid is the unit square."""
    if limit <= 0:
        return np.zeros((len(x), len(y)), dtype=bool)
    nodes = np.stack(np.meshgrid(x, y, indexing="ij"), axis=-1).reshape(-1, 2)
    return geometry.is_far(nodes, np.column_stack([data_x, data_y]), limit).reshape(len(x), len(y))
