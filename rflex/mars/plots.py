"""The plots of an earth model."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.arguments import match_choice, positions_of
from rflex.effects.residual_panels import Observed, draw_residuals
from rflex.graphics import color, dashes, legend
from rflex.graphics.pages import Drawn
from rflex.hints import Numbers
from rflex.mars.predict import normal_half_width, predicted, predicted_sd
from rflex.mars.problem import explained
from rflex.mars.report import call_lines
from rflex.mars.state import EarthState
from rflex.state import present

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CURVE_LOOKS = {
    "col_grsq": 1, "col_rsq": 2, "col_infold_rsq": 0, "col_mean_infold_rsq": 0, "col_mean_oof_rsq": "palevioletred",
    "col_oof_rsq": "mistyrose2", "col_npreds": 1, "col_vline": 1, "col_oof_vline": "palevioletred", "lty_grsq": 1,
    "lty_rsq": 5, "lty_npreds": 2, "lty_vline": "12",
}  # fmt: skip


def plot_earth(
    state: EarthState,
    which: Numbers = (1, 2, 3, 4),
    *,
    type: str = "response",
    nresponse: int | str = 1,
    legend_pos: object = None,
    **options: Any,
) -> Drawn:
    """The panels of `plotres`, with its options. The first is the model selection, whose legend is at `legend_pos`.

    Its curves take R's `col_grsq`, `lty_rsq`, `col_oof_rsq` and the like; 0 hides one. `standardize` and `level` use
    the variance model.
    """
    looks = _CURVE_LOOKS | {"col_npreds": int(not (state.validation and state.validation.curves))}
    looks |= {name: options.pop(name) for name in _CURVE_LOOKS if name in options}
    looks = {name: color(value, name) if name.startswith("col") else dashes(value) for name, value in looks.items()}
    response = positions_of(nresponse, state.response_names, "nresponse")[0]
    observed = Observed(
        y=present(state.per_row).y[response],
        fitted=predicted(state, None, match_choice(type, ("response", "earth", "link"), "type"))[response],
        weights=present(state.per_row).weights,
        index=state.rows.index,
        response_name=state.response_names[response],
        call_lines=call_lines(state.call, ""),
        leverages=lambda: state.leverages,
        deviations=lambda: predicted_sd(state),
        half_widths=lambda level: normal_half_width(level) * predicted_sd(state),
        predictor=lambda name: state.problem.x[positions_of(name, state.coding.names, "versus")[0]],
        first_panel=lambda ax: _model_selection(ax, state, looks, legend_pos),
    )
    return draw_residuals(observed, which, **options)


def _model_selection(ax: Axes, state: EarthState, looks: dict[str, Any], legend_pos: object) -> dict[str, object]:
    from matplotlib.ticker import MaxNLocator

    mars, shown = state.mars, {}
    sizes = np.arange(1, len(mars.subsets) + 1)
    grsq, rsq = (
        np.array([explained(v, values[0]) for v in values.tolist()])
        for values in (mars.gcv_per_subset, mars.rss_per_subset)
    )

    def curve(label: str, name: str, values: np.ndarray, on: Axes = ax, width: float = 1.2) -> None:
        if looks[f"col_{name}"] != "none":
            look = {"color": looks[f"col_{name}"], "linestyle": looks.get(f"lty_{name}", "-"), "linewidth": width}
            shown[label] = on.plot(np.arange(1, len(values) + 1), values, **look)[0]

    def mark(label: str, name: str, size: int) -> None:
        if looks[f"col_{name}"] != "none":
            shown[label] = ax.axvline(size, color=looks[f"col_{name}"], linestyle=looks["lty_vline"], linewidth=1.2)

    visible = [grsq[1:], rsq[1:]]
    for name, table in state.validation.curves.items() if state.validation else ():
        words = "out-of-fold RSq" if name == "oof" else "in-fold RSq"
        for fold in table[:-1]:
            curve(words, f"{name}_rsq", fold, width=0.8)
        curve(f"mean {words}", f"mean_{name}_rsq", table[-1], width=1.8)
        if name == "oof":
            mark("max mean out-of-fold RSq", "oof_vline", int(np.nan_to_num(table[-1], nan=-np.inf).argmax()) + 1)
            visible.append(table[:, 1:].ravel())
    curve("GRSq", "grsq", grsq)
    curve("RSq", "rsq", rsq)
    mark("selected model", "vline", len(mars.selected))
    if looks["col_npreds"] != "none":
        right = ax.twinx()
        curve(
            "nbr preds",
            "npreds",
            np.array([mars.used_predictors(mars.subset(size)).sum() for size in sizes.tolist()]),
            right,
        )
        right.set_ylabel("Number of used predictors")
        right.set_ylim(bottom=0)
        right.yaxis.set_major_locator(MaxNLocator(integer=True))
        right.spines["top"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if legend_pos is None or isinstance(legend_pos, str):
        legend(ax, list(shown.values()), list(shown), legend_pos or "bottomright")
    # The intercept alone, at 0, would squeeze the part of the curves that matters.
    values = np.concatenate(visible)
    values = np.maximum(values[np.isfinite(values)], -1)
    limits = {"ylim": [values.min(), values.max()]} if len(values) else {}
    return {"main": "Model Selection", "xlab": "Number of terms", "ylab": "GRSq   RSq", **limits}
