"""The front doors of the boxed drawing of a tree."""

from __future__ import annotations

from dataclasses import fields
from functools import partial
from typing import TYPE_CHECKING

from rflex.arguments import invisible, refuse_unknown
from rflex.hints import Options
from rflex.trees.cart.state import RpartModel, as_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

_TITLE_OPTIONS = ("main", "sub", "cex_main", "col_main", "font_main")
_NOT_AVAILABLE = (
    "snip snip_fun trace pal_node_fun xsep under_percent split_family split_lty split_shadow_col "
    "right_split_prefix right_split_suffix branch_type branch_tweak min_branch_width branch_fill nn_family nn_lty "
    "FUN nspace minbranch do_par add_labs fam_main yshift yspace shadow_offset split_adj split_yshift "
    "split_space split_yspace split_shadow_offset nn_adj nn_yshift nn_space nn_yspace ygap under_ygap yesno_yshift "
    "xcompact ycompact xcompact_ratio min_inter_height max_auto_cex min_auto_cex ycompress_cex accept_cex "
    "shift_amounts Fallen_yspace boxes_include_gap legend_y family"
)


def _draw(function: str, x: RpartModel, options: Options, ax: Panels) -> Axes:
    from rflex.graphics.style import Style
    from rflex.trees.cart.diagram import draw_diagram
    from rflex.trees.cart.look import Look

    fit, given = as_tree(x, function), dict(options)
    given = {name: value for name, value in given.items() if name not in ("snip", "trace") or value}
    if refused := given.keys() & _NOT_AVAILABLE.split():
        raise NotImplementedError(f"{function}() does not implement {', '.join(sorted(refused))}")
    refuse_unknown(given, [*(field.name for field in fields(Look)), *_TITLE_OPTIONS], f"{function}()")
    titles = Style.of({name: given.pop(name) for name in _TITLE_OPTIONS if name in given}, function)
    look = Look(**given)
    if look.extra == "auto":
        look.extra = fit.method.usual_extra
    # The user's functions are handed the model itself.
    look.node_fun, look.split_fun = (
        None if edit is None else partial(edit, x) for edit in (look.node_fun, look.split_fun)
    )
    return draw_diagram(fit, look, titles, ax)


@invisible
def prp(
    x: RpartModel,
    type: int = 0,
    extra: int | str = 0,
    under: bool = False,
    fallen_leaves: bool = False,
    nn: bool = False,
    *,
    ax: Panels = None,
    **options: object,
) -> Axes:
    """Draw a tree with boxed nodes, in the largest type at which nothing collides.

    Parameters
    ----------
    x : tree from `rpart`
    type : int
        0 boxes the leaves only. 1 and 2 box every node, with the split above or below. 3 labels both branches, and 4
        does so with a box at every node. 5 puts the predictor's name in each inner node.
    extra : int or "auto"
        What a box adds to its value. 1: size, or class weights. For classes, 2 and 3: those right and wrong; 4 and 5:
        probabilities; 6 and 7: that of the second class; 8: that of the fitted class; 9 to 11: as shares of all rows.
        5, 7 and 11 leave out the class. Add 100 for the node's share of the weight.
    under : bool
        Put the additions below the box.
    fallen_leaves : bool
        Put all the leaves on the bottom row.
    nn : bool
        Show node numbers.
    ax : optional
        By default a new figure, as large as the tree needs.
    **options
        `box_col`, `box_palette`, `digits`, `varlen`, `faclen`, `roundint`, `branch`, `yesno`, `cex`, `tweak`, `main`
        and the others that the manual lists.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = prp(rpart("Kyphosis ~ .", data("kyphosis")), extra=1, box_col="pink")
    >>> ax.texts[0].get_text()
    'Start >= 9'
    """
    given = {"type": type, "extra": extra, "under": under, "fallen_leaves": fallen_leaves, "nn": nn}
    return _draw("prp", x, given | options, ax)


@invisible
def rpart_plot(
    x: RpartModel,
    type: int = 2,
    extra: int | str = "auto",
    under: bool = False,
    fallen_leaves: bool = True,
    digits: int = 2,
    varlen: int = 0,
    faclen: int = 0,
    *,
    box_palette: object = "auto",
    ax: Panels = None,
    **options: object,
) -> Axes:
    """Draw a tree as `prp` does, with shaded boxes and full names by default.

    Parameters
    ----------
    x, type, extra, under, fallen_leaves, ax, **options
        As for `prp`.
    digits : int
        Significant digits. If negative, large and small numbers keep their plain form.
    varlen, faclen : int
        The length of names and of levels: 0 for full, more to abbreviate, and less to cut short.
    box_palette : str or list
        "auto", a name such as "Blues", "RdGn" or "-Grays", a list of colours, or 0 for none. With more than two
        classes, a list has a palette or a colour for each.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = rpart_plot(rpart("Species ~ .", data("iris")), main="Irises")
    >>> ax.texts[0].get_text().splitlines()
    ['setosa', '.33  .33  .33', '100%']
    """
    given = {"type": type, "extra": extra, "under": under, "fallen_leaves": fallen_leaves, "digits": digits}
    return _draw("rpart_plot", x, given | dict(options, varlen=varlen, faclen=faclen, box_palette=box_palette), ax)
