"""The main effects of a `backfit` model, each with what it is plotted against."""

from typing import Any

from rflex.arguments import positions_of, public, require_model, warn
from rflex.backfitting.model import Backfit
from rflex.columns.column import Column
from rflex.design.alignment import horizontal_axis
from rflex.formatting.named_list import NamedList
from rflex.linear.regression import Regression


def horizontal_axes(fit: Backfit, terms: Any) -> dict[str, list[Column]]:
    """The horizontal axes of each main effect among `terms`."""
    smooths = {term.expr: term.variables for term in getattr(fit, "smooth_terms", ())}
    labels, found = fit.coding.labels, {}
    for position in positions_of(terms, labels, "terms"):
        first, *others = fit.coding.parts[position]
        if others:
            warn(f"the interaction {labels[position]} is not plotted")
            continue
        columns = [horizontal_axis(fit, expr, keeps_factors=False) for expr in smooths.get(first.expr, [first.expr])]
        found[labels[position]] = [part for column in columns for part in _vectors(column)]
    return found


def _vectors(column: Column) -> list[Column]:
    if column.values.ndim == 1:
        return [column]
    names = column.type.column_names(column.name)
    return [Column(values, name=name) for values, name in zip(column.values.T, names)]


def is_bare(fit: Backfit, label: str) -> bool:
    return fit.coding.parts[fit.coding.labels.index(label)][0].expr.kind == "name"


def y_label(fit: Backfit, label: str) -> str:
    return f"partial for {label}" if is_bare(fit, label) else label


@public
def preplot(object: Backfit, newdata: Any = None, terms: Any = None) -> NamedList:
    """What `plot` draws for each main effect of a `backfit` model: its `x`, `y`, `se_y`, `xlab` and `ylab`.

    Parameters
    ----------
    object : model from `backfit`
    newdata : None
        Only the rows of the fit have standard errors, so only None is supported.
    terms : str, int or list, optional
        Labels, or numbers from 1.

    Examples
    --------
    >>> part = preplot(backfit("mpg ~ s(log(wt)) + hp", data("mtcars")))["s(log(wt))"]
    >>> part.xlab, len(part.y)
    ('wt', 32)
    """
    require_model(object, Backfit, "preplot", "backfit")
    if newdata is not None:
        raise NotImplementedError("preplot() takes no newdata; use predict(fit, newdata, type='terms')")
    axes, result = horizontal_axes(object, terms), NamedList()
    found = object._predicted(object.frame, True, True, list(axes))
    errors = found.errors(object.dispersion)
    for j, (label, columns) in enumerate(axes.items()):
        x = [
            object.rows.label(column.to_pandas().copy()) if column.is_factor else column.values.copy()
            for column in columns
        ]
        names = [column.name for column in columns]
        part = {"x": x[0] if len(x) == 1 else x, "y": object.rows.label(found.values[:, j])}
        part |= {"se.y": object.rows.label(errors[:, j]), "xlab": names[0] if len(x) == 1 else names}
        result[label] = NamedList(part, ylab=y_label(object, label))
    return result


def plot_Gam(
    x: Any,
    residuals: Any = None,
    *,
    rugplot: bool = True,
    se: bool = False,
    scale: float = 0,
    terms: Any = None,
    ask: bool = False,
    ax: Any = None,
    **cosmetics: Any,
) -> Any:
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

    Examples
    --------
    >>> axes = plot_Gam(lm("mpg ~ ns(wt, 3) + factor(cyl)", data("mtcars")), se=True, col="red")
    """
    from rflex.backfitting.plots import draw_effects
    from rflex.graphics import Style

    require_model(x, Regression, "plot_Gam", "backfit(), lm() or glm")
    return draw_effects(x, residuals, rugplot, se, scale, terms, ask, Style.of(cosmetics, plot_Gam), ax)
