"""The front doors of the boxed drawing of a tree, and its options."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

from rflex.cart.model import Rpart, as_tree
from rflex.language.arguments import as_count, as_flag, as_number, refuse_unknown

_TITLE_OPTIONS = ("main", "sub", "cex_main", "col_main", "font_main")
_NOT_AVAILABLE = (
    "snip snip_fun trace pal_node_fun xsep under_percent split_family split_lty split_lwd split_round split_shadow_col "
    "right_split_prefix right_split_suffix branch_type branch_tweak min_branch_width branch_fill nn_family nn_lty "
    "nn_lwd nn_round FUN nspace minbranch do_par add_labs fam_main yshift yspace shadow_offset split_adj split_yshift "
    "split_space split_yspace split_shadow_offset nn_adj nn_yshift nn_space nn_yspace ygap under_ygap yesno_yshift "
    "xcompact ycompact xcompact_ratio min_inter_height max_auto_cex min_auto_cex ycompress_cex accept_cex "
    "shift_amounts Fallen_yspace boxes_include_gap legend_y family"
)


@dataclass
class Look:
    """The options of `prp`, with its defaults. Those typed `Any` may hold a value for each node."""

    type: int = 0
    extra: int | str = 0
    under: bool = False
    fallen_leaves: bool = False
    nn: bool = False
    ni: bool = False
    yesno: int = 1
    branch: float | None = None
    uniform: bool = True
    left: bool = True
    xflip: bool = False
    yflip: bool = False
    digits: int = 2
    varlen: int = -8
    faclen: int = 3
    roundint: bool = True
    cex: float | None = None
    tweak: float = 1
    clip_facs: bool = False
    clip_right_labs: bool = True
    clip_left_labs: bool | None = None
    compress: bool = True
    ycompress: bool = True
    Margin: float = 0
    space: float = 1
    gap: float | None = None
    box_col: Any = 0
    box_palette: Any = 0
    pal_thresh: float | None = None
    col: Any = 1
    font: int = 1
    lwd: float = 1
    border_col: Any = None
    round: float | None = None
    leaf_round: float | None = None
    shadow_col: Any = 0
    prefix: str = ""
    suffix: str = ""
    under_font: int = 1
    under_col: Any = 1
    under_cex: float = 0.8
    split_cex: float = 1
    split_font: int = 2
    split_col: Any = 1
    split_box_col: Any = 0
    split_border_col: Any = 0
    split_prefix: str = ""
    split_suffix: str = ""
    facsep: str = ","
    eq: str = " = "
    lt: str = " < "
    ge: str = " >= "
    branch_col: Any = 1
    branch_lty: Any = 1
    branch_lwd: Any = 1
    nn_cex: float = 0.7
    nn_font: int = 3
    nn_col: Any = 1
    nn_box_col: Any = 0
    nn_border_col: Any = 1
    yes_text: str = "yes"
    no_text: str = "no"
    node_fun: Callable[..., Any] | None = None
    split_fun: Callable[..., Any] | None = None
    legend_x: float | None = None
    legend_cex: float = 1

    def __post_init__(self) -> None:
        limits = {"type": (0, 5), "yesno": (0, 2), "digits": (-22, 22)}
        for field in fields(self):
            name, value = field.name, getattr(self, field.name)
            if value is None and field.default is None:
                continue
            if field.type in (bool, bool | None):
                setattr(self, name, as_flag(value, name))
            elif field.type is int:
                least, most = (1, 4) if name.endswith("font") else limits.get(name, (None, None))
                setattr(self, name, as_count(value, name, minimum=least, maximum=most))
            elif name.endswith(("cex", "tweak")):
                as_number(value, name, above=0)
            elif field.type in (float, float | None) and name != "legend_x":
                as_number(
                    value, name, minimum=None if name == "pal_thresh" else 0, maximum=1 if name == "branch" else None
                )
        self.digits = self.digits or 7


def _draw(function: str, x: Any, given: dict[str, Any]) -> Any:
    from rflex.cart.diagram import draw_diagram
    from rflex.graphics.style import Style

    fit, ax = as_tree(x, function), given.pop("ax")
    if refused := given.keys() & _NOT_AVAILABLE.split():
        raise NotImplementedError(f"{function}() does not implement {', '.join(sorted(refused))}")
    refuse_unknown(given, [*(field.name for field in fields(Look)), *_TITLE_OPTIONS], f"{function}()")
    titles = Style.of({name: given.pop(name) for name in _TITLE_OPTIONS if name in given}, function)
    look = Look(**given)
    if look.extra == "auto":
        by_method = {"anova": 100, "poisson": 101, "exp": 101}
        look.extra = by_method.get(fit.method) or (106 if fit.probabilities.shape[1] == 2 else 104)
    return draw_diagram(fit, look, titles, ax)


def prp(
    x: Rpart,
    type: int = 0,
    extra: int | str = 0,
    under: bool = False,
    fallen_leaves: bool = False,
    nn: bool = False,
    *,
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a tree with boxed nodes, in the largest type at which nothing collides. Returns the axes.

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

    Examples
    --------
    >>> ax = prp(rpart("Kyphosis ~ .", data("kyphosis")), extra=1, box_col="pink")
    >>> ax.texts[0].get_text()
    'Start >= 9'
    """
    given = {"type": type, "extra": extra, "under": under, "fallen_leaves": fallen_leaves, "nn": nn, "ax": ax}
    return _draw("prp", x, given | options)


def rpart_plot(
    x: Rpart,
    type: int = 2,
    extra: int | str = "auto",
    under: bool = False,
    fallen_leaves: bool = True,
    digits: int = 2,
    varlen: int = 0,
    faclen: int = 0,
    *,
    box_palette: Any = "auto",
    ax: Any = None,
    **options: Any,
) -> Any:
    """Draw a tree as `prp` does, with shaded boxes and full names by default. Returns the axes.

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

    Examples
    --------
    >>> ax = rpart_plot(rpart("Species ~ .", data("iris")), main="Irises")
    >>> ax.texts[0].get_text().splitlines()
    ['setosa', '.33  .33  .33', '100%']
    """
    given = {"type": type, "extra": extra, "under": under, "fallen_leaves": fallen_leaves, "digits": digits}
    given |= {"varlen": varlen, "faclen": faclen, "box_palette": box_palette, "ax": ax}
    return _draw("rpart_plot", x, given | options)
