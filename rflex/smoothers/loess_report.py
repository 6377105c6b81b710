"""R's text for a local regression, and the comparison of several."""

from collections.abc import Sequence

import numpy as np

from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.numbers import NOT_A_NUMBER, as_character, number_text
from rflex.formatting.rounding import r_round, signif
from rflex.smoothers.loess_state import LoessState
from rflex.state import present


def fit_text(state: LoessState, digits: int) -> str:
    scale = "Standard Error" if state.surface.settings.family == "gaussian" else "Scale Estimate"
    return "\n".join([
        "Call:",
        *state.call.lines(),
        "",
        f"Number of Observations: {state.surface.n_points} ",
        f"Equivalent Number of Parameters: {number_text(r_round(state.statistics.equivalent_parameters, 2), 7)} ",
        f"Residual {scale}: {number_text(signif(state.statistics.residual_scale, digits), 7)} ",
    ])  # fmt: skip


def summary_text(state: LoessState, digits: int) -> str:
    settings = state.surface.settings
    rounds = f"\t    iterations = {settings.iterations}" * (settings.family == "symmetric")
    cell = f"\t  cell = {number_text(settings.cell, 7)}" * (settings.surface == "interpolate")
    return "\n".join([
        fit_text(state, digits),
        f"Trace of smoother matrix: {number_text(r_round(state.statistics.trace, 2), 7)}  ({settings.trace_hat})",
        "",
        "Control settings:",
        f"  span     :  {number_text(settings.span, 7)} ",
        f"  degree   :  {settings.degree} ",
        f"  family   :  {settings.family}{rounds}",
        f"  surface  :  {settings.surface}{cell}",
        f"  normalize:  {as_character(settings.normalize)}",
        f" parametric:  {' '.join(map(as_character, settings.parametric))}",
        f"drop.square:  {' '.join(map(as_character, settings.drop_square))} ",
    ])  # fmt: skip


def compare_fits(states: Sequence[LoessState]) -> AnovaTable:
    from scipy.special import fdtrc

    first, *others = (present(present(state.per_row).points.y) for state in states)
    if not all(np.array_equal(first, response) for response in others):
        raise ValueError("the fits must have the same response on the same rows")
    fits = [state.statistics for state in states]
    enp, s, one_delta, two_delta = np.transpose(
        [(fit.equivalent_parameters, fit.residual_scale, fit.one_delta, fit.two_delta) for fit in fits]
    )
    largest = fits[int(np.argsort(enp, kind="stable")[-1])]
    rss = one_delta * s**2
    rss_change, one_change, two_change = np.abs(np.diff([rss, one_delta, two_delta], prepend=np.nan))
    with np.errstate(all="ignore"):
        f = rss_change / one_change / largest.residual_scale**2
        p = fdtrc(one_change**2 / two_change, largest.residual_df, f)
    p[1:][np.isnan(p[1:])] = NOT_A_NUMBER
    heading = [f"Model {i + 1}: {' '.join(state.call.lines(500))}" for i, state in enumerate(states)]
    title = f"\nAnalysis of Variance:   denominator df {number_text(r_round(largest.residual_df, 2), 7)}\n"
    columns = {"ENP": r_round(enp, 2), "RSS": rss, "F-value": f, "Pr(>F)": p}
    return AnovaTable.of(columns, [f"[{i + 1},]" for i in range(len(fits))], [*heading, title])
