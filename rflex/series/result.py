"""R's class `acf`: its components, its text and its plot."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_number, match_choice
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import vector_text
from rflex.formatting.rounding import r_round
from rflex.model import Components

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

_TITLES = {"correlation": "Autocorrelations", "covariance": "Autocovariances", "partial": "Partial autocorrelations"}
_AXIS_LABELS = {"correlation": "ACF", "covariance": "ACF (cov)", "partial": "Partial ACF"}
TYPES = tuple(_TITLES)


class Acf(Components):
    """`acf` and `lag` are vectors, where R has arrays with two more dimensions of size 1."""

    acf: np.ndarray
    lag: np.ndarray
    type: str
    n_used: int
    series: str

    def r_text(self, digits: int | None = None) -> str:
        digits = digits or 3
        values = self.acf if self.type == "covariance" else r_round(self.acf, digits)
        body = vector_text(values, format_numbers(self.lag, trim=True), digits=digits)
        return f"\n{_TITLES[self.type]} of series \u2018{self.series}\u2019, by lag\n\n{body}"

    def plot(
        self,
        ci: float = 0.95,
        ci_col: str | int = "blue",
        ci_type: str = "white",
        ax: Panels = None,
        **cosmetics: object,
    ) -> Axes:
        """Draw a bar for each lag, and limits of coverage `ci` for white noise; 0 draws none.

        With `ci_type="ma"` the limit at lag k is that of a moving average of order k - 1, by Bartlett's formula.
        """
        from scipy.special import ndtri

        from rflex.graphics import Style, color, one_panel

        style, shade = Style.of(cosmetics, Acf.plot, type="h"), color(ci_col, "ci_col")
        level, kind = as_number(ci, "ci", minimum=0, maximum=1), match_choice(ci_type, ("white", "ma"), "ci_type")
        if kind == "ma" and self.type == "partial":
            raise ValueError("ci_type='ma' applies to autocorrelations, and not to partial ones")
        panel, limit = one_panel(ax), ndtri((1 + level) / 2) / np.sqrt(self.n_used)
        style.draw(panel, self.lag, self.acf)
        panel.axhline(0, color="black", linewidth=0.8)
        for sign in (1, -1) if 0 < level < 1 and self.type != "covariance" else ():
            if kind == "white":
                panel.axhline(sign * limit, color=shade, linestyle="--", linewidth=0.8)
            else:
                spread = np.sqrt(2 * np.cumsum(self.acf[:-1] ** 2) - 1)
                panel.plot(self.lag[1:], sign * limit * spread, color=shade, linestyle="--", linewidth=0.8)
        panel.locator_params(axis="x", integer=True)
        style.finish(panel, xlab="Lag", ylab=_AXIS_LABELS[self.type], main=f"Series  {self.series}")
        return panel
