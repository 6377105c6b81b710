"""The ridge functions of a projection pursuit regression."""

from rflex.formatting.numbers import number_text
from rflex.graphics.pages import Drawn, Panels, drawn, panels
from rflex.graphics.style import Style
from rflex.pursuit.state import PprState


def plot_ridges(state: PprState, ax: Panels, style: Style) -> Drawn:
    knots, values = state.ridges.curves
    if not len(knots):
        raise ValueError("this fit is a constant, and has no ridge functions to plot")
    axes = panels(len(knots), ax)
    for k, panel in enumerate(axes):
        style.draw(panel, knots[k], values[k])
        sizes = ", ".join(number_text(b, 3) for b in state.coefficients[:, k].tolist())
        panel.set_title(rf"term$_{{{k + 1}}}$:  $\hat\beta_{{{k + 1}}}$ = {sizes}")
        panel.set_xlabel(rf"$\alpha_{{{k + 1}}}^T \mathbf{{x}}$")
        style.finish(panel)
    return drawn(axes)
