"""The plot of `evimp`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.graphics import Style, escape, legend, one_panel
from rflex.graphics.pages import Panels
from rflex.graphics.room import make_room, short_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_importance(
    table: pd.DataFrame,
    *,
    col_nsubsets: object = "black",
    col_gcv: object = 2,
    col_rss: object = "gray60",
    lty_nsubsets: object = 1,
    lty_gcv: object = 1,
    lty_rss: object = 1,
    ax: Panels = None,
    **cosmetics: object,
) -> Axes:
    style = Style.of(cosmetics, plot_importance).but(
        col=[col_nsubsets, col_gcv, col_rss], lty=[lty_nsubsets, lty_gcv, lty_rss]
    )
    if not len(table):
        raise ValueError("the model uses no predictor, so there is no importance to plot; try evimp(fit, trim=False)")
    panel = one_panel(ax)
    places, most = np.arange(1, len(table) + 1), max(1, table["nsubsets"].max())
    curves = {"nsubsets": table["nsubsets"], "gcv": table["gcv"] * most / 100, "rss": table["rss"] * most / 100}
    lines = [
        style.lines(panel, places, values, i, marker="." * (len(table) == 1))
        for i, values in enumerate(curves.values())
    ]
    labels = short_names([f"{name}  {column:.0f}" for name, column in table["col"].items()], 40)
    panel.set_xticks(places, list(map(escape, labels)), rotation=90)
    make_room(panel, width=12 * (len(labels) - 25), height=5 * (max(map(len, labels)) - 8))
    panel.secondary_yaxis(
        "right", functions=(lambda v: 100 * np.asarray(v) / most, lambda v: np.asarray(v) * most / 100)
    ).set_ylabel("normalized gcv or rss")
    legend(panel, lines, list(curves), "topright")
    style.finish(
        panel, main="Variable importance", ylab="nsubsets", ylim=[min(0, *(c.min() for c in curves.values())), most]
    )
    return panel
