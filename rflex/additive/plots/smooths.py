"""plot() for gam and bam: one panel for each smooth."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from rflex.additive.predict import covariance_of, mean_row
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_flag, as_number, invisible, warn
from rflex.hints import Numbers, Vector
from rflex.model import Model

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels

_MOST_RUG_ROWS = 10_000


@invisible
def plot_gam(
    x: Model[GamState],
    residuals: bool | Vector = False,
    rug: bool | None = None,
    se: bool | Numbers = True,
    pages: int = 0,
    select: int | None = None,
    scale: float = -1,
    n: int = 100,
    n2: int = 40,
    n3: int = 3,
    theta: float = 30,
    phi: float = 30,
    jit: bool = False,
    *,
    too_far: float = 0.1,
    all_terms: bool = False,
    shade: bool = False,
    shade_col: str | int | Vector | None = None,
    shift: float = 0,
    trans: Callable[[np.ndarray], Vector] | None = None,
    seWithMean: bool | int = False,
    unconditional: bool = False,
    by_resids: bool = False,
    scheme: int | Vector = 0,
    deriv: bool = False,
    hcolors: str | int | Vector | None = None,
    contour_col: str | int | None = None,
    ax: "Panels" = None,
    **cosmetics: object,
) -> "Drawn":
    """Draw each smooth of a gam with its confidence limits. Each panel's `plot_data` holds its numbers.

    Parameters
    ----------
    x : gam
    residuals : bool or array
        Add partial residuals to smooths of one covariate; with `by_resids`, to those with a `by` too.
    rug, jit : bool
        Mark the data, by default up to 10,000 rows; and jitter the marks.
    se : bool or float
        Draw 95% limits (68% for contours), or those at this level.
    pages, select : int
        The number of figures, and the one term to draw, counted from 1.
    scale : float
        0 gives each curve its own vertical axis.
    n, n2, n3 : int
        Points along a curve, points along each side of a surface, and slices along each side for 3 or 4 covariates.
    theta, phi : float
        The angles of a perspective plot.
    too_far : float
        Leave a surface blank further than this from the data, on the unit square.
    all_terms : bool
        Add the parametric main effects.
    scheme : int or list
        For curves, 0 dashes the limits, 1 shades them (as does `shade`) in `shade_col`, and 2 shades 95% and 68%. For
        surfaces, 0 is contours, 1 perspective, 2 a heat map in `hcolors` with `contour_col`, and 3 the same in grey.
        On the sphere, 0 is a globe with its pole tipped by `theta` and `phi`, 1 its contours alone, and 2 to 5 are
        the flat schemes.
    shift, trans
        A number to add, and then a function to apply.
    seWithMean : bool or int
        Include the uncertainty of the overall mean; 2 counts only its parametric part.
    unconditional : bool
        Allow for the uncertainty of the smoothing parameters.
    deriv : bool
        Draw the slopes of curves, each on its own axis, since their units differ.
    ax, **cosmetics
        The axes to draw on, and `xlab`, `ylab`, `main`, `xlim`, `ylim`, `col` and the like.

    Returns
    -------
    Axes or ndarray
        The axes of the panels.

    Examples
    --------
    >>> axes = plot_gam(gam("upo3 ~ s(sbtp) + s(hmdt)", data("ozone")), residuals=True, shade=True)
    >>> axes[0].plot_data.x.shape
    (100,)
    """
    from rflex.additive.plots.globe import globe_panel
    from rflex.additive.plots.painter import Painter
    from rflex.additive.plots.panels import Grid, Lines, Request, Surface, smooth_panel
    from rflex.graphics import Style, color, color_list, drawn, panels

    fit = gam_state(x, "plot_gam").on_sample(with_extremes=True)
    style, levels = Style.of(cosmetics, plot_gam), _levels(se)
    if trans is not None and not callable(trans):
        raise TypeError(f"trans must be a function, such as np.exp; got {trans!r}")
    mean_kind = as_count(seWithMean, "seWithMean", maximum=2)
    request = Request(
        fit,
        None if levels is None else covariance_of(fit, unconditional),
        mean_row(fit, mean_kind) if mean_kind else None,
        n=as_count(n, "n", minimum=2),
        n2=as_count(n2, "n2", minimum=2),
        n3=as_count(n3, "n3", minimum=1),
        too_far=as_number(too_far, "too_far", minimum=0),
        xlim=style.xlim,
        ylim=style.ylim,
        residuals=_residuals(fit, residuals),
        by_residuals=as_flag(by_resids, "by_resids"),
        derivative=as_flag(deriv, "deriv"),
    )
    painter = Painter(
        style,
        levels or [],
        as_number(shift, "shift"),
        trans,
        _has_rug(fit, rug),
        as_flag(jit, "jit"),
        None if shade_col is None else color_list(shade_col, name="shade_col"),
        None if hcolors is None else color_list(hcolors, name="hcolors"),
        None if contour_col is None else color(contour_col, "contour_col"),
        (as_number(theta, "theta"), as_number(phi, "phi")),
    )
    schemes = [as_count(value, "scheme", maximum=5) for value in np.asarray(scheme).ravel().tolist()]
    if len(schemes) not in (1, len(fit.smooths)):
        raise ValueError(f"scheme must have one value, or one for each of the {len(fit.smooths)} smooths")
    # On the sphere the flat schemes come after the two that draw a globe.
    schemes *= len(fit.smooths) // max(len(schemes), 1)
    globes = {i for i, smooth in enumerate(fit.smooths) if smooth.is_on_sphere and schemes[i] < 2}
    schemes = [at - 2 * (s.is_on_sphere and at >= 2) for at, s in zip(schemes, fit.smooths)]
    coding = fit.additive_terms.coding
    effects = [label for label, parts in zip(coding.labels, coding.parts) if len(parts) == 1]
    n_smooths = len(fit.smooths)
    count = n_smooths + len(effects) * as_flag(all_terms, "all_terms")
    wanted = range(count) if select is None else [as_count(select, "select", minimum=1, maximum=count) - 1]
    is_shared = as_number(scale, "scale") != 0 and style.ylim is None and not request.derivative
    found = {
        i: data
        for i, smooth in enumerate(fit.smooths)
        if i in wanted or (is_shared and (smooth.dim == 1 or smooth.basis.repeats_by_level))
        if (data := globe_panel(request, smooth, *painter.angles) if i in globes else smooth_panel(request, smooth))
    }
    shown = [i for i in wanted if i in found or i >= n_smooths]
    if not shown:
        raise ValueError("No terms to plot - nothing for plot.gam() to do; all_terms=True draws parametric terms")
    for i in sorted(set(wanted) - set(shown)):
        warn(f"there is no automatic plot of {fit.smooths[i].label}; vis_gam() or predict() can show it")
    if request.too_far and not fit.has_rows and any(isinstance(found.get(i), Grid) for i in shown):
        warn("the model was saved with rows=False, so a surface is drawn far from the data too; pass too_far=0")
    curves = {i: data for i, data in found.items() if isinstance(data, Lines)}
    chosen = {i: schemes[i] or int(as_flag(shade, "shade") and i in curves) for i in found}
    if is_shared:
        painter = painter.sharing_limits(list(curves.values()))
    solid = [isinstance(found.get(i), Surface) and chosen[i] == 1 for i in shown]
    axes = panels(len(shown), ax, pages=min(as_count(pages, "pages"), len(shown)), three_d=solid)
    for panel, i in zip(axes, shown):
        if i in found:
            painter.draw(found[i], panel, chosen[i])
        else:
            from rflex.effects.termplot import termplot

            termplot(
                x,
                terms=effects[i - n_smooths],
                se=levels is not None,
                rug=painter.rug,
                ax=panel,
                col_term=1,
                col_se=1,
                xlabs=style.xlab,
                ylabs=style.ylab,
                main=style.main,
            )
    return drawn(axes)


def _levels(se: bool | Numbers) -> list[float] | None:
    """The confidence levels from the widest; empty for each plot's default, and None for no limits."""
    levels = [as_number(level, "se") for level in np.asarray(se).ravel().tolist()]
    return [] if max(levels, default=0) >= 1 else sorted(levels, reverse=True) if min(levels, default=0) > 0 else None


def _has_rug(fit: GamState, rug: bool | None) -> bool:
    if rug is None:
        return fit.has_rows and fit.rows.n_kept <= _MOST_RUG_ROWS
    return as_flag(rug, "rug") and fit.frame.n_rows > 0


def _residuals(fit: GamState, residuals: bool | Vector) -> np.ndarray | None:
    given = np.asarray(residuals)
    if given.ndim == 0:
        if not as_flag(residuals, "residuals"):
            return None
        if (values := fit.partial_residuals()) is None:
            warn(f"the {fit.family.family} family has no partial residuals; pass residuals of your own as an array")
        return values
    if given.shape != fit.observed.mu.shape[:1]:
        raise ValueError(f"residuals has {len(given)} values but the fit has {len(fit.observed.mu)} rows")
    return given.astype(np.float64)
