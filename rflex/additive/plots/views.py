"""vis_gam: the prediction of a gam over two of its variables."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.additive.predict import summed_matrices
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_flag, as_number, invisible, match_choice, suggestion
from rflex.columns.column import Column
from rflex.formatting.named_list import NamedList
from rflex.hints import Options
from rflex.language.expression import symbol
from rflex.model import Model

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

_CONTOUR_COLORS = {"heat": 3, "topo": 2, "cm": 1, "terrain": 2, "gray": 1, "bw": 1}


@invisible
def vis_gam(
    x: Model[GamState],
    view: Sequence[str] | None = None,
    cond: Options | None = None,
    n_grid: int = 30,
    too_far: float = 0,
    col: str | int | Sequence[str | int] | None = None,
    color: str = "heat",
    contour_col: str | int | None = None,
    se: float = -1,
    type: str = "link",
    plot_type: str = "persp",
    zlim: Sequence[float] | None = None,
    nCol: int = 50,
    lp: int = 1,
    *,
    theta: float = 0,
    phi: float = 15,
    ticktype: str = "simple",
    zlab: str | None = None,
    border: str | int | None = "black",
    expand: float = 1,
    shade: float | None = None,
    r: float = 3**0.5,
    box: bool = True,
    nticks: int = 5,
    nlevels: int = 10,
    drawlabels: bool = True,
    ax: Panels = None,
    **cosmetics: object,
) -> Axes:
    """Draw a gam's predictions over two variables, with the others held fixed. The axes' `plot_data` holds the grid.

    Parameters
    ----------
    x : gam
    view : list of two names
        By default the first two variables, parametric ones first.
    cond : dict
        Values for other variables, which otherwise take their median or their commonest level.
    n_grid : int
        Points along each side.
    too_far : float
        Leave blank what is further than this from the data, on the unit square.
    col, color, nCol, contour_col, border
        One colour for all facets; or the scheme "heat", "topo", "cm", "terrain", "gray" or "bw" and its number of
        colours; and the colours of contours and of the facets' edges.
    se : float
        If positive, draw three meshes: the prediction, and this many standard errors below and above it.
    type, plot_type : str
        "link" or "response", and "persp" or "contour".
    zlim, zlab, theta, phi, ticktype, nlevels
        The vertical range and label, the angles of view, "detailed" for numbered axes, and the number of contours.
    expand, shade, r, box, nticks, drawlabels
        Stretch the vertical axis; light the facets, if above 0; the eye's distance; whether to draw the axes, and their
        number of ticks; whether contours are numbered.
    lp : int
        Which linear predictor, or which column of the response, counted from 1.
    ax, **cosmetics
        The axes to draw on, and `main`, `xlab` and the like.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = vis_gam(gam("upo3 ~ te(sbtp, ibht)", data("ozone")), theta=-45)
    """
    from rflex.additive.plots.panels import too_far_from
    from rflex.graphics import Style, category_axis, category_rows, color_list, one_panel, ramp, surfaces

    fit = gam_state(x, "vis_gam").on_sample(with_extremes=True)
    style = Style.of(cosmetics, vis_gam)
    type, se = match_choice(type, ("link", "response"), "type"), as_number(se, "se")
    is_flat = match_choice(plot_type, ("persp", "contour"), "plot_type") == "contour"
    is_numbered = match_choice(ticktype, ("simple", "detailed"), "ticktype") == "detailed"
    scheme, angles = match_choice(color, _CONTOUR_COLORS, "color"), (as_number(theta, "theta"), as_number(phi, "phi"))
    colors = ["white"] if scheme == "bw" else ramp(scheme, as_count(nCol, "nCol", minimum=1))
    facets = None if col is None or color_list(col) == ["none"] else color_list(col)
    if is_flat and se > 0:
        raise ValueError("a contour plot cannot show standard errors; use plot_type='persp' with se")
    if zlim is not None and (np.size(zlim) != 2 or not as_number(zlim[0], "zlim") < as_number(zlim[1], "zlim")):
        raise ValueError(f"zlim must be a lower and a higher limit; got {zlim!r}")
    variables = _variables(fit)
    names = _view(variables, view)
    columns, count = [variables[name] for name in names], as_count(n_grid, "n_grid", minimum=2)
    places = _places(columns[0], count), _places(columns[1], count)
    predicted = x["predict"](_grid(variables, names, places, cond), type, se > 0)
    z = np.asarray(predicted["fit"] if se > 0 else predicted).reshape(count, count, -1)
    chosen = as_count(lp, "lp", minimum=1, maximum=z.shape[2]) - 1
    z = z[..., chosen]
    data = columns[0].values.astype(np.float64), columns[1].values.astype(np.float64)
    z = np.where(too_far_from(*places, *data, as_number(too_far, "too_far", minimum=0)), np.nan, z)
    errors = np.asarray(predicted["se.fit"]).reshape(count, count, -1)[..., chosen] if se > 0 else None

    panel: Any = one_panel(ax, three_d=not is_flat)  # flat or in perspective
    label = "linear predictor" if type == "link" else "response"
    if is_flat:
        surfaces.draw_heat(panel, *places, z, colors, zlim)
        levels = surfaces.contour_levels(z, as_count(nlevels, "nlevels", minimum=1))
        ink = _CONTOUR_COLORS[scheme] if contour_col is None else contour_col
        surfaces.draw_contours(panel, *places, z, levels, ink, as_flag(drawlabels, "drawlabels"))
        if columns[0].type.kind != "numeric":
            category_axis(panel, columns[0].levels, places=list(range(len(columns[0].levels))))
        if columns[1].type.kind != "numeric":
            category_rows(panel, columns[1].levels, np.arange(len(columns[1].levels)))
        style.finish(panel, main=label, xlab=names[0], ylab=names[1])
    else:
        outer = ("gray50", "gray50") if scheme in ("gray", "bw") else (2, 3)
        sheets = [] if errors is None else list(zip((z - se * errors, z + se * errors), outer))
        is_lit = shade is not None and as_number(shade, "shade", minimum=0) > 0
        for sheet, edge in [*sheets[:1], (z, border), *sheets[1:]]:
            surfaces.draw_perspective(panel, *places, sheet, facets or (None if sheets else colors), edge, zlim, is_lit)
        surfaces.set_view(panel, *angles, label if zlab is None else zlab, zlim, as_number(expand, "expand", above=0))
        panel.set_proj_type("persp", focal_length=as_number(r, "r", above=0) / 3**0.5)
        if not as_flag(box, "box"):
            panel.set_axis_off()
        style.finish(panel, xlab=names[0], ylab=names[1])
        factors = [(side, column.levels) for side, column in enumerate(columns) if column.type.kind != "numeric"]
        panel.locator_params(nbins=as_count(nticks, "nticks", minimum=1))
        for side, named in factors:
            surfaces.name_levels(panel, side, np.arange(len(named)), named)
        # Without its ticks, an axis of levels would say nothing.
        if not is_numbered and not factors:
            panel.set(xticks=[], yticks=[], zticks=[])
            for axis in (panel.xaxis, panel.yaxis, panel.zaxis):
                axis.labelpad = -10
    vars(panel)["plot_data"] = NamedList(x=places[0], y=places[1], fit=z, se=errors, xlab=names[0], ylab=names[1])
    return panel


def _variables(fit: GamState) -> dict[str, Column]:
    """The columns of the data that the model uses, on the rows of the fit."""
    from rflex.design.alignment import on_fitted_rows

    spec, columns = fit.spec, fit.frame.columns
    names = spec.data_columns(spec.predictors + spec.offsets[: len(spec.terms.offsets)])
    found = {
        name: columns.get(symbol(name)) or on_fitted_rows(fit.call, spec, fit.rows, symbol(name), name)
        for name in names
    }
    for name in (expr.value for expr in summed_matrices(fit) if expr.kind == "name"):
        found[name] = Column(found[name].values.ravel(), name=name)
    if matrices := [name for name, column in found.items() if column.values.ndim > 1]:
        raise ValueError(f"vis_gam() cannot hold the matrix {matrices[0]!r} at one value")
    return {name: column.as_factor() if column.is_factor else column for name, column in found.items()}


def _view(variables: dict[str, Column], view: Sequence[str] | None) -> list[str]:
    varying = [name for name, column in variables.items() if np.ptp(column.values) > 0]
    names = varying[:2] if view is None else [str(name) for name in np.ravel(view)]
    for name in names:
        if name not in varying:
            reason = "has only one value" if name in variables else "is no variable of the model"
            raise ValueError(f"view names {name!r}, which {reason}{suggestion(name, set(varying))}")
    if len(set(names)) != 2 or len(names) != 2:
        raise ValueError(f"view must name two of the model's variables, which are {', '.join(map(repr, varying))}")
    return names


def _places(column: Column, count: int) -> np.ndarray:
    """A factor's levels get equal stretches of the axis, centred on their codes."""
    if column.type.kind == "numeric":
        return np.linspace(column.values.min(), column.values.max(), count)
    return (np.arange(count) + 0.5) * (len(column.levels) / count) - 0.5


def _grid(
    variables: dict[str, Column], names: list[str], places: tuple[np.ndarray, ...], cond: Options | None
) -> dict[str, object]:
    if cond is not None and not isinstance(cond, Mapping):
        raise TypeError(f"cond must be a dict from variables to values; got {cond!r}")
    cond, grid = cond or {}, {}
    for name, value in cond.items():
        if name not in variables or np.size(value) != 1:
            raise ValueError(
                f"cond must give one value to a variable of the model; got {name!r}{suggestion(name, variables)}"
            )
    axes = dict(zip(names, (axis.ravel() for axis in np.meshgrid(*places, indexing="ij"))))
    size = len(axes[names[0]])
    for name, column in variables.items():
        is_numeric = column.type.kind == "numeric"
        if name in axes:
            values = axes[name] if is_numeric else np.rint(axes[name]).astype(column.values.dtype)
        elif name in cond:
            grid[name] = np.ravel(cond[name]).tolist() * size
            continue
        elif is_numeric:
            values = np.full(size, np.quantile(column.values, 0.5, method="closest_observation"))
        else:
            values = np.full(size, np.bincount(column.codes).argmax(), column.values.dtype)
        grid[name] = values if is_numeric else Column(values, column.type).to_pandas()
    return grid
