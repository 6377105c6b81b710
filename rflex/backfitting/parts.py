"""`preplot` and `plot_Gam`: the main effects of a model, as numbers and as panels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rflex.arguments import invisible, public
from rflex.backfitting.main_effects import horizontal_axes, y_label
from rflex.backfitting.state import BackfitState
from rflex.formatting.named_list import NamedList
from rflex.hints import Picks, Vector
from rflex.linear.prediction import predict_terms
from rflex.linear.state import RegressionState
from rflex.model import Model, state_of

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels


@public
def preplot(object: Model[BackfitState], newdata: None = None, terms: Picks = None) -> NamedList:
    """What `plot` draws for each main effect of a `backfit` model: its `x`, `y`, `se_y`, `xlab` and `ylab`.

    Parameters
    ----------
    object : model from `backfit`
    newdata : None
        Only the rows of the fit have standard errors, so only None is supported.
    terms : str, int or list, optional
        Labels, or numbers from 1.

    Returns
    -------
    NamedList
        An entry for each term, under its label.

    Examples
    --------
    >>> part = preplot(backfit("mpg ~ s(log(wt)) + hp", data("mtcars")))["s(log(wt))"]
    >>> part.xlab, len(part.y)
    ('wt', 32)
    """
    fit = state_of(object, BackfitState, "preplot", "backfit")
    if newdata is not None:
        raise NotImplementedError("preplot() takes no newdata; use predict(fit, newdata, type='terms')")
    axes, result = horizontal_axes(fit, terms), NamedList()
    found = predict_terms(fit, fit.frame, True, list(axes))
    errors = found.errors(fit.dispersion)
    for j, (label, columns) in enumerate(axes.items()):
        x = [
            fit.rows.label(column.to_pandas().copy()) if column.is_factor else column.values.copy()
            for column in columns
        ]
        names = [column.name for column in columns]
        part = {"x": x[0] if len(x) == 1 else x, "y": fit.rows.label(found.values[:, j])}
        part |= {"se.y": fit.rows.label(errors[:, j]), "xlab": names[0] if len(x) == 1 else names}
        result[label] = NamedList(part, ylab=y_label(fit, label))
    return result


@invisible
def plot_Gam(
    x: Model[RegressionState],
    residuals: bool | Vector | None = None,
    *,
    rugplot: bool = True,
    se: bool = False,
    scale: float = 0,
    terms: Picks = None,
    ask: bool = False,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Draw each main effect against its variable, and return the axes. A term in two variables is a surface.

    Parameters
    ----------
    x : model from `backfit`, `lm` or `glm`
    residuals : True or array, optional
        Add the deviance residuals, or these ones, to each term.
    rugplot, se : bool
        Add a rug, and lines at two standard errors.
    scale : float
        The least height of a vertical axis.
    terms : str, int or list, optional
        Labels, or numbers from 1.
    ask : bool
        Only False is supported.
    ax, **cosmetics
        The axes to draw on, and `col`, `main` and the like.

    Returns
    -------
    Axes or ndarray
        The axes of the panels.

    Examples
    --------
    >>> axes = plot_Gam(lm("mpg ~ ns(wt, 3) + factor(cyl)", data("mtcars")), se=True, col="red")
    """
    from rflex.backfitting.plots import draw_effects
    from rflex.graphics import Style

    fit = state_of(x, RegressionState, "plot_Gam", "backfit(), lm() or glm")
    return draw_effects(fit, residuals, rugplot, se, scale, terms, ask, Style.of(cosmetics, plot_Gam), ax)
