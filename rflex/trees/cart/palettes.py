"""The fill of each node's box, by its fitted value."""

import re

import numpy as np

from rflex.graphics.colors import NO_COLOR, as_vector, color_list
from rflex.trees.cart.state import RpartState

# The lightest, middle and darkest shade. Blues, Greens, Reds and Oranges are the light halves of ColorBrewer's.
_ANCHORS = {
    "Bu": ("F7FBFF", "C6DBEF", "6BAED6"),
    "Gn": ("F7FCF5", "C7E9C0", "74C476"),
    "Rd": ("FFF5F0", "FCBBA1", "FB6A4A"),
    "Or": ("FFF5EB", "FDD0A2", "FD8D3C"),
    "Gy": ("FFFFFF", "CCCCCC", "999999"),
    "Pu": ("FFFBFF", "FFDAFF", "FF9AFF"),
    "Bn": ("FFFFFF", "ECBFA5", "D98657"),
    "Yl": ("FFFFE5", "FFFFB2", "FFFF66"),
}
_LONG_NAMES = {"Blues": "Bu", "Greens": "Gn", "Reds": "Rd", "Oranges": "Or", "Grays": "Gy", "Greys": "Gy"}
_LONG_NAMES |= {"Purples": "Pu", "Browns": "Bn"}
_TWO_PARTS = re.compile("({0})(Yl)?({0})".format("|".join(_ANCHORS)))
_CLASS_ORDER, _CLASS_PRIORITY = ("Rd", "Or", "Gy", "Pu", "Bu", "Gn"), ("Rd", "Gn", "Gy", "Or", "Bu", "Pu")


def _shades(name: str) -> list[str]:
    anchors = np.array([list(bytes.fromhex(shade)) for shade in _ANCHORS[name]])
    channels = [np.interp(np.linspace(0, 2, 9), range(3), channel).round().astype(int) for channel in anchors.T]
    return [f"#{red:02X}{green:02X}{blue:02X}" for red, green, blue in zip(*channels)]


def _parts(palette: object) -> list[list[str]]:
    """One run of colours, or two that meet at a threshold."""
    if isinstance(palette, str):
        name = palette.removeprefix("-")
        name, step = _LONG_NAMES.get(name, name), -1 if palette.startswith("-") else 1
        if name in _ANCHORS:
            return [_shades(name)[::step]]
        if found := _TWO_PARTS.fullmatch(name):
            low, high = _shades(found[1])[2:], _shades(found[3])[2:]
            if found[2]:
                low[:2] = high[:2] = _shades("Yl")[2:4]
            return [part[::step] for part in (low[::-1], high)[::step]]
    return [color_list(palette, name="box_palette")]


def _by_quantile(values: np.ndarray, colors: list[str]) -> list[str]:
    if not len(values) or values.min() == values.max():
        return [colors[len(colors) // 2]] * len(values)
    edges = np.quantile(values, np.arange(1, len(colors)) / len(colors))
    return [colors[i] for i in np.searchsorted(edges, values)]


def _by_class(fit: RpartState, palette: object) -> tuple[list[str], dict[str, str]]:
    fitted, names = fit.tree.classes, fit.method.levels
    predicted = sorted(set(fitted.tolist()))
    if isinstance(palette, str) and palette == "auto":
        palette = [name for name in _CLASS_ORDER if name in _CLASS_PRIORITY[: len(predicted)]]
        if len(predicted) > len(palette):
            return [NO_COLOR] * len(fitted), {}
    runs = [[shade for part in _parts(entry) for shade in part] for entry in as_vector(palette)]
    fills, key = np.full(len(fitted), NO_COLOR, dtype=object), {}
    for k, name in enumerate(names[: fit.n_classes]):
        if k not in predicted:
            key[f"{name} (unused)"] = NO_COLOR
            continue
        run, chances = runs[predicted.index(k) % len(runs)], np.nan_to_num(fit.probabilities[fitted == k, k])
        fills[fitted == k] = [
            run[i] for i in np.rint((len(run) - 1) * (chances / (chances.max() or 1)) ** 1.5).astype(int)
        ]
        key[name] = run[-1]
    return fills.tolist(), key


def palette_fills(fit: RpartState, palette: object, threshold: float | None) -> tuple[list[str], dict[str, str]]:
    """A colour for each node, and the legend that more than two classes need."""
    is_auto = isinstance(palette, str) and palette == "auto"
    if np.isscalar(palette) and palette == 0:
        return [NO_COLOR] * len(fit.tree.nodes), {}
    if fit.n_classes > 2 and (is_auto or not isinstance(palette, str)):
        return _by_class(fit, palette)
    parts = _parts(("BuGn" if fit.n_classes else "Blues") if is_auto else palette)
    has_two_classes = fit.n_classes == 2
    values = np.nan_to_num(fit.probabilities[:, 1] if has_two_classes else fit.tree.nodes["value"])
    if (
        len(parts) == 1
        and len(parts[0]) > 1
        and (threshold is not None or (has_two_classes and not isinstance(palette, str)))
    ):
        parts = [parts[0][: len(parts[0]) // 2], parts[0][len(parts[0]) // 2 :]]
    if len(parts) == 1:
        return _by_quantile(values, parts[0]), {}
    is_high = values > ((0.5 if has_two_classes else np.median(values)) if threshold is None else threshold)
    fills = np.empty(len(values), dtype=object)
    fills[~is_high], fills[is_high] = _by_quantile(values[~is_high], parts[0]), _by_quantile(values[is_high], parts[1])
    return fills.tolist(), {}
