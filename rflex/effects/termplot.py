"""Each term's part of a model's linear predictor, drawn against its variable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, invisible, match_choice, positions_of, warn
from rflex.columns.column import Column
from rflex.design.alignment import fitted_column, horizontal_axis
from rflex.effects.variables import on_used_rows
from rflex.formatting.labelled_array import column_names
from rflex.formatting.named_list import NamedList
from rflex.hints import Numbers, Table, Vector
from rflex.language.expression import names_in
from rflex.model import Model
from rflex.state import ModelState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics import Style
    from rflex.graphics.pages import Drawn, Panels


class Effect(NamedTuple):
    """One term on the rows of the fit. `distinct` holds a row for each value of `x`, in ascending order."""

    label: str
    x: Column
    values: np.ndarray
    errors: np.ndarray | None
    distinct: np.ndarray


@overload
def termplot(
    model: Model[ModelState], data: Table | None = None, *, plot: Literal[False], **options: Any
) -> NamedList: ...
@overload
def termplot(
    model: Model[ModelState], data: Table | None = None, *, plot: Literal[True] = True, **options: Any
) -> Drawn: ...
@overload
def termplot(
    model: Model[ModelState], data: Table | None = None, *, plot: bool, **options: Any
) -> Drawn | NamedList: ...
@invisible
def termplot(
    model: Model[ModelState],
    data: Table | None = None,
    *,
    partial_resid: bool = False,
    rug: bool = False,
    terms: int | str | Vector | None = None,
    se: bool = False,
    xlabs: str | Vector | None = None,
    ylabs: str | Vector | None = None,
    main: bool | str | Vector | None = None,
    col_term: object = 2,
    lwd_term: float = 1.5,
    col_se: object = "orange",
    lty_se: object = 2,
    lwd_se: float = 1,
    col_res: object = "gray",
    col_smth: object = "darkred",
    lty_smth: object = 2,
    span_smth: float = 2 / 3,
    use_factor_levels: bool = True,
    smooth: bool | str | None = None,
    ylim: str | Numbers = "common",
    plot: bool = True,
    transform_x: bool | Vector = False,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn | NamedList:
    """Plot the main-effect terms of an `lm` or `glm`, or the parametric ones of a `gam` or `backfit`.

    Parameters
    ----------
    model : model
    data : DataFrame, optional
        The data of the fit. A model loaded from a pickle needs it to draw `poly(x, 2)` against x.
    partial_resid, rug, se : bool
        Add the partial residuals, a rug, or lines at two standard errors either side.
    terms : str, int or list, optional
        Labels, or numbers from 1.
    xlabs, ylabs, main : str or list, optional
        One for each panel.
    col_term, lwd_term, col_se, lty_se, lwd_se, col_res, col_smth, lty_smth
        The looks of the term, its errors, the residuals and their smooth.
    smooth : True or "panel.smooth", optional
        Draw a lowess line of span `span_smth` through the partial residuals.
    use_factor_levels : bool
        Label a factor's axis with its levels, not their numbers.
    ylim : "common", "free" or two numbers
    plot : bool
        If false, return a list of frames with the columns `x`, `y` and `se`, and the attribute `constant`.
    transform_x : bool or list
        Draw the term `log(x)` against log(x), not x.
    ax, **cosmetics
        The axes to draw on, and `pch`, `cex` and the like.

    Returns
    -------
    Axes, ndarray or NamedList
        The axes of the panels, or with `plot=False` a frame for each term.

    Examples
    --------
    >>> fit = lm("mpg ~ poly(wt, 2) + factor(cyl)", data("mtcars"))
    >>> axes = termplot(fit, se=True, partial_resid=True)
    >>> termplot(fit, plot=False).cyl.y.round(2).tolist()
    [2.67, -0.14, -2.03]
    """
    from rflex.graphics import Style, drawn, panels

    model = model.on_sample(with_extremes=True) if isinstance(model, Model) else model
    limits = match_choice(ylim, ("common", "free"), "ylim") if isinstance(ylim, str) else None
    style = Style.of(cosmetics | ({} if limits else {"ylim": ylim}), termplot)
    looks = {
        "term": Style.of({"col": col_term, "lwd": lwd_term}, termplot),
        "se": Style.of({"col": col_se, "lty": lty_se, "lwd": lwd_se}, termplot),
        "residuals": Style.of({"col": col_res, "pch": style.pch, "cex": style.cex, "bg": style.bg}, termplot),
        "smooth": Style.of({"col": col_smth, "lty": lty_smth}, termplot),
    }
    if smooth not in (None, False, True, "panel.smooth", "panel_smooth"):
        raise NotImplementedError(f"smooth must be True or 'panel.smooth', for a lowess line; got {smooth!r}")
    span = as_number(span_smth, "span_smth", above=0) if smooth else None
    effects, constant = _effects(model, data, terms, as_flag(se, "se"), transform_x)
    if not as_flag(plot, "plot"):
        return _tables(effects, constant)
    residuals = on_used_rows(model, model.get_residuals("working")) if as_flag(partial_resid, "partial_resid") else None
    axes = panels(len(effects), ax)
    for panel, effect in zip(axes, effects):
        _draw(panel, effect, residuals, looks, span, as_flag(use_factor_levels, "use_factor_levels"), rug)
    ranges = np.array([panel.dataLim.intervaly for panel in axes])
    common = [ranges.min(), ranges.max()] if limits == "common" else None
    for place, (panel, effect) in enumerate(zip(axes, effects)):
        xlab, ylab = _item(xlabs, place, effect.x.name), _item(ylabs, place, f"Partial for {effect.label}")
        title = _item(model.call.r_text() if main is True else main, place)
        style.finish(panel, xlab=xlab, ylab=ylab, main=title, ylim=common)
    return drawn(axes)


def _item(values: Any, place: int, default: object = None) -> object:
    if values is None or values is False:
        return default
    return list(values)[place % len(values)] if pd.api.types.is_list_like(values) else values


def _effects(
    model: Model[ModelState],
    data: Table | None,
    terms: int | str | Vector | None,
    with_errors: bool,
    transform_x: bool | Vector,
) -> tuple[list[Effect], float]:
    if (parts := model.effect_terms(with_errors) if isinstance(model, Model) else None) is None:
        raise TypeError(
            "termplot() needs a model from lm, glm, gam or backfit; plotmo() shows the effects of any model"
        )
    from rflex.smoothers.points import ascending

    table, table_errors = parts
    variables = {
        label: [model.terms.variables[i].expr for i in term]
        for label, term in zip(model.terms.labels, model.terms.terms)
    }
    plain = {variable.expr: variable.expr for variable in model.spec.predictors} | model.effect_smooths()
    labels = [
        label for label in column_names(table) or () if all(expr in plain for expr in variables.get(label, [None]))
    ]
    labels = [labels[position] for position in positions_of(terms, labels, "terms")]
    if interactions := [label for label in labels if len(variables[label]) > 1]:
        warn(f"termplot() leaves out the interactions {', '.join(interactions)}, so main effects can mislead")
    effects = []
    for place, label in enumerate(label for label in labels if len(variables[label]) == 1):
        x = (fitted_column if _item(transform_x, place) else horizontal_axis)(model, plain[variables[label][0]], data)
        if x.values.ndim > 1:
            raise ValueError(f"{label} has no single variable to be drawn against; leave it out with terms=")
        name = next(names_in(variables[label][0]), label) if x.is_factor else x.name
        x = Column(x.values, x.type, name)
        errors = None if table_errors is None else on_used_rows(model, table_errors[label])
        order = ascending(x.values)  # several times as fast as the sort in np.unique
        distinct = order[np.unique(x.values[order], return_index=True)[1]]
        effects.append(Effect(label, x, on_used_rows(model, table[label]), errors, distinct))
    if not effects:
        raise ValueError("the model has no parametric main-effect terms to plot")
    return effects, getattr(table, "attrs", {}).get("constant", 0.0)


def _tables(effects: list[Effect], constant: float) -> NamedList:
    tables = NamedList()
    for effect in effects:
        columns = {"x": effect.x.take(effect.distinct).to_pandas(), "y": effect.values[effect.distinct]}
        if effect.errors is not None:
            columns["se"] = effect.errors[effect.distinct]
        name = effect.x.name
        tables[effect.label if name in tables else name] = pd.DataFrame(columns, range(1, len(effect.distinct) + 1))
    vars(tables)["constant"] = constant
    return tables


def _draw(
    ax: Axes,
    effect: Effect,
    residuals: np.ndarray | None,
    looks: dict[str, Style],
    span: float | None,
    has_levels: bool,
    has_rug: bool,
) -> None:
    from rflex.base.random import borrowed_stream
    from rflex.graphics import category_axis, draw_rug
    from rflex.smoothers.curves import lowess

    rows, x = effect.distinct, effect.x.values
    if is_factor := effect.x.type.kind != "numeric":
        # Each level's rows are spread evenly along its bar.
        codes = effect.x.codes
        x = codes + 1 + 0.7 * (np.arange(len(codes)) * 0.6180339887 % 1 - 0.5)
        along = (codes[rows, None] + np.array([0.6, 1.4, np.nan])).ravel()
        rows = np.repeat(rows, 3)
    else:
        along = x[rows]
    if residuals is not None:
        looks["residuals"].points(ax, x, effect.values + residuals)
        if span and not is_factor:
            line = lowess(x, effect.values + residuals, f=span)
            looks["smooth"].lines(ax, line.x, line.y)
    if effect.errors is not None:
        for side in (-2, 2):
            looks["se"].lines(ax, along, effect.values[rows] + side * effect.errors[rows])
    looks["term"].lines(ax, along, effect.values[rows])
    if as_flag(has_rug, "rug"):
        draw_rug(ax, x)
        if residuals is not None:
            draw_rug(ax, effect.values + residuals, side=2)
        # R jitters its rug, so the plot moves its random stream on by a draw for each row.
        with borrowed_stream() as stream:
            stream.skip(len(x))
    if is_factor:
        category_axis(ax, effect.x.levels if has_levels else range(1, len(effect.x.levels) + 1))
