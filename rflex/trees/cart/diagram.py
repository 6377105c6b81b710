"""Lays out and draws the boxed tree of `prp`. Lengths are in font sizes, which become the data's units.

Each node is a stack of labels, and each depth a row with a slot for every kind of label. Subtrees are pushed together
until their rows' outlines touch, so nothing can collide.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.patheffects import withSimplePatchShadow
from matplotlib.text import Text

from rflex.arguments import as_count
from rflex.graphics.colors import NO_COLOR, ArtistOptions, as_vector, color_list
from rflex.graphics.marks import legend
from rflex.graphics.pages import Panels, one_panel
from rflex.graphics.room import POINTS_PER_INCH, axes_points
from rflex.graphics.style import Style, dashes
from rflex.trees.abbreviation import shorten
from rflex.trees.cart.captions import Condition, node_captions, shown_conditions
from rflex.trees.cart.look import Look
from rflex.trees.cart.palettes import palette_fills
from rflex.trees.cart.rounding import brief
from rflex.trees.cart.state import RpartState
from rflex.trees.dendrogram import hide_axes
from rflex.trees.layout import spread
from rflex.trees.lettering import LARGEST_FIGURE, FontKeeper, Label, compact, usual_font_size

SLOTS = BRANCH, NUMBER, ABOVE, BOX, UNDER, BELOW = range(6)  # from top to bottom
SLOT_GAP, ROW_GAP, TAG_GAP = 0.2, 1.5, 0.5
MOST_STRETCH = 2.5  # of the gaps, on axes with room to spare
LONGEST_LINE = 32  # characters of a list of levels
THIN_LINE = 0.8  # points
WIDE_FIGURE = 16.0  # inches; a wider diagram is laid out narrowly
NARROW_BOX, NARROW_SPLIT = 12, 20  # characters of a line in a narrow diagram

Stack = dict[int, Label]


def _wrapped(opening: str, levels: list[str], separator: str) -> str:
    lines = [opening + levels[0] if levels else opening]
    for level in levels[1:]:
        is_full = len(lines[-1]) + len(level) >= LONGEST_LINE
        lines[-1:] = [lines[-1] + separator, level] if is_full else [lines[-1] + separator + level]
    return "\n".join(lines)


def _condition_text(condition: Condition, name: str, goes_left: bool, is_clipped: bool, look: Look) -> str:
    if condition.levels:
        opening = "" if is_clipped or look.clip_facs else name + look.eq
        text = _wrapped(opening, condition.levels[not goes_left], look.facsep)
    else:
        relation = look.lt if condition.below_goes_left == goes_left else look.ge
        text = (relation.lstrip() if is_clipped else name + relation) + brief(condition.cut, look.digits)
    return look.split_prefix + text + look.split_suffix


def _edited(function: Callable[..., Iterable[object]] | None, name: str, texts: list[str], *details: int) -> list[str]:
    """The user's own version of some labels."""
    edited = texts if function is None else [str(text) for text in function(list(texts), *details)]
    if len(edited) != len(texts):
        raise ValueError(f"{name} must return {len(texts)} labels, not {len(edited)}")
    return edited


def _frames(n: int, name: str, fills: object, borders: object) -> list[ArtistOptions]:
    pairs = zip(color_list(fills, n, name), color_list(borders, n, "the border's colour"))
    return [{"edgecolor": border} | ({} if fill == NO_COLOR else {"facecolor": fill}) for fill, border in pairs]


def _shape(roundness: float, pad: float) -> str:
    return f"round,rounding_size={min(0.55 * roundness, 0.5 + pad)}" if roundness else "square"


def _add_boxes(stacks: list[Stack], fit: RpartState, look: Look) -> dict[str, str]:
    """Returns the legend of the fills."""
    n, is_plain = len(stacks), np.isscalar(look.box_col) and look.box_col == 0
    fills, key = palette_fills(fit, look.box_palette, look.pal_thresh) if is_plain else (as_vector(look.box_col), {})
    frames = _frames(n, "box_col", fills, look.col if look.border_col is None else look.border_col)
    inks, under_inks = color_list(look.col, n), color_list(look.under_col, n, "under_col")
    shadows = color_list(look.shadow_col, n, "shadow_col")
    captions = node_captions(fit, as_count(look.extra, "extra"), look.digits, look.varlen)
    texts = [look.prefix + caption + look.suffix for caption in captions]
    texts = _edited(look.node_fun, "node_fun", texts, look.digits, look.varlen)
    for i in np.flatnonzero(~fit.tree.is_inner | (look.type in (1, 2, 4))).tolist():
        inside, _, rest = texts[i].partition("\n") if look.under else (texts[i], "", "")
        frame = frames[i] | {"linewidth": THIN_LINE * look.lwd}
        if pd.isna(fills[i % len(fills)]):
            # A fill of NA is a hatched box in R. A pale grey says the same and keeps the text legible.
            frame["facecolor"] = "#EEEEEE"
        if shadows[i] != NO_COLOR:
            frame["path_effects"] = [withSimplePatchShadow(shadow_rgbFace=shadows[i], alpha=1)]
        roundness = next(r for r in (None if fit.tree.is_inner[i] else look.leaf_round, look.round, 1) if r is not None)
        pad = 0.15 + 0.25 * look.space
        stacks[i][BOX] = Label(inside, 1, look.font, inks[i], pad, _shape(roundness, pad), frame)
        if rest:
            stacks[i][UNDER] = Label(rest, look.under_cex, look.under_font, under_inks[i])
    return key


def _add_splits(stacks: list[Stack], fit: RpartState, look: Look) -> None:
    n, names = len(stacks), shorten(fit.predictors.names, look.varlen)
    frames = _frames(n, "split_box_col", look.split_box_col, look.split_border_col)
    inks, places = color_list(look.split_col, n, "split_col"), []
    clips_left = look.type == 5 if look.clip_left_labs is None else look.clip_left_labs
    for i, condition in shown_conditions(fit, look.roundint, look.faclen).items():
        name = names[condition.predictor]
        if look.type <= 2:
            places.append((i, (BOX, ABOVE, BELOW)[look.type], _condition_text(condition, name, look.left, False, look)))
            continue
        is_clipped = (clips_left, look.clip_right_labs or look.type == 5)[:: -1 if look.xflip else 1]
        places.append((i + 1, BRANCH, _condition_text(condition, name, True, is_clipped[0], look)))
        places.append(
            (fit.tree.nodes["right"][i], BRANCH, _condition_text(condition, name, False, is_clipped[1], look))
        )
        if look.type == 5:
            stacks[i][BOX] = Label(name, 1, look.font, inks[i], 0.3, "square", frames[i] | {"edgecolor": inks[i]})
    texts = _edited(look.split_fun, "split_fun", [text for *_, text in places], look.digits, look.varlen, look.faclen)
    for (i, slot, _), text in zip(places, texts):
        shape, frame = _shape(look.split_round, 0.15), frames[i] | {"linewidth": THIN_LINE * look.split_lwd}
        stacks[i][slot] = Label(text, look.split_cex, look.split_font, inks[i], 0.15, shape, frame)


class Diagram:
    """The labels of a tree, and where they stand. A narrow one wraps them, and staggers fallen leaves on two rows."""

    def __init__(self, fit: RpartState, look: Look, is_narrow: bool = False) -> None:
        self.tree, self.look, n = fit.tree, look, len(fit.tree.nodes)
        self.stacks: list[Stack] = [{} for _ in range(n)]
        self.key = _add_boxes(self.stacks, fit, look)
        _add_splits(self.stacks, fit, look)
        for stack in self.stacks if is_narrow else ():
            for slot, label in stack.items():
                stack[slot] = replace(label, text=compact(label.text, NARROW_BOX if slot == BOX else NARROW_SPLIT))
        frames, inks = (
            _frames(n, "nn_box_col", look.nn_box_col, look.nn_border_col),
            color_list(look.nn_col, n, "nn_col"),
        )

        def tag(text: str, i: int, scale: float) -> Label:
            shape, frame = _shape(1.5 * look.nn_round, 0.25), frames[i] | {"linewidth": 0.5 * look.nn_lwd}
            return Label(text, scale, look.nn_font, inks[i], 0.25, shape, frame)

        for i, number in enumerate(self.tree.nodes["number"].tolist()) if look.nn or look.ni else ():
            self.stacks[i][NUMBER] = tag(" ".join([f"[{i + 1}]"] * look.ni + [str(number)] * look.nn), i, look.nn_cex)
        asked = np.flatnonzero(self.tree.is_inner)[: (0, 1, None)[look.yesno if look.type <= 2 else 0]].tolist()
        answers = (look.yes_text, look.no_text)[:: 1 if look.left else -1]
        self.answers = {i: [tag(answer, i, 0.8) for answer in answers] for i in asked}
        self.split_slot = (BOX, ABOVE, BELOW, BOX, BOX, BOX)[look.type]
        self.depths = self.tree.nodes["depth"].tolist()
        self.bottom = max(self.depths)
        self.has_fallen = (~self.tree.is_inner & look.fallen_leaves).tolist()
        self.is_lowered = np.array(self.has_fallen) & (np.cumsum(self.has_fallen) % 2 == 0) & is_narrow
        self.heights = np.zeros((self.bottom + 2, len(SLOTS)))
        for i, stack in enumerate(self.stacks):
            for slot, label in stack.items():
                row = self.row(i, slot)
                self.heights[row, slot] = max(self.heights[row, slot], label.height + SLOT_GAP)
        # A gap sets a branch's label off from the node that it leads to.
        self.heights[1:-1, BRANCH] += 0.9 * (look.type >= 3)
        self.x, self.half_widths = self._across()

    def row(self, node: int, slot: int) -> int:
        return (
            self.bottom + int(self.is_lowered[node]) if self.has_fallen[node] and slot != BRANCH else self.depths[node]
        )

    def _across(self) -> tuple[np.ndarray, np.ndarray]:
        look, outlines = self.look, []
        gap = 0.4 + 0.4 * (1 if look.gap is None else look.gap)
        half_widths, least = np.zeros(len(self.stacks)), np.zeros(len(self.stacks))
        for i, stack in enumerate(self.stacks):
            widths = dict.fromkeys(range(self.depths[i], self.row(i, BOX) + 1), 0.0)
            for slot, label in stack.items():
                width = label.width
                if slot == self.split_slot and i in self.answers:
                    least[i] = width = width + 2 * (TAG_GAP + max(tag.width for tag in self.answers[i]))
                elif slot == self.split_slot:
                    least[i] = min(width, 4.5)
                widths[self.row(i, slot)] = max(widths[self.row(i, slot)], width)
            half_widths[i] = max(widths.values()) / 2
            if not (look.compress and look.uniform):
                widths = {0: max(widths.values())}
            outlines.append({row: (-(width + gap) / 2, (width + gap) / 2) for row, width in widths.items()})
        return spread(self.tree.shape, outlines, (least + 1.2) * (1 if self.shoulder > 0.5 else 0.6)), half_widths

    @property
    def shoulder(self) -> float:
        return (1 if self.look.fallen_leaves else 0.2) if self.look.branch is None else self.look.branch

    def width(self, stretch: float = 1) -> float:
        return float((self.x * stretch + self.half_widths).max() - (self.x * stretch - self.half_widths).min())

    def down(self, stretch: float = 1) -> tuple[np.ndarray, float]:
        """How far below the top the middle of each node's slots lie, and the whole height."""
        row_heights, tops = self.heights.sum(axis=1), np.zeros(len(self.stacks))
        gap = stretch * ROW_GAP * (1 if self.shoulder > 0.5 else 1.5)
        extra = (
            np.zeros(len(tops)) if self.look.uniform else np.maximum(self.tree.shape.falls(self.tree.nodes["risk"]), 0)
        )
        extra *= 12 * stretch / (extra.max() or 1)
        for i, parent in enumerate(self.tree.nodes["parent"].tolist()[1:], 1):
            tops[i] = tops[parent] + row_heights[self.depths[parent]] + gap + extra[i]
        middles = np.cumsum(self.heights, axis=1) - self.heights / 2
        middles[1:, BRANCH] -= 0.45 * (self.look.type >= 3)
        y = tops[:, None] + middles[self.depths]
        y[self.has_fallen, BRANCH + 1 :] = tops.max() + middles[self.bottom, BRANCH + 1 :]
        y[self.is_lowered, BRANCH + 1 :] = tops.max() + row_heights[self.bottom] + 0.3 + middles[-1, BRANCH + 1 :]
        # A number sits right on top of its node, even in a row where others have a split in between.
        y[:, NUMBER] += [
            self.heights[self.row(i, BOX), ABOVE] * (ABOVE not in stack) for i, stack in enumerate(self.stacks)
        ]
        return y, float((y[:, -1] + self.heights[[self.row(i, BOX) for i in range(len(y))], -1] / 2).max())

    def draw(self, ax: Axes, x: np.ndarray, y: np.ndarray) -> list[tuple[Text, float]]:
        """Returns each text with its relative size."""
        texts, paths, look, n = [], [], self.look, len(x)
        fork_slot = BELOW if look.type == 2 else BOX
        for i, (stack, parent) in enumerate(zip(self.stacks, self.tree.nodes["parent"].tolist())):
            texts += [(label.draw(ax, x[i], y[i, slot]), label.scale) for slot, label in sorted(stack.items())]
            for side, tag in zip((-1, 1), self.answers.get(i, ())):
                offset = side * (stack[self.split_slot].width / 2 + TAG_GAP + tag.width / 2)
                texts.append((tag.draw(ax, x[i] + offset, y[i, self.split_slot]), tag.scale))
            entry = y[i, min(stack.keys() - {NUMBER}, default=BOX)]
            path = [(x[i], entry), (x[i], y[i, fork_slot if self.tree.is_inner[i] else BOX])]
            if parent >= 0:
                fork = y[parent, fork_slot]
                if self.has_fallen[i]:
                    # The slant ends on the leaf's own row, below which the way down is clear.
                    path[0] = (x[i], min(entry, y[i, BRANCH]))
                path[:0] = [(x[parent], fork), (x[parent] + self.shoulder * (x[i] - x[parent]), fork)]
            paths.append(path)
        lines = LineCollection(
            paths,
            colors=color_list(look.branch_col, n, "branch_col"),
            linestyles=[dashes(lty) for lty in np.resize(np.array(as_vector(look.branch_lty), dtype=object), n)],
            linewidths=THIN_LINE * np.resize(look.branch_lwd, n),
        )
        ax.add_collection(lines, autolim=False)
        return texts


def draw_diagram(fit: RpartState, look: Look, titles: Style, ax: Panels) -> Axes:
    diagram = Diagram(fit, look)
    if diagram.width() * usual_font_size() > WIDE_FIGURE * POINTS_PER_INCH:
        diagram = Diagram(fit, look, is_narrow=True)
    border = 0.8 + look.Margin * np.array([diagram.width(), diagram.down()[1]])
    key = {} if look.legend_x is not None and np.isnan(look.legend_x) else diagram.key
    key_width = look.legend_cex * (3.5 + max(Label(name).width for name in key)) if key else 0
    # The legend takes the empty corner beside the root if there is room, and a strip of its own otherwise.
    near_top = diagram.down()[0][:, BRANCH] < 1.6 * look.legend_cex * (len(key) + 1)
    outer = (diagram.x + diagram.half_widths, diagram.half_widths - diagram.x)[look.xflip]
    strip = max(0, key_width - (outer.max() - outer[near_top | near_top[fit.tree.nodes["parent"]]].max())) if key else 0
    needed = np.array([diagram.width() + strip, diagram.down()[1]]) + 2 * border
    largest = usual_font_size() * (look.cex or 1)
    inches = needed * largest * 1.04 / POINTS_PER_INCH + 0.2
    inches = np.maximum(inches * min(1, *(np.array(LARGEST_FIGURE) / inches)), (4, 2.5))
    panel = one_panel(ax, size=(inches[0], inches[1] + 0.35 * ((titles.main is not None) + (titles.sub is not None))))
    titles.finish(panel)
    hide_axes(panel)
    if ax is None and isinstance(figure := panel.figure, Figure) and (engine := figure.get_layout_engine()):
        engine.execute(figure)
    size = min(largest, *(axes_points(panel) / needed))
    room = axes_points(panel) / size
    spare = room - needed
    x = diagram.x * min(MOST_STRETCH, 1 + spare[0] / (np.ptp(diagram.x) or 1))
    y, height = diagram.down(min(MOST_STRETCH, 1 + spare[1] / ((diagram.down(2)[1] - diagram.down()[1]) or 1)))
    middle = ((x + diagram.half_widths).max() + (x - diagram.half_widths).min() + strip * (-1 if look.xflip else 1)) / 2
    across, down = (middle - room[0] / 2, middle + room[0] / 2), ((height + room[1]) / 2, (height - room[1]) / 2)
    panel.set(xlim=across[:: -1 if look.xflip else 1], ylim=down[:: -1 if look.yflip else 1])
    texts = diagram.draw(panel, x, y)
    if key:
        patches = [Patch(facecolor=fill, edgecolor="0.4", linewidth=0.5) for fill in key.values()]
        corner = "lower right" if look.yflip else "upper right"
        legend(panel, patches, list(key), corner, fontsize=max(0.9 * size, 5) * look.legend_cex, handlelength=1)
    # A given cex fixes the size, as in R, even if the labels then collide.
    FontKeeper(panel, [(text, scale * look.tweak) for text, scale in texts], np.inf if look.cex else size, largest)
    return panel
