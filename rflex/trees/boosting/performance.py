"""`gbm_perf`: the best number of trees, and the curves that show it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_flag, match_choice, public, warn
from rflex.model import Model
from rflex.smoothers.loess_fit import loess
from rflex.trees.boosting.state import GbmState, first_minimum, gbm_state

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels
    from rflex.graphics.style import Style


@public
def gbm_perf(
    object: Model[GbmState],
    plot_it: bool = True,
    oobag_curve: bool = False,
    overlay: bool = True,
    method: str | None = None,
    *,
    ax: Panels = None,
    **cosmetics: object,
) -> int:
    """The number of iterations that predicts best, with a plot of the errors.

    Parameters
    ----------
    object : Gbm
    plot_it : bool
        Draw the training error in black, the validation error in red and, under "cv", that of the folds in green.
    oobag_curve, overlay : bool
        Also draw the improvements out of the bag; and add their smoothed running sum to the first plot.
    method : {"test", "cv", "OOB"}, optional
        By default the first of these that the fit allows. "OOB" tends to choose too few.
    ax : optional
        Two axes under `oobag_curve`.
    **cosmetics
        Such as `main` and `ylim`.

    Returns
    -------
    int

    Examples
    --------
    >>> set_seed(1)
    >>> fit = gbm("upo3 ~ .", data("ozone"), distribution="gaussian", n_trees=30, cv_folds=3)
    >>> gbm_perf(fit, plot_it=False)
    30
    """
    from rflex.graphics.style import Style

    state, style = gbm_state(object, "gbm_perf"), Style.of(cosmetics, gbm_perf)
    is_drawn, has_second = as_flag(plot_it, "plot_it"), as_flag(oobag_curve, "oobag_curve")
    overlays = as_flag(overlay, "overlay")
    usual = "test" if state.has_validation_rows else "OOB" if state.cv_error is None else "cv"
    method = match_choice(usual if method is None else method, ("OOB", "test", "cv"), "method")
    smooth = _smoothed_improvement(state) if method == "OOB" or (is_drawn and has_second) else np.empty(0)
    best = _best_out_of_bag(state, smooth) if method == "OOB" else first_minimum(_error_curve(state, method))
    if is_drawn:
        from rflex.graphics import panels

        axes = panels(1 + has_second, ax)
        _draw_errors(axes[0], state, method, best, style)
        if has_second:
            _draw_improvement(axes[1], axes[0] if overlays else None, state, smooth, best)
    return best


def _error_curve(state: GbmState, method: str) -> np.ndarray:
    if method == "test":
        if not state.has_validation_rows:
            raise ValueError("method='test' needs a fit with train_fraction below 1")
        if np.isnan(state.valid_error).all():
            raise ValueError("the validation rows give no error: they have no weight, no event or nothing to rank")
        return state.valid_error
    if state.cv_error is None:
        raise ValueError("method='cv' needs a fit with cv_folds of 2 or more")
    if len(state.cv_error) < state.n_iterations:
        warn(f"the folds cover the first {len(state.cv_error)} iterations, and not those that gbm_more added")
    return state.cv_error


def _smoothed_improvement(state: GbmState) -> np.ndarray:
    if state.settings.bag_fraction == 1:
        raise ValueError("with bag_fraction=1 no row is out of the bag; fit with cv_folds or train_fraction")
    if not np.isfinite(state.improvement).all():
        raise ValueError("some improvements out of the bag are not finite; fit with cv_folds or train_fraction")
    n = state.n_iterations
    if n < 4:
        raise ValueError(f"the improvements out of the bag need 4 trees or more to be smoothed; got {n}")
    curve = {"iteration": np.arange(1.0, n + 1), "improvement": state.improvement}
    return np.asarray(loess("improvement ~ iteration", curve, enp_target=min(max(4, n / 10), 50)).predict())


def _best_out_of_bag(state: GbmState, smooth: np.ndarray) -> int:
    if not state.distribution.has_sound_improvement:
        warn(f"R's improvement out of the bag misleads for {state.distribution.name}; use cv_folds or train_fraction")
    print("OOB tends to choose too few iterations; a fit with cv_folds usually chooses better.", file=sys.stderr)
    return first_minimum(-np.cumsum(smooth))


def _draw_errors(panel: Axes, state: GbmState, method: str, best: int, style: Style) -> None:
    from rflex.graphics import color

    curves = {"black": state.train_error, "red": state.valid_error if state.has_validation_rows else None}
    curves["green"] = state.cv_error if method == "cv" else None
    for col, curve in curves.items():
        if curve is not None:
            own = style if col == "black" else style.but(col=col)
            own.lines(panel, np.arange(1, len(curve) + 1), curve)
    panel.axvline(best, color=color("blue"), linestyle="--", linewidth=2)
    style.finish(panel, xlab="Iteration", ylab=state.distribution.axis_label)


def _draw_improvement(panel: Axes, beneath: Axes | None, state: GbmState, smooth: np.ndarray, best: int) -> None:
    from rflex.graphics import Style, color

    iterations, label = np.arange(1, len(smooth) + 1), state.distribution.axis_label
    if beneath is not None:
        twin = beneath.twinx()
        twin.plot(iterations, np.cumsum(smooth), color=color("blue"), linewidth=1)
        twin.axhline(0, color=color("blue"), linewidth=2)
        twin.set_ylabel(f"OOB improvement in {label}")
    Style().lines(panel, iterations, state.improvement)
    Style(col="red", lwd=2).lines(panel, iterations, smooth)
    panel.axhline(0, color=color("blue"), linewidth=1)
    panel.axvline(best, color=color("blue"), linewidth=1)
    Style().finish(panel, xlab="Iteration", ylab=f"OOB change in {label}")
