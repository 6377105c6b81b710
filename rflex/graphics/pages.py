"""The axes to draw on: the user's own, or new figures that pyplot keeps until they are shown or saved."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from rflex.graphics.room import own

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

Panels: TypeAlias = "Axes | FigureBase | Sequence[Axes] | np.ndarray | None"  # what `ax=` takes
Drawn: TypeAlias = "Axes | np.ndarray"

MAX_PANELS_ON_A_PAGE = 12


def panels(
    n: int,
    ax: Panels = None,
    *,
    pages: int = 0,
    columns: int | None = None,
    size: tuple[float, float] | None = None,
    three_d: bool | Sequence[bool] = False,
) -> list[Axes]:
    """`n` axes: the first `n` of `ax` (axes, an array of them, or a figure to fill), or else a grid on new figures.

    `pages` is the number of figures; 0 uses as few as stay legible. `size` is one panel's, in inches. `three_d` marks
    all panels, or each, as perspective plots; flat axes of the user's are then replaced in their place.
    """
    import matplotlib.pyplot as plt
    from matplotlib.figure import FigureBase

    solid = [three_d] * n if isinstance(three_d, bool) else list(three_d)
    if isinstance(ax, FigureBase):
        return _fill(ax, solid, _shape(n, columns))
    if ax is not None:
        return [_with_depth(panel) if deep else panel for panel, deep in zip(_given(ax, n), solid)]
    per_page = max(1, math.ceil(n / (pages or math.ceil(n / MAX_PANELS_ON_A_PAGE) or 1)))
    shape = _shape(per_page, columns)
    width, height = size or ((6.0, 4.5) if per_page == 1 else (4.2, 3.3) if per_page <= 4 else (3.4, 2.7))
    if any(solid) and size is None:
        # A box in perspective takes about half of its panel.
        width, height = (6.4, 5.4) if per_page == 1 else (1.15 * width, 1.3 * height)
    axes = []
    for start in range(0, n, per_page):
        figure = own(plt.figure(figsize=(width * shape[1], height * shape[0]), layout="constrained"))
        axes += _fill(figure, solid[start : start + per_page], shape)
    return axes


def one_panel(ax: Panels = None, *, size: tuple[float, float] | None = None, three_d: bool = False) -> Axes:
    """The user's axes, or those of a new figure."""
    return panels(1, ax, size=size, three_d=three_d)[0]


def current_panel(ax: Panels = None) -> Axes:
    """The user's axes, or those last drawn on, for `text(fit)` and `add=True`."""
    import matplotlib.pyplot as plt

    if ax is None and not (plt.get_fignums() and plt.gcf().axes):
        raise ValueError("there is no plot to add to; draw one first, or pass ax=")
    return plt.gca() if ax is None else _given(ax, 1)[0]


def reopen_in_notebook(panel: Axes) -> bool:
    """A notebook closes its figures after each cell. If none is open, make this one current again, to be shown anew."""
    import matplotlib.pyplot as plt

    if plt.get_fignums() or "inline" not in plt.get_backend():
        return False
    plt.figure(FigureClass=lambda **_: panel.figure.figure)  # type: ignore[arg-type]
    plt.sca(panel)
    return True


def drawn(axes: Sequence[Axes]) -> Drawn:
    """What a plot function returns, as `plt.subplots` does: one Axes, or an array of several."""
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object)


def _shape(n: int, columns: int | None) -> tuple[int, int]:
    columns = min(n, columns or (n if n <= 3 else math.ceil(math.sqrt(n)))) or 1
    return math.ceil(n / columns), columns


def _fill(figure: FigureBase, solid: Sequence[bool], shape: tuple[int, int]) -> list[Axes]:
    grid = figure.add_gridspec(*shape)
    return [figure.add_subplot(grid[i], projection="3d" if deep else None) for i, deep in enumerate(solid)]


def _given(ax: Panels, n: int) -> list[Axes]:
    from matplotlib.axes import Axes

    axes = list(np.ravel(np.array(ax, dtype=object)))
    if not all(isinstance(panel, Axes) for panel in axes):
        raise TypeError(f"ax must be matplotlib axes, a list or array of them, or a figure; got a {type(ax).__name__}")
    if len(axes) < n:
        raise ValueError(f"this plot has {n} panels, but ax holds {len(axes)}; pass more axes or choose fewer panels")
    return axes[:n]


def _with_depth(panel: Any) -> Axes:
    if panel.name == "3d":
        return panel
    figure, place = panel.figure, panel.get_subplotspec() or panel.get_position()
    add = figure.add_subplot if panel.get_subplotspec() else figure.add_axes
    panel.remove()
    return add(place, projection="3d")
