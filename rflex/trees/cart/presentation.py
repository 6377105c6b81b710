"""`post`: a tree drawn for print."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from rflex.arguments import as_flag, as_number, invisible
from rflex.language.call import argument_expressions
from rflex.language.deparse import deparse
from rflex.trees.cart.model import Rpart
from rflex.trees.cart.state import as_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels


@invisible
def post(
    tree: Rpart,
    title_: str | None = None,
    filename: str | os.PathLike[str] | None = None,
    digits: int = 5,
    pretty: int = True,
    use_n: bool = True,
    horizontal: bool = True,
    *,
    title: str | None = None,
    width: float | None = None,
    height: float | None = None,
    pointsize: float | None = None,
    ax: Panels = None,
) -> Axes:
    """Draw a tree with ellipses for its splits and rectangles for its leaves, and write it to a file.

    Parameters
    ----------
    tree : tree from `rpart`
    title_, title : str, optional
        One argument under two names. By default it names the response.
    filename : path, optional
        By default the tree's variable name with ".ps". Its extension gives the format, and "" writes no file.
    digits, pretty, use_n
        As for `text`.
    horizontal : bool
        Whether the page is wider than tall.
    width, height, pointsize : float, optional
        The page's size in inches, and that of the largest type.
    ax : axes, optional

    Returns
    -------
    The axes.

    Examples
    --------
    >>> post(rpart("Kyphosis ~ .", data("kyphosis")), filename="").get_title()
    'Endpoint = Kyphosis'
    """
    from rflex.graphics import one_panel
    from rflex.trees.lettering import usual_font_size

    fit = as_tree(tree, "post")
    if filename is None:
        name = deparse(argument_expressions(post, [tree], depth=2)[0])
        filename = f"{name if name.isidentifier() else 'tree'}.ps"
    heading = next(
        text for text in (title_, title, f"Endpoint = {fit.spec.terms.variables[0].name}") if text is not None
    )
    across, down = (10.0, 7.0) if as_flag(horizontal, "horizontal") else (7.0, 10.0)
    across = as_number(across if width is None else width, "width", minimum=1, maximum=100)
    down = as_number(down if height is None else height, "height", minimum=1, maximum=100)
    cex = None if pointsize is None else as_number(pointsize, "pointsize", above=0) / usual_font_size()
    panel = one_panel(ax, size=(across, down))
    tree.plot(uniform=True, branch=0.2, compress=True, margin=0.1, ax=panel, main=heading)
    tree.text(all=True, use_n=use_n, fancy=True, digits=digits, pretty=pretty, cex=cex, ax=panel)
    if filename != "" and (figure := panel.get_figure(root=True)):
        figure.savefig(filename)
    return panel
