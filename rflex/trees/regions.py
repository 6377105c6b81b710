"""The rectangles that a tree makes of the plane of two predictors."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes

from rflex.graphics.colors import ArtistOptions
from rflex.trees.lettering import Label, points_per_unit, usual_font_size

MOST_NAMED_REGIONS = 40


class Regions(NamedTuple):
    """A grid of all the cuts. `leaves` has the position of each cell's leaf, with a row for each interval of `y`."""

    x: np.ndarray
    y: np.ndarray
    leaves: np.ndarray

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, leaves_at: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> Self:
        """From the ascending edges, and a function that sends points down the tree."""
        across, up = np.meshgrid((x[:-1] + x[1:]) / 2, (y[:-1] + y[1:]) / 2)
        return cls(x, y, leaves_at(across.ravel(), up.ravel()).reshape(across.shape))

    def outline(self, ax: Axes, **options: object) -> None:
        x, y, leaves = self
        look: ArtistOptions = {"color": "0.15", "linewidth": 1.0, "zorder": 2.5} | options
        rows, columns = np.nonzero(leaves[:, 1:] != leaves[:, :-1])
        ax.vlines(x[columns + 1], y[rows], y[rows + 1], **look)
        rows, columns = np.nonzero(leaves[1:] != leaves[:-1])
        ax.hlines(y[rows + 1], x[columns], x[columns + 1], **look)

    def rectangle(self, leaf: int) -> tuple[float, float, float, float]:
        """Left, right, bottom and top. A leaf's levels need not be neighbours, so this is its first block of cells."""
        rows, columns = (np.flatnonzero((self.leaves == leaf).any(axis=axis)) for axis in (1, 0))
        n_rows, n_columns = (np.count_nonzero(side - side[0] == np.arange(len(side))) for side in (rows, columns))
        return self.x[columns[0]], self.x[columns[0] + n_columns], self.y[rows[0]], self.y[rows[0] + n_rows]

    def name(self, ax: Axes, texts: Sequence[str]) -> None:
        """Write each leaf's text, of one for each node, in its region if it fits."""
        size, shown = 0.9 * usual_font_size(), np.unique(self.leaves).tolist()
        for leaf in shown if len(shown) <= MOST_NAMED_REGIONS else ():
            left, right, bottom, top = self.rectangle(leaf)
            label = Label(texts[leaf], font=2, pad=0.2, shape="round", box={"alpha": 0.75})
            room = points_per_unit(ax) * (right - left, top - bottom)
            if (np.array([label.width, label.height]) * size < room).all():
                label.draw(ax, (left + right) / 2, (bottom + top) / 2).set_fontsize(size)
