"""The options of the boxed drawing of a tree."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields

from rflex.arguments import as_count, as_flag, as_number
from rflex.hints import Numbers


@dataclass
class Look:
    """The options of `prp`, with its defaults. Colours and the branches' lines may hold a value for each node."""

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
    box_col: object = 0
    box_palette: object = 0
    pal_thresh: float | None = None
    col: object = 1
    font: int = 1
    lwd: float = 1
    border_col: object = None
    round: float | None = None
    leaf_round: float | None = None
    shadow_col: object = 0
    prefix: str = ""
    suffix: str = ""
    under_font: int = 1
    under_col: object = 1
    under_cex: float = 0.8
    split_cex: float = 1
    split_font: int = 2
    split_col: object = 1
    split_box_col: object = 0
    split_border_col: object = 0
    split_round: float = 0
    split_lwd: float = 1
    split_prefix: str = ""
    split_suffix: str = ""
    facsep: str = ","
    eq: str = " = "
    lt: str = " < "
    ge: str = " >= "
    branch_col: object = 1
    branch_lty: object = 1
    branch_lwd: Numbers = 1
    nn_cex: float = 0.7
    nn_font: int = 3
    nn_col: object = 1
    nn_box_col: object = 0
    nn_border_col: object = 1
    nn_round: float = 0.3
    nn_lwd: float = 1
    yes_text: str = "yes"
    no_text: str = "no"
    node_fun: Callable[..., Iterable[object]] | None = None
    split_fun: Callable[..., Iterable[object]] | None = None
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
