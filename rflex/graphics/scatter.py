"""R's `plot` of plain numbers, which scripts call on errors, residuals and predictions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.graphics.pages import Panels, one_panel
from rflex.graphics.style import Style
from rflex.hints import Data

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def plot_numbers(x: Any, y: Any = None, *, ax: Panels = None, **cosmetics: object) -> Axes:
    """Draw `y` against `x`. Alone, `x` is two columns, or a list with `x` and `y`, or is drawn against 1, 2, ..."""
    style = Style.of(cosmetics, "plot")
    if y is None and isinstance(x, Mapping) and {"x", "y"} <= x.keys():
        x, y = x["x"], x["y"]
    elif y is None and np.ndim(x) == 2 and np.shape(x)[1] == 2:
        x, y = (column for _, column in pd.DataFrame(x).items())
    elif y is None:
        x, y = pd.Series(np.arange(1, len(_numbers(x)) + 1), name="Index"), x
    across, up = _numbers(x), _numbers(y)
    if len(across) != len(up):
        raise ValueError(f"x has {len(across)} values but y has {len(up)}")
    panel = one_panel(ax)
    style.draw(panel, across, up)
    style.finish(panel, xlab=getattr(x, "name", None), ylab=getattr(y, "name", None))
    return panel


def _numbers(values: Data) -> np.ndarray:
    array = np.asarray(values)
    if array.ndim != 1 or array.dtype.kind not in "fiub" or str(getattr(values, "dtype", "")) == "category":
        raise TypeError(
            f"plot() takes a model or vectors of numbers; draw this {type(values).__name__} with matplotlib or pandas"
        )
    return array
