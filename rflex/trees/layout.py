"""Where the nodes of a drawn tree stand."""

import numpy as np

from rflex.trees.shape import Shape


def spread(
    shape: Shape, outlines: list[dict[int, tuple[float, float]]], least: np.ndarray | None = None, shoulder: float = 0
) -> np.ndarray:
    """Each node's x, with the root at 0 and every parent midway between its children.

    `outlines` has each node's own extent on each row that it occupies. Sibling subtrees are pushed together until
    their outlines touch, or until they are the parent's `least` apart. An inner node's own extent then grows by the
    share `shoulder` of the distance between its children.
    """
    rights, x = shape.rights.tolist(), np.zeros(len(outlines))
    outlines = [dict(outline) for outline in outlines]
    for position in np.flatnonzero(shape.is_inner)[::-1].tolist():
        left, right = outlines[position + 1], outlines[rights[position]]
        apart = max((left[row][1] - right[row][0] for row in left.keys() & right.keys()), default=0)
        half = max(apart, 0 if least is None else least[position]) / 2
        x[position + 1], x[rights[position]] = -half, half
        outlines[position] = {
            row: (low - shoulder * half, high + shoulder * half) for row, (low, high) in outlines[position].items()
        }
        for outline, shift in ((left, -half), (right, half)):
            for row, (low, high) in outline.items():
                known = outlines[position].get(row, (np.inf, -np.inf))
                outlines[position][row] = min(known[0], low + shift), max(known[1], high + shift)
    for position, parent in enumerate(shape.parents.tolist()[1:], 1):
        x[position] += x[parent]
    return x


def across(shape: Shape, compress: bool = False, shoulder: float = 0) -> np.ndarray:
    """Each node's x, with the leaves at 1, 2, ... Under `compress`, only nodes of one depth are kept that far apart."""
    if compress:
        outlines = [{depth: (-0.5, 0.5)} for depth in shape.depths.tolist()]
    else:
        outlines = [{} if is_inner else {0: (-0.5, 0.5)} for is_inner in shape.is_inner.tolist()]
    x = spread(shape, outlines, shoulder=shoulder)
    return x + (1 - x.min())


def hang(shape: Shape, top: float, drops: np.ndarray) -> np.ndarray:
    """Each node's y, with the root at `top` and every other node its drop below its parent."""
    y = np.full(len(drops), top)
    for position, parent in enumerate(shape.parents.tolist()[1:], 1):
        y[position] = y[parent] - drops[position]
    return y
