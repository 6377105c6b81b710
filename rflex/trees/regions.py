"""The rectangles that a tree makes of the plane of two predictors."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from matplotlib.axes import Axes

from rflex.graphics.colors import ArtistOptions
from rflex.graphics.marks import escape
from rflex.graphics.room import panel_points
from rflex.trees.lettering import Label

_MOST_SPOTS = 10_000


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

    def name(
        self,
        ax: Axes,
        texts: Sequence[str] | Mapping[int, str],
        spots: np.ndarray | None = None,
        *,
        size: float,
        least: float,
        **look: object,
    ) -> None:
        """Write each leaf's text in its region, where it covers fewest of the `spots`, which have x and y in rows.

        A text that is too wide is wrapped, turned or made smaller. One below the `least` size is left out.
        """
        scale = panel_points(ax) / np.abs(ax.viewLim.size)
        for leaf in np.unique(self.leaves).tolist():
            left, right, bottom, top = self.rectangle(leaf)
            low, room = np.array([left, bottom]), 0.92 * scale * (right - left, top - bottom)
            forms = [
                (min(size, *(room / extent)), text, angle, extent)
                for angle in (0, 90)
                for text in (texts[leaf], texts[leaf].replace(" ", "\n", 1))
                for label in [Label(text, font=2)]
                for extent in [np.array([label.width, label.height][:: -1 if angle else 1])]
            ]
            fitting, text, angle, extent = max(forms, key=lambda form: form[0])
            if fitting >= least:
                x, y = _emptiest(low, np.array([right, top]), fitting * extent / scale / 2, spots, 3 / scale)
                font: ArtistOptions = {"size": fitting, "rotation": angle, "in_layout": False, **look}
                ax.text(x, y, escape(text), ha="center", va="center", **font)


def _emptiest(
    low: np.ndarray, high: np.ndarray, half: np.ndarray, spots: np.ndarray | None, margin: np.ndarray
) -> np.ndarray:
    """The centre, nearest the middle of a rectangle, of the box of this `half` size that holds fewest spots."""
    middle = (low + high) / 2
    if spots is None:
        return middle
    steps = np.array(sorted(itertools.product(np.linspace(-1, 1, 11), repeat=2), key=lambda step: np.hypot(*step)))
    centres = middle + steps * np.maximum((high - low) / 2 - half - margin, 0)
    inside = spots.T[:_MOST_SPOTS][((spots.T[:_MOST_SPOTS] >= low) & (spots.T[:_MOST_SPOTS] <= high)).all(axis=1)]
    return centres[(np.abs(centres[:, None] - inside) < half + margin).all(axis=2).sum(axis=1).argmin()]
