"""The plots of a fitted gam's residuals: qq_gam and gam_check."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rflex.additive.inference.basis_size import k_check
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_flag, as_number, invisible, match_choice
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.hints import Options
from rflex.linear.state import GlmState
from rflex.model import Model
from rflex.numerics.memory import require_memory
from rflex.numerics.sums import quantiles

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Drawn, Panels
    from rflex.graphics.style import Style

_TYPES = ("deviance", "pearson", "response")
_HEADING = """\
Basis dimension (k) checking results. Low p-value (k-index<1) may
indicate that k is too low, especially if edf is close to k'.
"""


class _Means(NamedTuple):
    """What `qq_gam` needs of a gam or a glm."""

    family: Family
    scale: float
    mu: np.ndarray
    eta: np.ndarray
    prior: np.ndarray
    counted: np.ndarray | slice
    residuals: Callable[[str], np.ndarray]

    @classmethod
    def of(cls, model: object) -> _Means:
        if isinstance(glm := getattr(model, "state", None), GlmState):
            weights = glm.prior_weights
            return cls(glm.family, glm.dispersion, glm.mu, glm.eta, weights, weights > 0, glm.residuals)
        fit = gam_state(model, "qq_gam").on_sample()
        rows = fit.observed
        return cls(fit.family, fit.scale, rows.mu, rows.eta, rows.prior, rows.counted, fit.residuals)


@invisible
def qq_gam(
    object: Model[GamState] | Model[GlmState],
    rep: int = 0,
    level: float = 0.9,
    s_rep: int = 10,
    type: str = "deviance",
    pch: str | int = ".",
    rl_col: str | int = 2,
    rep_col: str | int = "gray80",
    ax: Panels = None,
    **cosmetics: object,
) -> Axes:
    """Plot the sorted residuals against what the fitted distribution would give. It draws from R's random stream.

    The axes' `plot_data` holds the theoretical quantiles `x` and the residuals `y`.

    Parameters
    ----------
    object : gam or glm
    rep : int
        The number of responses to simulate. 0 uses the family's quantiles, where it has them.
    level : float
        Of the band round simulated quantiles. 0 draws none, and 1 draws each replicate.
    s_rep : int
        How many assignments of quantiles to rows are averaged.
    type : str
        "deviance", "pearson" or "response" residuals.
    pch, rl_col, rep_col, ax, **cosmetics
        The symbol, the colours of the reference line and of the band, the axes, and `main` and the like.

    Returns
    -------
    Axes

    References
    ----------
    Augustin, Sauleau and Wood (2012), On quantile quantile plots for generalized linear models, Computational
    Statistics and Data Analysis 56.

    Examples
    --------
    >>> ax = qq_gam(gam("upo3 ~ s(sbtp)", data("ozone"), family=poisson), rep=20)
    """
    from rflex.graphics import Style, band, one_panel

    fit = _Means.of(object)
    style, type = Style.of(cosmetics | {"pch": pch}, qq_gam), match_choice(type, _TYPES, "type")
    rep, level, rl_col, rep_col = _band_options(rep, level, rl_col, rep_col)
    with borrowed_stream():
        expected, replicates = _reference(fit, type, rep, as_count(s_rep, "s_rep", minimum=1))
        observed, panel = np.sort(fit.residuals(type)[fit.counted], axis=None), one_panel(ax)
    if expected is None:
        _normal_plot(panel, style, observed, f"{type} residuals")
        return panel
    if replicates is not None and level >= 1:
        panel.plot(expected, replicates.T, color=rep_col, linewidth=0.5, zorder=0.5)
    elif replicates is not None and level > 0:
        lower, upper = np.quantile(replicates, [0.5 - level / 2, 0.5 + level / 2], axis=0)
        band(panel, expected, lower, upper, rep_col)
    style.points(panel, expected, observed)
    panel.axline((0, 0), slope=1, color=rl_col, linewidth=1)
    style.finish(panel, xlab="theoretical quantiles", ylab=f"{type} residuals")
    vars(panel)["plot_data"] = NamedList(x=expected, y=observed)
    return panel


def _band_options(rep: int, level: float, rl_col: str | int, rep_col: str | int) -> tuple[int, float, str, str]:
    from rflex.graphics import color

    return as_count(rep, "rep"), as_number(level, "level"), color(rl_col, "rl_col"), color(rep_col, "rep_col")


def _reference(fit: _Means, type: str, rep: int, s_rep: int) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The expected sorted residuals, and the sorted replicates if they were simulated."""
    mu, eta, weights = (values[fit.counted] for values in (fit.mu, fit.eta, fit.prior))

    def sorted_residuals(y: np.ndarray) -> np.ndarray:
        return np.sort(fit.family.residuals(type, y.astype(np.float64), mu, eta, weights))

    n_rows = len(mu)
    probabilities = (np.arange(n_rows) + 0.5) / n_rows
    at_order = None if rep else fit.family.quantile_function(probabilities, mu, weights, fit.scale)
    draw = fit.family.sampler(mu, weights, fit.scale)
    with borrowed_stream() as stream:
        if at_order is not None:
            order, total = np.arange(n_rows), np.zeros(n_rows)
            for _ in range(s_rep):
                order = order[sample_positions(stream, n_rows)]
                total += sorted_residuals(at_order(order))
            return total / s_rep, None
        if draw is None:
            return None, None
        require_memory(24 * n_rows * (rep or 50), f"rep={rep or 50}")
        replicates = np.array([sorted_residuals(draw()) for _ in range(rep or 50)])
    return quantiles(replicates.ravel(), probabilities), replicates if rep else None


def _normal_plot(panel: Axes, style: Style, observed: np.ndarray, ylab: str) -> None:
    from rflex.additive.plots.painter import normal_quantile_plot

    normal_quantile_plot(panel, style, observed, with_line=False)
    style.finish(panel, xlab="Theoretical Quantiles", ylab=ylab, main="Normal Q-Q Plot")


@invisible
def gam_check(
    b: Model[GamState],
    old_style: bool = False,
    type: str = "deviance",
    k_sample: int = 5000,
    k_rep: int = 200,
    rep: int = 0,
    level: float = 0.9,
    rl_col: str | int = 2,
    rep_col: str | int = "gray80",
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Draw four plots of the residuals, and print how the fit converged and the table of `k_check`.

    Parameters
    ----------
    b : gam
    old_style : bool
        A normal quantile plot in place of that of `qq_gam`.
    type : str
        "deviance", "pearson" or "response" residuals.
    k_sample, k_rep : int
        `subsample` and `n_rep` of `k_check`.
    rep, level, rl_col, rep_col
        As for `qq_gam`.
    ax, **cosmetics
        Four axes to draw on, and `pch`, `cex` and the like.

    Returns
    -------
    ndarray
        The four axes.

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> set_seed(1)
    >>> axes = gam_check(gam("dist ~ s(speed, k=4, fx=TRUE)", data("cars")))  # doctest: +ELLIPSIS
    <BLANKLINE>
    Method: GCV   Optimizer: magic
    ...
    """
    from rflex.additive.report import convergence_text
    from rflex.formatting.coefficient_table import coefficient_table_text
    from rflex.graphics import Style, color, drawn, panels

    fit = gam_state(b, "gam_check").on_sample()
    style, type = Style.of(cosmetics, gam_check), match_choice(type, _TYPES, "type")
    k_sample, k_rep = as_count(k_sample, "k_sample", minimum=2), as_count(k_rep, "k_rep", minimum=1)
    _band_options(rep, level, rl_col, rep_col)
    is_old, residuals, axes = as_flag(old_style, "old_style"), fit.residuals(type)[fit.observed.counted], panels(4, ax)
    with borrowed_stream():
        if is_old or fit.conventions.is_part_of_gamm:
            _normal_plot(axes[0], style, np.sort(residuals, axis=None), "Sample Quantiles")
        else:
            options: Options = {"type": type, "rl_col": rl_col, "rep_col": rep_col, "ax": axes[0], **cosmetics}
            qq_gam(b, rep, level, **options)
        table = k_check(b, k_sample, k_rep)
    eta, fitted, response = (values[fit.observed.counted] for values in fit.checked_values())
    style.points(axes[1], eta.ravel(), residuals.ravel())
    style.finish(axes[1], main="Resids vs. linear pred.", xlab="linear predictor", ylab="residuals")
    axes[2].hist(residuals.ravel(), bins="sturges", color=color("lightgray"), edgecolor="black", linewidth=0.6)
    style.finish(axes[2], main="Histogram of residuals", xlab="Residuals", ylab="Frequency")
    style.points(axes[3], fitted.ravel(), response.ravel())
    style.finish(axes[3], main="Response vs. Fitted Values", xlab="Fitted Values", ylab="Response")
    text = convergence_text(fit) + "\n"
    if table is not None:
        text += _HEADING + "\n" + coefficient_table_text(table.to_numpy(), table.index, list(table.columns), 3) + "\n"
    print(text, end="")
    return drawn(axes)
