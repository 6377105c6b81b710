"""Which points of a plane lie inside a boundary, or near the data."""

from collections.abc import Mapping, Sequence

import numpy as np

from rflex.arguments import as_number, public
from rflex.hints import Data, Vector


def _coordinates(given: object, name: str) -> np.ndarray:
    try:
        points = np.column_stack(list(given.values())[:2]) if isinstance(given, Mapping) else given
        points = np.atleast_2d(np.asarray(points, dtype=np.float64))
    except (TypeError, ValueError):
        raise TypeError(f"{name} must be numbers in two columns") from None
    if points.ndim != 2 or points.shape[1] != 2 or np.isinf(points).any():
        raise ValueError(f"{name} must be finite coordinates in two columns; got the shape {points.shape}")
    return points


@public
def in_out(bnd: Data, x: Data) -> np.ndarray:
    """Which points lie inside a boundary of closed loops. A loop within another is a hole.

    Parameters
    ----------
    bnd : matrix, dict or list of dicts
        Two columns of vertices, with a row of NaN between loops; or a dict of the two coordinates for each loop.
    x : matrix
        Two columns of points, or one point.

    Returns
    -------
    ndarray of bool

    Examples
    --------
    >>> in_out([[0, 0], [2, 0], [0, 2]], [[0.5, 0.5], [1.5, 1.5]]).tolist()
    [True, False]
    """
    entries = list(bnd.values()) if isinstance(bnd, Mapping) else bnd
    pieces = entries if isinstance(entries, Sequence) and entries and isinstance(entries[0], Mapping) else [bnd]
    points = _coordinates(x, "x")
    if np.isnan(points).any():
        raise ValueError("x has missing coordinates")
    order = np.argsort(points[:, 0])
    (across, up), is_inside = points[order].T.copy(), np.zeros(len(points), bool)
    for vertices in (_coordinates(piece, "bnd") for piece in pieces):
        for part in np.split(vertices, np.flatnonzero(np.isnan(vertices).any(axis=1))):
            loop = part[~np.isnan(part).any(axis=1)].tolist()
            for (left, low), (right, high) in map(sorted, zip(loop, loop[1:] + loop[:1])):
                if right > left:
                    span = slice(*np.searchsorted(across, [left, right], side="right"))
                    is_inside[order[span]] ^= low + (across[span] - left) * (high - low) / (right - left) <= up[span]
    return is_inside


def is_far(nodes: np.ndarray, data: np.ndarray, limit: float) -> np.ndarray:
    """Which nodes are further than `limit` from all the data, once the nodes fill the unit square."""
    from scipy.spatial import KDTree

    corner, sides = nodes.min(axis=0), np.ptp(nodes, axis=0)
    sides[sides == 0] = 1
    tree = KDTree((data - corner) / sides, balanced_tree=False, compact_nodes=False)
    return tree.query((nodes - corner) / sides, distance_upper_bound=limit * 1.001 + 1e-100)[0] > limit


@public
def exclude_too_far(g1: Vector, g2: Vector, d1: Vector, d2: Vector, dist: float) -> np.ndarray:
    """Which points of a grid are too far from the data for a prediction there to be trusted.

    Parameters
    ----------
    g1, g2 : array
        The two coordinates of each point of the grid.
    d1, d2 : array
        Those of the data.
    dist : float
        The limit, once the grid is scaled to the unit square.

    Returns
    -------
    ndarray of bool

    Examples
    --------
    >>> exclude_too_far([0, 0, 1, 1], [0, 1, 0, 1], [0.1], [0.1], 0.5).tolist()
    [False, True, True, True]
    """
    pairs = []
    for first, second, name in (g1, g2, "g1 and g2"), (d1, d2, "d1 and d2"):
        if np.size(first) != np.size(second) or not np.size(first):
            raise ValueError(f"{name} must have the same length, of at least 1")
        pairs.append(_coordinates({1: np.ravel(first), 2: np.ravel(second)}, name))
        if np.isnan(pairs[-1]).any():
            raise ValueError(f"{name} must have no missing values")
    return is_far(pairs[0], pairs[1], as_number(dist, "dist", minimum=0))
