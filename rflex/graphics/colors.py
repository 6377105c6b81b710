"""R's ways to name a colour, and its colour ramps, as strings that matplotlib takes."""

import colorsys
import numbers
import re
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rflex.arguments import match_choice, suggestion
from rflex.graphics.color_names import NAMED_COLORS

PALETTE = ("#000000", "#DF536B", "#61D04F", "#2297E6", "#28E2E5", "#CD0BBC", "#F5C710", "#9E9E9E")
NO_COLOR = "none"
_HEX = re.compile(r"#([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")


ArtistOptions: TypeAlias = dict[str, Any]  # keywords for matplotlib


def color(value: object, name: str = "col") -> str:
    """One colour: R's name in any case and spacing, "#RRGGBB[AA]", or a palette number. NA, None and 0 give "none".

    Names that only matplotlib knows, such as "C0" and "tab:blue", work too. `name` is the argument, for the error.
    """
    if isinstance(value, str):
        key = value.replace(" ", "").lower()
        if key in NAMED_COLORS:
            return NAMED_COLORS[key]
        if _HEX.fullmatch(key):
            return key.upper()
        if key in ("transparent", "na", NO_COLOR):
            return NO_COLOR
        if key.isdecimal():
            return color(int(key), name)
        from matplotlib.colors import is_color_like, to_hex

        if is_color_like(value):
            return to_hex(value)
        raise ValueError(f"{name} has the unknown colour {value!r}{suggestion(key, NAMED_COLORS)}")
    if value is None or value is pd.NA:
        return NO_COLOR
    if not isinstance(value, numbers.Real | np.bool_) or float(value) < 0 or float(value) == np.inf:
        raise ValueError(f"{name} must be a colour's name, '#RRGGBB' or a palette number from 0; got {value!r}")
    return PALETTE[(int(float(value)) - 1) % len(PALETTE)] if float(value) >= 1 else NO_COLOR


def as_vector(values: Any) -> list[Any]:
    """One value or several as a list. A factor gives its codes from 1, as it does for R's `col` and `pch`."""
    if isinstance(getattr(values, "dtype", None), pd.CategoricalDtype):
        return (pd.Categorical(values).codes.astype(int) + 1).tolist()
    if isinstance(values, np.ndarray):
        return values.ravel().tolist()
    return list(values) if pd.api.types.is_list_like(values) else [values]


def color_list(values: object, length: int | None = None, name: str = "col") -> list[str]:
    """One colour or several, recycled or cut to `length` if that is given."""
    given = as_vector(values)
    if not given:
        raise ValueError(f"{name} holds no colours")
    found = {value: color(value, name) for value in dict.fromkeys(given)}
    return [found[given[i % len(given)]] for i in range(len(given) if length is None else length)]


def distinct_colors(n: int) -> list[str]:
    """A colour for each of `n` levels: R's palette while it lasts, and then others that do not repeat."""
    from matplotlib import colormaps

    if n <= len(PALETTE):
        return list(PALETTE[:n])
    if n <= 20:
        return [_hex(rgba[:3]) for rgba in colormaps["tab20"]([*range(0, 20, 2), *range(1, 20, 2)][:n])]
    return [_hex(rgba[:3]) for rgba in colormaps["turbo"](np.linspace(0.03, 0.97, n))]


def _hex(channels: Iterable[float]) -> str:
    return "#" + "".join(f"{int(255 * channel + 0.5):02X}" for channel in channels)


def _hsv_run(n: int, first: tuple[float, float, float], last: tuple[float, float, float]) -> list[str]:
    return [_hex(colorsys.hsv_to_rgb(*point)) for point in np.linspace(first, last, max(n, 0))]


def _heat(n: int) -> list[str]:
    pale = n // 4
    edge = 1 / (2 * max(pale, 1))
    return _hsv_run(n - pale, (0, 1, 1), (1 / 6, 1, 1)) + _hsv_run(pale, (1 / 6, 1 - edge, 1), (1 / 6, edge, 1))


def _topo(n: int) -> list[str]:
    third = n // 3
    water = _hsv_run(n - 2 * third, (43 / 60, 1, 1), (31 / 60, 1, 1))
    return water + _hsv_run(third, (23 / 60, 1, 1), (11 / 60, 1, 1)) + _hsv_run(third, (1 / 6, 1, 1), (0.1, 0.3, 1))


def _terrain(n: int) -> list[str]:
    low, middle = n // 2, (1 / 6, 1, 0.9)
    return _hsv_run(low, (1 / 3, 1, 0.65), middle) + _hsv_run(n - low + 1, middle, (0, 0, 0.95))[1:]


def _cyan_magenta(n: int) -> list[str]:
    # With an even number of colours, the white in the middle is left out.
    sides = [side for side in np.linspace(-0.5, 0.5, n | 1) if n % 2 or abs(side) > 1e-9]
    return [_hex((1 + min(side, 0), 1 - max(side, 0), 1)) for side in sides]


RAMPS: dict[str, Callable[[int], list[str]]] = {
    "heat": _heat,
    "topo": _topo,
    "terrain": _terrain,
    "cm": _cyan_magenta,
    "gray": lambda n: [_hex([level] * 3) for level in np.linspace(0.3**2.2, 0.9**2.2, n) ** (1 / 2.2)],
    "rainbow": lambda n: _hsv_run(n, (0, 1, 1), (1 - 1 / max(n, 1), 1, 1)),
}


def ramp(name: str, n: int) -> list[str]:
    """R's `heat.colors(n)` and its like. `matplotlib.colors.ListedColormap` makes a colour map of the result."""
    return RAMPS[match_choice(name, RAMPS, "color")](n)
