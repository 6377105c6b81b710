"""What the plot of each smooth shows, as numbers."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from rflex.additive.predict import term_errors
from rflex.additive.smooths.columns import term_rows
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.state import GamState
from rflex.arguments import warn
from rflex.columns.column import Column
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round


class Request(NamedTuple):
    """`covariance` is None for no standard errors, and `means` is None unless they include those of the mean."""

    fit: GamState
    covariance: np.ndarray | None
    means: np.ndarray | None
    n: int
    n2: int
    n3: int
    too_far: float
    xlim: Any
    ylim: Any
    residuals: np.ndarray | None
    by_residuals: bool
    derivative: bool


def smooth_data(request: Request, smooth: Smooth) -> NamedList | None:
    """The `kind` of plot, its `label` and its numbers; None for a smooth that has no plot."""
    covariates = [request.fit.covariates[expr] for expr in smooth.covariates]
    factors = [column for column in covariates if column.type.kind != "numeric"]
    edf = number_text(float(r_round(request.fit.edf[smooth.columns].sum(), 2)))
    head = smooth.label.partition("(")[0] + "(" + ",".join(smooth.term)
    label = f"{head},{edf}{smooth.label[len(head) :]}"
    if smooth.is_random:
        return NamedList(kind="effects", label=label, fit=request.fit.coefficients[smooth.columns].copy())
    if smooth.components.get("polys") and smooth.dim == 1:
        regions = Column(np.arange(len(factors[0].levels), dtype=np.int32), factors[0].type)
        values = smooth.basis.times([regions], smooth.basis_coefficients(request.fit.coefficients))
        return NamedList(kind="map", label=label, regions=factors[0].levels, polys=smooth.polys, fit=values)
    if smooth.bs in ("fs", "sz") and factors and len(covariates) == len(factors) + 1:
        return NamedList(label=label, **_curves(request, smooth, covariates))
    if factors or smooth.dim > 4:
        return None
    if smooth.dim == 1:
        return NamedList(
            label=f"d {label} / d {smooth.term[0]}" if request.derivative else label, **_curve(request, smooth)
        )
    return NamedList(label=label, **_surfaces(request, smooth, covariates))


def _marks(request: Request, values: np.ndarray) -> np.ndarray | None:
    """The data for a rug. Without the rows, the values are only their extremes."""
    return values.copy() if request.fit.has_rows else None


def _far_limit(request: Request) -> float:
    if request.too_far and not request.fit.has_rows:
        warn("the model was saved with rows=False, so a surface is drawn far from the data too; pass too_far=0")
    return request.too_far * request.fit.has_rows


def _axis(values: np.ndarray, count: int, limits: Any = None) -> np.ndarray:
    low, high = (values.min(), values.max()) if limits is None else limits
    return np.linspace(low, high, count)


def _estimate(request: Request, smooth: Smooth, rows: np.ndarray, with_mean: bool = True) -> tuple[np.ndarray, Any]:
    rows = smooth.own_columns(rows)
    values = rows @ request.fit.coefficients[smooth.columns]
    if request.covariance is None:
        return values, None
    means = request.means if smooth.is_centred and with_mean else None
    return values, term_errors(rows, smooth.columns, request.covariance, means)


def _curve(request: Request, smooth: Smooth) -> dict[str, Any]:
    fit = request.fit
    raw = fit.covariates[smooth.covariates[0]].values
    x = _axis(raw, request.n, request.xlim)
    if request.derivative:
        step = np.ptp(raw) * 1e-5
        rows = (smooth.basis.evaluate([Column(x + step)]) - smooth.basis.evaluate([Column(x - step)])) / (2 * step)
    else:
        rows = smooth.basis.evaluate([Column(x)])
    values, errors = _estimate(request, smooth, rows, with_mean=not request.derivative)
    partial = None
    is_wanted = request.residuals is not None and (smooth.by_variable is None or request.by_residuals)
    if is_wanted and raw.ndim == 1 and not request.derivative:
        partial = term_rows([smooth], fit.frame.columns)[0].times(slice(None), fit.coefficients) + request.residuals
    return {
        "kind": "curve",
        "xlab": smooth.term[0],
        "x": x,
        "fit": values,
        "se": errors,
        "raw": _marks(request, raw),
        "p.resid": partial,
    }


def _curves(request: Request, smooth: Smooth, covariates: list[Column]) -> dict[str, Any]:
    """One curve for each combination of levels, in the columns of `fit`."""
    (position,) = (i for i, column in enumerate(covariates) if column.type.kind == "numeric")
    raw = covariates[position].values
    x = _axis(raw, request.n, request.xlim)
    axes = [x if i == position else np.arange(len(column.levels)) for i, column in enumerate(covariates)]
    order = [position, *(i for i in range(len(axes)) if i != position)]
    grid = dict(zip(order, np.meshgrid(*(axes[i] for i in order), indexing="ij")))
    points = [Column(grid[i].ravel().astype(column.values.dtype), column.type) for i, column in enumerate(covariates)]
    if smooth.bs == "sz":
        values, errors = _estimate(request, smooth, smooth.basis.evaluate(points))
    else:
        values, errors = smooth.basis.times(points, smooth.basis_coefficients(request.fit.coefficients)), None
    levels = [":".join(names) for names in itertools.product(*(covariates[i].levels for i in order[1:]))]
    errors = None if errors is None else errors.reshape(len(x), -1)
    shown = {"x": x, "fit": values.reshape(len(x), -1), "se": errors, "raw": _marks(request, raw), "levels": levels}
    return {"kind": "curves", "xlab": smooth.term[position], **shown}


def _surfaces(request: Request, smooth: Smooth, covariates: list[Column]) -> dict[str, Any]:
    """`fit[i, j]` is at x[i] and y[j]. Further covariates add a first axis, whose entries `slices` describes."""
    dims = [margin["dim"] for margin in smooth.components.get("margin", ())]
    first = sum(dims[: dims.index(2)]) if 2 in dims else 0
    order = [first, first + 1, *(i for i in range(smooth.dim) if i not in (first, first + 1))]
    raw = [covariates[i].values.ravel() for i in order]
    x, y = _axis(raw[0], request.n2, request.xlim), _axis(raw[1], request.n2, request.ylim)
    others = [_axis(values, request.n3 ** (5 - smooth.dim)) for values in raw[2:]]
    grids = np.meshgrid(*others[::-1], x, y, indexing="ij")
    by_position = dict(zip([*order[:1:-1], *order[:2]], grids))
    points = [Column(by_position[i].ravel()) for i in range(smooth.dim)]
    if others:
        values, errors = smooth.basis.times(points, smooth.basis_coefficients(request.fit.coefficients)), None
    else:
        values, errors = _estimate(request, smooth, smooth.basis.evaluate(points))
    is_far, shape = too_far_from(x, y, raw[0], raw[1], _far_limit(request)), (-1,) * bool(others) + (len(x), len(y))
    shown: dict[str, Any] = {"x": x, "y": y, "fit": np.where(is_far, np.nan, values.reshape(shape))}
    shown |= {
        "raw": _marks(request, np.column_stack(raw[:2])),
        "xlab": smooth.term[order[0]],
        "ylab": smooth.term[order[1]],
    }
    if not others:
        return {"kind": "surface", "se": None if errors is None else errors.reshape(shape), **shown}
    names = [[f"{smooth.term[i]} = {number_text(at, 3)}" for at in axis.tolist()] for i, axis in zip(order[2:], others)]
    return {"kind": "slices", "slices": [", ".join(pair[::-1]) for pair in itertools.product(*names[::-1])], **shown}


def too_far_from(x: np.ndarray, y: np.ndarray, data_x: np.ndarray, data_y: np.ndarray, limit: float) -> np.ndarray:
    """Which nodes of the grid are further than `limit` from all the data, once the grid is the unit square."""
    if limit <= 0:
        return np.zeros((len(x), len(y)), dtype=bool)
    from scipy.spatial import KDTree

    def scaled(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.stack([(first - x.min()) / (np.ptp(x) or 1), (second - y.min()) / (np.ptp(y) or 1)], axis=-1)

    tree = KDTree(scaled(data_x, data_y), balanced_tree=False, compact_nodes=False)
    return tree.query(scaled(*np.meshgrid(x, y, indexing="ij")), distance_upper_bound=limit * 1.001)[0] > limit
