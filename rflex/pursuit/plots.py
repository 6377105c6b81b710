"""The ridge functions of a projection pursuit regression."""

from typing import TYPE_CHECKING, Any

from rflex.formatting.numbers import number_text
from rflex.graphics.pages import drawn, panels
from rflex.graphics.style import Style

if TYPE_CHECKING:
    from rflex.pursuit.model import Ppr


def plot_ridges(fit: "Ppr", ax: Any, style: Style) -> Any:
    knots, values = fit.curves
    if not len(knots):
        raise ValueError("this fit is a constant, and has no ridge functions to plot")
    axes = panels(len(knots), ax)
    for k, panel in enumerate(axes):
        style.draw(panel, knots[k], values[k])
        sizes = ", ".join(number_text(b * fit.ys, 3) for b in fit.ridges.coefficients[k].tolist())
        panel.set_title(rf"term$_{{{k + 1}}}$:  $\hat\beta_{{{k + 1}}}$ = {sizes}")
        panel.set_xlabel(rf"$\alpha_{{{k + 1}}}^T \mathbf{{x}}$")
        style.finish(panel)
    return drawn(axes)
