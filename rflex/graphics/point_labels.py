"""Names beside points, where they cover least."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rflex.graphics.marks import escape
from rflex.graphics.room import panel_points

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DIRECTIONS = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (1, -1), (-1, 1), (1, 1), (-1, -1)])
_GAPS = (4.0, 13.0, 22.0, 34.0)  # points; a line joins the name to its point at the larger ones
_POINT_RADIUS = 2.5
_MOST_SEARCHED = 100


def label_points(
    ax: Axes, x: np.ndarray, y: np.ndarray, rows: np.ndarray, labels: Sequence[str], size: float, color: str = "black"
) -> None:
    """Name some `rows` of the points that have been drawn."""
    room, (left, right), (bottom, top) = panel_points(ax), ax.get_xlim(), ax.get_ylim()
    spots = np.column_stack([(x - left) / (right - left), (y - bottom) / (top - bottom)]) * room
    taken, reaches = np.empty((0, 2)), np.empty((0, 2))
    for count, (row, label) in enumerate(zip(rows.tolist(), labels)):
        if not np.isfinite(spots[row]).all():
            continue
        half = np.array([0.33 * size * len(label), 0.5 * size])
        shifts = np.concatenate([_DIRECTIONS * (half + gap / np.hypot(*_DIRECTIONS.T)[:, None]) for gap in _GAPS])
        centres = spots[row] + shifts
        costs = 100 * ((centres < half) | (centres > room - half + 3)).any(axis=1)
        if count < _MOST_SEARCHED:
            near = spots[(np.abs(spots - spots[row]) < 2 * half + 30).all(axis=1)]
            costs += (np.abs(centres[:, None] - near) < half + _POINT_RADIUS).all(axis=2).sum(axis=1)
            costs += 50 * (np.abs(centres[:, None] - taken) < half + reaches).all(axis=2).sum(axis=1)
            taken, reaches = np.vstack([taken, centres[costs.argmin()]]), np.vstack([reaches, half])
        best = int(costs.argmin())
        line = {"arrowstyle": "-", "linewidth": 0.4, "color": color, "shrinkA": 0, "shrinkB": 2.5}
        ax.annotate(
            escape(label),
            (x[row], y[row]),
            shifts[best],
            textcoords="offset points",
            ha="center",
            va="center",
            size=size,
            color=color,
            in_layout=False,
            arrowprops=line if best >= len(_DIRECTIONS) else None,
        )
