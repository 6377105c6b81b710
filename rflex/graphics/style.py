"""The cosmetic arguments of R's base graphics, mapped to matplotlib's."""

from __future__ import annotations

import dataclasses
import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_number, match_choice, refuse_unknown
from rflex.graphics.colors import NO_COLOR, ArtistOptions, as_vector, color, color_list
from rflex.graphics.marks import clear_rugs, escape
from rflex.graphics.room import fitted, panel_points
from rflex.hints import Numbers, Options, Values

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D

LINE_WIDTH = 1.2  # points, for lwd = 1
POINT_SIZE = 4.5  # points, for cex = 1
RASTERIZE_ABOVE = 5000  # so many vector marks make a PDF slow to open

# By R's pch. R's overprinted symbols, 7 to 14, get the nearest that matplotlib has.
_MARKERS = "so^+xDv" + "X*dPh8pH" + "so^Doo" + "osD^v"
_LINE_TYPES = {
    "blank": "",
    "solid": "",
    "dashed": "44",
    "dotted": "13",
    "dotdash": "1343",
    "longdash": "73",
    "twodash": "2262",
}


def dashes(lty: object) -> str | tuple[float, tuple[float, ...]]:
    """matplotlib's `linestyle` for R's `lty`: a number, a name, or hexadecimal lengths such as "42"."""
    if not isinstance(lty, str):
        number = as_count(lty, "lty")
        lty = list(_LINE_TYPES)[(number - 1) % 6 + 1 if number else 0]
    if lty in ("-", "--", ":", "-."):
        return lty
    if not (len(lty) in (2, 4, 6, 8) and set(lty.lower()) <= set("123456789abcdef")):
        name = match_choice(lty, _LINE_TYPES, "lty")
        if not (lty := _LINE_TYPES[name]):
            return "-" if name == "solid" else "none"
    return (0, tuple(int(digit, 16) for digit in lty))


def marker(pch: object, col: object = "black", cex: float = 1, bg: object = None) -> ArtistOptions:
    """The keywords of `Axes.plot` that draw R's symbol `pch`, a number from 0 to 25 or a character."""
    edge, size = color(col), POINT_SIZE * cex
    if isinstance(pch, str):
        if not pch:
            raise ValueError("pch must be a number from 0 to 25 or a character; got ''")
        letter = pch[0]
        shape = f"$\\mathrm{{{letter}}}$" if letter.isalnum() and letter not in "ox" else letter
        shape = {"-": "_"}.get(shape, shape if len(shape) > 1 or shape in "ox+*.^<>|" else "o")
        face, size = (NO_COLOR if letter == "o" else edge), size * {".": 0.4}.get(letter, 1.3 if len(shape) > 1 else 1)
        width = 0.0 if len(shape) > 1 or letter == "." else 0.7
    else:
        number = as_count(pch, "pch", maximum=25)
        shape, width = _MARKERS[number], 0.7
        face = NO_COLOR if number < 15 else edge if number <= 20 else color(bg, "bg")
        size *= {18: 0.75, 20: 0.67}.get(number, 1)
    return {
        "marker": shape,
        "markersize": size,
        "markeredgecolor": edge,
        "markerfacecolor": face,
        "markeredgewidth": width,
    }


@dataclasses.dataclass(frozen=True)
class Style:
    """The cosmetic arguments of one plot. None means that the plot chooses.

    `col`, `bg`, `pch` and `cex` may hold a value for each point, and `col`, `lty` and `lwd` one for each line.
    """

    col: object = None
    bg: object = None
    pch: object = None
    cex: Numbers | None = None
    lwd: Numbers | None = None
    lty: object = None
    type: str | None = None
    main: object = None
    sub: object = None
    xlab: object = None
    ylab: object = None
    xlim: Sequence[float] | np.ndarray | None = None
    ylim: Sequence[float] | np.ndarray | None = None
    log: str | None = None
    asp: float | None = None
    las: int | None = None
    bty: str | None = None
    xaxt: str | None = None
    yaxt: str | None = None
    cex_main: float | None = None
    cex_lab: float | None = None
    cex_axis: float | None = None
    col_main: object = None
    col_lab: object = None
    col_axis: object = None
    font_main: int | None = None
    font_lab: int | None = None
    axes: bool | None = None
    ann: bool | None = None
    frame_plot: bool | None = None

    @classmethod
    def of(cls, cosmetics: Options, owner: Callable[..., object] | str, **defaults: object) -> Style:
        """Check a plot function's `**cosmetics` before anything is drawn.

        `owner` is that function, whose own arguments are suggested for a misspelt name too, or just its name.
        """
        known = [field.name for field in dataclasses.fields(cls)]
        if not cosmetics.keys() <= set(known):
            own = [] if isinstance(owner, str) else list(inspect.signature(owner).parameters)
            name = owner if isinstance(owner, str) else owner.__name__
            others = [argument for argument in own if argument not in cosmetics]
            refuse_unknown(cosmetics, known + others, f"{name.removesuffix('()')}()")
        style = cls(**cosmetics).with_defaults(**defaults)
        style._check()
        return style

    @classmethod
    def of_part(cls, part: str, cosmetics: dict[str, object], **defaults: object) -> Style:
        """Take from `cosmetics` the looks of one part of a plot, such as `pt_cex` and `pt_pch` for the part "pt"."""
        names = [name for name in ("col", "bg", "pch", "cex", "lwd", "lty") if f"{part}_{name}" in cosmetics]
        return cls.of({name: cosmetics.pop(f"{part}_{name}") for name in names}, part, **defaults)

    def with_defaults(self, **defaults: object) -> Style:
        """A copy in which `defaults` fill what the user left open."""
        return self.but(**{name: value for name, value in defaults.items() if getattr(self, name) is None})

    def but(self, **changes: Any) -> Style:
        """A copy with `changes`, whatever the user gave."""
        return dataclasses.replace(self, **changes)

    def _check(self) -> None:
        for name, value in vars(self).items():
            if value is None:
                continue
            if name.startswith(("col", "bg")):
                color_list(value, name=name)
            elif name.startswith(("cex", "lwd", "asp", "pch", "lty")):
                if not as_vector(value):
                    raise ValueError(f"{name} is empty")
                for item in set(as_vector(value)):
                    if name in ("pch", "lty"):
                        (marker if name == "pch" else dashes)(item)
                    else:
                        as_number(item, name, minimum=0)
            elif name.endswith("lim"):
                if len([as_number(limit, name) for limit in as_vector(value)]) != 2:
                    raise ValueError(f"{name} must be two numbers; got {value!r}")
            elif name in _CHOICES and value not in _CHOICES[name]:
                raise ValueError(f"{name} must be one of {', '.join(map(repr, _CHOICES[name]))}; got {value!r}")

    def _item(self, name: str, index: int, default: Any) -> Any:
        values = as_vector(default if getattr(self, name) is None else getattr(self, name))
        return values[index % len(values)]

    def line_options(self, index: int = 0) -> ArtistOptions:
        """matplotlib's keywords for line number `index`, from 0."""
        return {
            "color": color(self._item("col", index, "black")),
            "linewidth": LINE_WIDTH * self._item("lwd", index, 1),
            "linestyle": dashes(self._item("lty", index, 1)),
        }

    def lines(self, ax: Axes, x: Values, y: Values, index: int = 0, **options: Any) -> Line2D:
        """Draw a curve, and return it. `options` are matplotlib's, and win."""
        return ax.plot(x, y, **self.line_options(index) | options)[0]

    def points(self, ax: Axes, x: Values, y: Values, **options: Any) -> list[Line2D]:
        """Draw points, with `col`, `bg`, `pch` and `cex` recycled along them. `options` are matplotlib's, and win."""
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        defaults = {"pch": 1, "col": "black", "cex": 1, "bg": None}
        given = {
            name: as_vector(default if getattr(self, name) is None else getattr(self, name))
            for name, default in defaults.items()
        }
        group = np.zeros(len(x), dtype=np.int64)
        for values in given.values():
            if len(values) > 1:
                codes = pd.factorize(np.array(values, dtype=object), use_na_sentinel=False)[0]
                group = pd.factorize(group * len(values) + np.resize(codes, len(x)))[0]
        drawn = []
        for number in range(group.max(initial=-1) + 1):
            rows = np.flatnonzero(group == number)
            look = marker(**{name: values[rows[0] % len(values)] for name, values in given.items()})
            look |= {"linestyle": "none", "rasterized": len(x) > RASTERIZE_ABOVE}
            drawn += ax.plot(x[rows], y[rows], **look | options)
        return drawn

    def draw(self, ax: Axes, x: Values, y: Values, index: int = 0) -> None:
        """R's `plot(x, y, type=)`: points unless `type` says otherwise."""
        kind = self.type or "p"
        if kind == "h":
            ax.vlines(x, 0, y, **self.line_options(index))
        if kind in "lbocsS":
            self.lines(ax, x, y, index, drawstyle={"s": "steps-post", "S": "steps-pre"}.get(kind, "default"))
        if kind in "pbo":
            self.points(ax, x, y)
        if kind == "n":
            ax.plot(x, y, linestyle="none")

    def finish(self, ax: Axes, **defaults: object) -> None:
        """Set a panel's titles, limits and axes, after its data. `defaults` are such as `xlab=` and `ylim=`."""
        import matplotlib
        from matplotlib.ticker import AutoLocator

        from rflex.graphics.ticks import RoomyLocator

        style, size = self.with_defaults(**defaults), matplotlib.rcParams["font.size"]

        def font(part: str, scale: float) -> ArtistOptions:
            cex, col = getattr(style, f"cex_{part}"), getattr(style, f"col_{part}")
            look = {"size": size * (cex or scale)} | ({} if col is None else {"color": color(col)})
            return look | _FACES[getattr(style, f"font_{part}", None) or 1]

        if style.ann is not None and not style.ann:
            style = style.but(main=None, sub=None, xlab=None, ylab=None)
        has_axes = style.axes is None or bool(style.axes)
        is_solid, (width, height) = ax.name == "3d", panel_points(ax)
        # A label may reach past the ends of its axis; in perspective, the axis is half as long as the panel.
        across, up = (0.55 * min(width, height),) * 2 if is_solid else (1.1 * width, height)
        below = [part for part in (style.xlab, style.sub) if part is not None] or None
        for write, text, part, scale, length in (
            (ax.set_title, style.main, "main", 1.1, 1.1 * width),
            (ax.set_xlabel, below, "lab", 0.9 if is_solid else 1, across),
            (ax.set_ylabel, style.ylab, "lab", 0.9 if is_solid else 1, up),
        ):
            if text is not None:
                look = font(part, scale)
                lines, fitting_size = fitted("\n".join(map(str, as_vector(text))), look["size"], length)
                look["size"] = look["size"] if getattr(style, f"cex_{part}") else fitting_size
                write(escape(lines), **look)
        tick_font = font("axis", 0.75 if is_solid else 0.9)
        ax.tick_params(**{f"label{name}": value for name, value in tick_font.items()})
        for axis, limits, ticks in (("x", style.xlim, style.xaxt), ("y", style.ylim, style.yaxt)):
            if axis in (style.log or ""):
                ax.set(**{f"{axis}scale": "log"})
            if limits is not None:
                ax.set(**{f"{axis}lim": _widened(as_vector(limits), axis in (style.log or ""))})
            if ticks == "n" or not has_axes:
                ax.set(**{f"{axis}ticks": []})
            elif isinstance(locator := getattr(ax, f"{axis}axis").get_major_locator(), AutoLocator):
                if is_solid or axis == "x":
                    roomy = RoomyLocator(ax, tick_font["size"], *((5, 0.4) if is_solid else (7, 1)))
                    getattr(ax, f"{axis}axis").set_major_locator(roomy)
                else:
                    # About as many as R has. Their labels are most of the time of a small plot.
                    locator.set_params(nbins=7, steps=[1, 2, 5, 10])
        clear_rugs(ax, [side for side, given in ((1, self.ylim), (2, self.xlim)) if given is None])
        if style.las in (2, 3):
            ax.tick_params(axis="x", labelrotation=90)
        if style.asp:
            ax.set_aspect(style.asp, adjustable="datalim")
        if not is_solid:
            sides = _BOX_SIDES[style.bty or ("o" if style.frame_plot else "l")] if has_axes or style.frame_plot else ""
            for side in ("left", "bottom", "right", "top"):
                ax.spines[side].set_visible(side[0] in sides)


_FACES = {1: {}, 2: {"weight": "bold"}, 3: {"style": "italic"}, 4: {"weight": "bold", "style": "italic"}}
_BOX_SIDES = {"o": "lbrt", "l": "lb", "L": "lb", "n": "lb", "7": "lbrt", "c": "lbt", "u": "lbr", "]": "lbrt"}
_CHOICES: dict[str, tuple[object, ...]] = {
    "type": tuple("plbocsShn"),
    "log": ("", "x", "y", "xy", "yx"),
    "las": (0, 1, 2, 3),
    "bty": tuple(_BOX_SIDES),
    "xaxt": ("s", "n"),
    "yaxt": ("s", "n"),
    **dict.fromkeys(("font_main", "font_lab"), tuple(_FACES)),
    **dict.fromkeys(("axes", "ann", "frame_plot"), (True, False)),
}


def _widened(limits: list[float], logarithmic: bool) -> tuple[float, float]:
    """R draws 4% beyond the limits that it is given, so that marks on them stay whole."""
    low, high = limits
    if logarithmic:
        return low, high
    margin = 0.04 * (high - low) or 0.4 * abs(low) or 1
    return low - margin, high + margin
