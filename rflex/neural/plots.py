"""A drawing of a network."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from rflex.formatting.numbers import number_text
from rflex.graphics import Style, color_list, escape, legend, one_panel
from rflex.graphics.pages import Drawn, Panels
from rflex.graphics.room import make_room
from rflex.hints import Options
from rflex.neural.state import NetworkState

_WIDEST_EDGE = 5.0
_MOST_LABELS = 60


def _heights(count: int) -> np.ndarray:
    return 1 - (np.arange(count) + 0.5) / max(count, 1)


def _unit_labels(fit: NetworkState) -> tuple[list[str], list[str]]:
    layout, defaults = fit.layout, fit.layout.unit_names()
    inputs = fit.coding.names if fit.spec.has_names else defaults[1 : 1 + layout.n_inputs]
    inputs = inputs + ["offset"] * (layout.n_inputs - len(inputs))
    if layout.n_outputs > 1:
        return inputs, [name or default for name, default in zip(fit.output_names, defaults[-layout.n_outputs :])]
    response = fit.spec.terms.variables[0].name
    return inputs, [f"{response} = {fit.output_names[-1]}" if fit.output_names else response]


def _edges(fit: NetworkState, places: np.ndarray, biases: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each weight's two ends, and whether it skips the hidden layer."""
    layout = fit.layout
    sources, receivers = layout.connections()
    into_output = receivers > layout.n_inputs + layout.n_hidden
    starts = np.where((sources == 0)[:, None], biases[into_output.astype(int)], places[sources - 1])
    skips = into_output & (sources > 0) & (sources <= layout.n_inputs) & (layout.n_hidden > 0)
    return np.stack([starts, places[receivers - 1]], axis=1), skips


def plot_network(fit: NetworkState, *, ax: Panels = None, **cosmetics: object) -> Drawn:
    style = Style.of(cosmetics, plot_network, col=["#0072B2", "#D55E00"], lwd=1, cex=1)
    positive, negative = color_list(style.col, 2)
    scale, cex = (np.asarray(value).flat[0] for value in (style.lwd, style.cex))
    counts, weights = fit.layout.sizes, fit.weights
    tallest = max(counts)
    ax = one_panel(ax, size=(7.0, min(12.0, max(4.5, 0.24 * tallest))))

    places = np.column_stack([np.repeat([0.0, 1.0, 2.0], counts), np.concatenate([_heights(n) for n in counts])])
    biases = np.array([[0.5, 1.06], [1.5, 1.06]])
    ends, skips = _edges(fit, places, biases)
    largest = float(np.abs(weights).max())
    shares = np.abs(weights) / (largest or 1)
    # Light edges first, so that heavy ones lie on top. A weight of exactly 0, as multinom fixes, has no edge.
    order = np.argsort(shares)[np.count_nonzero(shares == 0) :]
    edges = LineCollection(
        list(ends[order]),
        colors=np.where(weights[order] > 0, positive, negative).tolist(),
        linewidths=scale * (0.6 + (_WIDEST_EDGE - 0.6) * shares[order]),
        linestyles=[":" if skip else "-" for skip in skips[order]],
    )
    if len(order):
        edges.set_alpha(0.45 + 0.5 * shares[order])
    ax.add_collection(edges)

    look: Options = {
        "marker": "o",
        "linestyle": "none",
        "markerfacecolor": "white",
        "markeredgecolor": "black",
        "zorder": 3,
        "clip_on": False,
    }
    size = cex * min(20.0, max(2.0, 300 / tallest))
    ax.plot(*places.T, markersize=size, **look)
    used_biases = biases[[layer[:, 0].any() for layer in fit.layout.layers(weights)]]
    ax.plot(*used_biases.T, markersize=20 * cex, **{**look, "marker": "s"})
    inside = [*zip(used_biases, "bb"), *(zip(places, fit.layout.unit_names()[1:]) if size >= 18 * cex else ())]
    for (x, y), name in inside:
        ax.text(x, y, name, ha="center", va="center", size=8 * cex, zorder=4)
    make_room(ax, width=5 * (sum(max(map(len, labels), default=0) for labels in _unit_labels(fit)) - 25))
    for x, labels, side in zip((0, 2), _unit_labels(fit), (-1, 1)):
        step = -(-len(labels) // _MOST_LABELS)
        for y, label in list(zip(_heights(len(labels)), labels))[::step]:
            placing = {"xytext": (side * (size / 2 + 4), 0), "textcoords": "offset points", "size": 9 * cex}
            ax.annotate(escape(label), (x, y), ha="right" if side < 0 else "left", va="center", **placing)

    keys = [Line2D([], [], color=col, linewidth=scale * _WIDEST_EDGE) for col in (positive, negative)]
    names = [f"weight {sign}{number_text(largest, 3)}" for sign in "+−"]
    if skips.any():
        keys, names = [*keys, Line2D([], [], color="gray", linestyle=":", linewidth=2)], [*names, "skip layer"]
    legend(ax, keys, names, "upper center", ncols=3, bbox_to_anchor=(0.5, 0.0))
    style.finish(ax)
    ax.set(xlim=style.xlim or (-0.1, 2.1), ylim=style.ylim or (-0.02, 1.13), xticks=[], yticks=[])
    ax.spines[:].set_visible(False)
    return ax
