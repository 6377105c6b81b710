"""Any model's response against each predictor, and against pairs of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, invisible, match_choice
from rflex.effects.slices import Slicer
from rflex.effects.variables import PanelChoice, model_variables, offered_panels, picked
from rflex.hints import Numbers, Options, RowChoice, Table, Values
from rflex.model import Model
from rflex.state import ModelState

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels


@invisible
def plotmo(
    object: Model[ModelState],
    type: str | None = None,
    nresponse: int | str | None = None,
    pmethod: str = "plotmo",
    *,
    pt_col: object = 0,
    jitter: float = 0.5,
    smooth_col: object = 0,
    level: float = 0,
    level_shade: object = "mistyrose2",
    func: Callable[[pd.DataFrame], Values] | None = None,
    inverse_func: Callable[[np.ndarray], Values] | None = None,
    nrug: int = 0,
    grid_col: object = 0,
    type2: str = "persp",
    degree1: PanelChoice = True,
    all1: bool = False,
    degree2: PanelChoice = True,
    all2: bool = False,
    do_par: bool = True,
    clip: bool = True,
    ylim: Numbers | None = None,
    caption: str | None = None,
    trace: int = 0,
    grid_func: Callable[[np.ndarray], float] | None = None,
    grid_levels: Options | None = None,
    extend: float = 0,
    ngrid1: int = 50,
    ngrid2: int = 20,
    ndiscrete: int = 5,
    npoints: int = 3000,
    center: bool = False,
    xflip: bool = False,
    yflip: bool = False,
    swapxy: bool = False,
    int_only_ok: bool = True,
    data: Table | None = None,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Plot a model's prediction as one variable, or a pair, varies while the others stay at typical values.

    The panels are those of earth's selected terms, rpart's splits or a forest's most important variables, and for
    other models those of the formula. It prints the typical values, and returns the axes.

    Parameters
    ----------
    object : model
    type : str, optional
        The type of `predict`; by default the scale of the response.
    nresponse : int or str, optional
        Which column, from 1, of a model that predicts several.
    pmethod : "plotmo", "partdep" or "apartdep"
        Hold the other variables fixed, average over all rows, or average over `ngrid1` of them.
    degree1, degree2 : bool, numbers from 1, or regular expressions
        Which of the curves and of the surfaces. `all1` and `all2` first add the variables and pairs left out.
    type2 : "persp", "image" or "contour"
    grid_func, grid_levels : function and dict, optional
        What replaces the median, and the values of particular variables.
    level, level_shade : float and colour
        Shade prediction intervals (earth, lm) or confidence intervals (glm, gam) of this coverage.
    pt_col, jitter, npoints, smooth_col, nrug, grid_col
        Add up to `npoints` observations (-1 for all), their lowess line, a rug of so many quantiles (True for every
        row), and grid lines. A colour of 0 leaves them out.
    func, inverse_func : functions, optional
        Also draw `func` of each curve's frame of predictors; transform the response, for instance by `np.exp`.
    ylim, clip, center
        Common limits by default, NaN for each panel's own, or two numbers. `clip` keeps the common limits near the
        range of the response. `center` takes each curve's mean off.
    ngrid1, ngrid2, ndiscrete, extend : numbers
        The points along a curve and along a side of a surface; the most distinct values that are drawn as steps; the
        share by which to go beyond the range of the data.
    xflip, yflip, swapxy, caption, do_par, trace, int_only_ok
        Reverse or swap axes; the figure's title, which `do_par=False` leaves out; -1 prints nothing; whether a model
        without any variable is drawn.
    data : DataFrame, optional
        The data of the fit, for a model loaded from a pickle.
    ax, **cosmetics
        The axes or figure to draw on, and `col`, `lwd`, `main` and the like. The points, the lowess line and the curves
        have their own, such as `pt_cex`, `smooth_lwd` and `degree1_col`. Surfaces take `persp_theta`, `persp_phi`,
        `persp_col`, `persp_border`, `persp_ticktype`, `persp_nticks`, `persp_expand`, `image_col`, `contour_col` and
        `contour_nlevels`.

    Returns
    -------
    Axes or ndarray
        The axes of the panels.

    Examples
    --------
    >>> axes = plotmo(earth("Volume ~ .", data("trees")))
     plotmo grid:    Girth Height
                      12.9     76
    """
    from rflex.effects.slice_panels import Observations, SlicePainter, SurfaceLook
    from rflex.graphics import Style, color, drawn, escape

    if not isinstance(object, Model) or not hasattr(object, "spec"):
        raise TypeError(f"plotmo() needs a model fitted to a formula or to x and y; got a {object.__class__.__name__}")
    pt_col = cosmetics.pop("response_col", cosmetics.pop("col_response", pt_col))  # its other names in R
    is_free = ylim is not None and np.ndim(ylim) == 0 and pd.isna(ylim)
    points, curves = Style.of_part("pt", cosmetics, col=pt_col), Style.of_part("degree1", cosmetics)
    smooth = Style.of_part("smooth", cosmetics, col=color(smooth_col, "smooth_col"))
    surfaces, shade = SurfaceLook.taken_from(cosmetics), color(level_shade, "level_shade")
    style = Style.of(cosmetics | ({} if is_free else {"ylim": ylim}), plotmo)
    points = points.with_defaults(pch=style.pch or 20, cex=style.cex or 0.8)
    curves = curves.with_defaults(col=style.col, lty=style.lty, lwd=style.lwd)
    pmethod = match_choice(pmethod, ("plotmo", "partdep", "apartdep"), "pmethod")
    type2 = match_choice(type2, ("persp", "image", "contour"), "type2")
    counts = as_count(ngrid1, "ngrid1", minimum=2, maximum=100_000), as_count(ngrid2, "ngrid2", minimum=2, maximum=500)
    spacing = as_count(ndiscrete, "ndiscrete"), as_number(extend, "extend", above=-0.5, maximum=10)
    if as_number(level, "level", minimum=0) >= 1 or (level and pmethod != "plotmo"):
        raise ValueError(f'level must be below 1, and needs pmethod="plotmo"; got {level}')
    grid_color = color("lightgray" if grid_col is True else grid_col, "grid_col")
    has_points = pd.api.types.is_list_like(pt_col) or color(pt_col, "pt_col") != "none"
    painter = SlicePainter(
        style=style,
        curves=curves,
        points=points if has_points else None,
        smooth=smooth,
        surfaces=surfaces,
        surface_kind=type2,
        shade=shade,
        grid_color=grid_color,
        jitter=as_number(jitter, "jitter", minimum=0),
        n_rug=as_count(nrug, "nrug", minimum=-1),
        flips=(as_flag(xflip, "xflip"), as_flag(yflip, "yflip")),
        has_common_limits=not is_free,
        clips=as_flag(clip, "clip") and type is None and not as_flag(center, "center"),
    )

    object = object.effect_model()
    columns, response = model_variables(object, data)
    singles, pairs = offered_panels(object, list(columns), as_flag(all1, "all1"), as_flag(all2, "all2"))
    if not singles and not pairs:
        if not columns or not as_flag(int_only_ok, "int_only_ok"):
            raise ValueError("the model uses no variable, so there is nothing to plot")
        singles = list(columns)[:1]
    wanted = picked(degree1, [(name,) for name in singles], "degree1") + picked(degree2, pairs, "degree2")
    if not wanted:
        raise ValueError("degree1 and degree2 leave nothing to plot; all1=True or all2=True offers more")
    slicer = Slicer(object, columns, type, inverse_func)
    slicer.hold(grid_func, grid_levels or {})
    observed = slicer.choose_response(nresponse, response)
    n_shown = as_count(npoints, "npoints", minimum=-1) * has_points
    n_jittered = sum(1 if len(names) == 1 else 2 * (has_points and type2 != "persp") for _, names in wanted)
    n_averaged = counts[0] if pmethod == "apartdep" else len(observed)
    rows, averaged = _random_rows(observed, n_shown, n_averaged, painter.jitter > 0, n_jittered)
    if pmethod != "plotmo":
        slicer.average_over(averaged)
    is_swapped = as_flag(swapxy, "swapxy")
    grids = [
        [slicer.axis(name, counts[len(names) - 1], *spacing) for name in (names[::-1] if is_swapped else names)]
        for _, names in wanted
    ]
    slices = [slicer.slice(*parts, level, func) for parts in zip(wanted, grids, slicer.along(grids))]
    is_quiet = as_number(trace, "trace", minimum=-1, maximum=0) < 0
    if not is_quiet and pmethod != "plotmo":
        for _, names in wanted:
            print(f"calculating {pmethod} for {':'.join(names)} {'01234567890' * (len(names) == 2)}")
    elif not is_quiet and len(columns) > 1 and len(grids[0]) == 1:
        print(_grid_text(slicer))
    if as_flag(center, "center"):
        slices, observed = [part.centred() for part in slices], observed - np.nanmean(observed)
    predictors = {name: column.values for name, column in columns.items()}
    axes = painter.draw(slices, Observations(predictors, observed, slicer.classes, rows), ax)
    if as_number(do_par, "do_par") and (ax is None or caption is not None):
        for figure in {panel.figure for panel in axes}:
            figure.suptitle(escape(_caption(object, slicer) if caption is None else caption), size="medium")
    return drawn(axes)


def _random_rows(
    y: np.ndarray, n_shown: int, n_averaged: int, jitters: bool, n_jittered: int
) -> tuple[np.ndarray, RowChoice]:
    """The rows to draw, and those to average over, which are evenly spread along `y`.

    The draws are R's, which jitters the response and `n_jittered` predictors even if it shows no points.
    """
    from rflex.base.random import borrowed_stream
    from rflex.base.sampling import sample_positions

    n = len(y)
    with borrowed_stream() as stream:
        shown = sample_positions(stream, n, n_shown) if 0 < n_shown < n else np.arange(n if n_shown else 0)
        stream.skip(n * jitters)
        order = np.lexsort((sample_positions(stream, n), y)) if n_averaged < n else None
        stream.skip(n * jitters * n_jittered)
    return shown, slice(None) if order is None else order[np.linspace(0, n - 1, n_averaged).astype(int)]


def _grid_text(slicer: Slicer) -> str:
    from rflex.formatting.layout import matrix_lines
    from rflex.formatting.numbers import number_text

    cells = []
    for name, column in slicer.columns.items():
        value = slicer.background[name][0]
        is_number = column.type.kind == "numeric" or not value >= 0
        cells.append([number_text(value, 7) if is_number else column.levels[int(value)]])
    first, *others = slicer.columns
    return "\n".join(matrix_lines(cells, [""], [f"plotmo grid:    {first}", *others]))


def _caption(model: Model[ModelState], slicer: Slicer) -> str:
    call = " ".join(" ".join(model.call.lines(500)).split()).replace("formula = ", "").replace(" = ", "=")
    terms = model.spec.terms
    response = slicer.response_name or (terms.variables[0].name if terms.has_response else "")
    return f"{response}     {call if len(call) <= 60 else call[:57] + '...'}"
