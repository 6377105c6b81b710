"""What every plot shares. Nothing here imports matplotlib until it draws.

A plot function takes its own arguments, `ax=` and `**cosmetics`, and returns the axes that it drew on:

    def plot_thing(fit, *, rug=True, ax=None, **cosmetics):
        style = Style.of(cosmetics, plot_thing, col="blue")  # checks the names and values; then this plot's defaults
        axes = panels(len(terms), ax)                        # or one_panel(ax)
        for panel, term in zip(axes, terms):
            band(panel, term.x, term.lower, term.upper)
            style.lines(panel, term.x, term.fit)
            draw_rug(panel, term.data)
            style.finish(panel, xlab=term.name, ylab=term.label)
        return drawn(axes)

`Style.finish` wraps labels that are too long for their panel and keeps rugs clear of the data. An export that draws is
marked `@invisible`.

Never return a Figure, which a notebook would show twice, and never call `show()`. Text that goes to matplotlib other
than through `Style.finish` or `legend` goes through `escape`.
"""

from rflex.graphics.colors import RAMPS, color, color_list, distinct_colors, ramp
from rflex.graphics.marks import (
    band,
    category_axis,
    category_rows,
    draw_rug,
    escape,
    legend,
    level_legend,
    reference_line,
    side_legend,
)
from rflex.graphics.pages import current_panel, drawn, one_panel, panels
from rflex.graphics.style import Style, dashes, marker

__all__ = [
    "RAMPS",
    "Style",
    "band",
    "category_axis",
    "category_rows",
    "color",
    "color_list",
    "current_panel",
    "dashes",
    "distinct_colors",
    "draw_rug",
    "drawn",
    "escape",
    "legend",
    "level_legend",
    "marker",
    "one_panel",
    "panels",
    "ramp",
    "reference_line",
    "side_legend",
]
