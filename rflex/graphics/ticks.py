"""Numbered ticks that do not run into one another."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from rflex.graphics.room import axes_points

_DIGIT_WIDTH = 0.64  # in font sizes


class RoomyLocator(MaxNLocator):
    """About as many ticks as R has, or as many as fit in a `share` of the panel's width when it is drawn."""

    def __init__(self, panel: Axes, font_size: float, most: int = 7, share: float = 1) -> None:
        super().__init__(most, steps=[1, 2, 5, 10])
        self.panel, self.font_size, self.most, self.share = panel, font_size, most, share

    def set_params(self, **params: object) -> None:
        """`nbins` is the most."""
        super().set_params(**params)
        if isinstance(nbins := params.get("nbins"), int):
            self.most = nbins

    def tick_values(self, vmin: float, vmax: float) -> Sequence[float]:
        room = axes_points(self.panel)[0] * self.share / (_DIGIT_WIDTH * self.font_size)
        for count in range(self.most, 0, -1):
            super().set_params(nbins=count)
            ticks = super().tick_values(vmin, vmax)
            gap = ticks[1] - ticks[0]
            if not vmax - vmin or gap / abs(vmax - vmin) * room >= _digits(np.abs(ticks).max(), gap) + (vmin < 0) + 1:
                break
        return ticks


def _digits(largest: float, gap: float) -> int:
    """Of the longest label. Beyond these limits matplotlib writes a common factor once."""
    if not 1e-4 <= largest < 1e6:
        return 4
    decimals = max(0, -int(np.floor(np.log10(gap) + 1e-9)))
    return len(f"{largest:.{min(decimals, 6)}f}")
