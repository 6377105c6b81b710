"""Local regression on arrays, for `loess` and for backfitting.

Points are C-contiguous float arrays with one ROW for each variable.

    local = LocalRegression(x, q=neighbours, span=span, degree=1)
    tree = KdTree.grow(x, leaf_size, limit, older=True)         # depends on x alone
    smoother = InterpolatedSmoother(local, tree, w, keep=True)  # depends on x and w
    at_vertices = smoother.at_vertices(y)                       # for any number of responses
    tree.blend(x, at_vertices), tree.blend(new_x, at_vertices)
"""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import numpy as np

from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks

if TYPE_CHECKING:
    from rflex.smoothers._cells import Blender

Result = TypeVar("Result")

_BLOCK_VALUES = 2**17
_BLEND_ROWS = 2**15


def _local() -> ModuleType:
    return load_kernel("rflex.smoothers._local")


def _cells() -> ModuleType:
    return load_kernel("rflex.smoothers._cells")


class LocalFits(NamedTuple):
    """The linear maps of the local fits at consecutive centres: rows[c] @ y[neighbours[c]] is (value, slopes)."""

    first: int
    neighbours: np.ndarray
    rows: np.ndarray
    trouble: np.ndarray

    def apply(self, y: np.ndarray) -> np.ndarray:
        return _local().apply_operators(self.neighbours, self.rows, y)

    def dense(self, n: int) -> np.ndarray:
        """The maps as an array of centre by (value, slopes) by point."""
        return _local().spread_operators(self.neighbours, self.rows, n)


@dataclass
class LocalRegression:
    """Tricube-weighted polynomials through the `q` nearest of the points `x`.

    The last `n_parametric` variables do not count in distances, and those in `no_square` have no squared term. After
    any fit, `singular` says whether a pseudo-inverse was needed, and `empty` whether a neighbourhood had no weight.
    """

    x: np.ndarray
    q: int
    span: float
    degree: int
    n_parametric: int = 0
    no_square: tuple[int, ...] = ()
    singular: bool = False
    empty: bool = False

    @functools.cached_property
    def products(self) -> np.ndarray:
        pairs = itertools.combinations_with_replacement(range(len(self.x) if self.degree == 2 else 0), 2)
        return np.array([(a, b) for a, b in pairs if a != b or a not in self.no_square], dtype=np.intc).reshape(-1, 2)

    @functools.cached_property
    def units(self) -> np.ndarray:
        return np.array([1 / (width or 1) for width in (self.x.max(axis=1) - self.x.min(axis=1)).tolist()])

    def map_fits(
        self, task: Callable[[LocalFits], Result], w: np.ndarray, centres: np.ndarray, slopes: bool
    ) -> list[Result]:
        """`task` of the fits at each block of `centres`, which has one row for each centre."""
        kernel, d = _local(), len(self.x)
        settings = self.units, self.products, d * (self.degree > 0), d - self.n_parametric, self.q, max(1.0, self.span)

        def run(block: slice) -> Result:
            fits = LocalFits(block.start, *kernel.local_operators(self.x, w, centres[block], *settings, 1 + d * slopes))
            if np.count_nonzero(fits.trouble):
                self.singular = True
                self.empty = self.empty or bool(fits.trouble.max() & kernel.Trouble.NO_WEIGHT)
            return task(fits)

        return parallel_map(run, row_blocks(len(centres), max(1, _BLOCK_VALUES // (len(w) * d))))


@dataclass(frozen=True, eq=False)
class KdTree:
    """The cells between whose vertices a surface is interpolated. `limited` says that the size limit was reached."""

    vertices: np.ndarray
    axes: np.ndarray
    cuts: np.ndarray
    children: np.ndarray
    corners: np.ndarray
    limited: bool
    older: bool

    @classmethod
    def grow(cls, x: np.ndarray, leaf_size: int, limit: int, *, older: bool = False, n_parametric: int = 0) -> "KdTree":
        """Cut cells of more than `leaf_size` points, up to `limit` cells or vertices.

        `older` is the variant of the gam package: a cut moves down a run of ties, and a point on a cut goes up.
        """
        vertices, axes, cuts, children, corners, limited = _cells().grow_tree(
            x, len(x) - n_parametric, leaf_size, limit, older
        )
        return cls(vertices, axes, cuts, children, corners, limited, older)

    def blender(self) -> "Blender":
        return _cells().Blender(self.vertices, self.axes, self.cuts, self.children, self.corners, self.older)

    def blend(self, x: np.ndarray, at_vertices: np.ndarray) -> np.ndarray:
        """The surface at the points `x`. A third axis of `at_vertices` gives one column for each of its surfaces."""
        blender, surfaces = self.blender(), np.ascontiguousarray(np.atleast_3d(at_vertices))
        if x.shape[1] <= _BLEND_ROWS:
            values = blender.blend(x, surfaces)
        else:
            blocks = row_blocks(x.shape[1], _BLEND_ROWS)
            values = np.concatenate(parallel_map(lambda rows: blender.blend(x[:, rows].copy(), surfaces), blocks))
        return values if at_vertices.ndim == 3 else values[:, 0]

    def outside(self, x: np.ndarray) -> np.ndarray:
        """For each variable and point, whether it lies beyond the root cell."""
        low, high = self.vertices[self.corners[0, [0, -1]], :, None]
        return (x < low) | (x > high)


class InterpolatedSmoother:
    """Local fits with weights `w` at a tree's vertices. With `keep` their maps are stored, for many responses."""

    def __init__(self, local: LocalRegression, tree: KdTree, w: np.ndarray, *, keep: bool = False) -> None:
        self.local, self.tree, self.w = local, tree, w
        self._kept: list[LocalFits] = []
        if keep:
            require_memory(len(tree.vertices) * local.q * (8 * len(local.x) + 12), "a local regression of this span")
            self._kept = self._map(lambda fits: fits)

    def _map(self, task: Callable[[LocalFits], Result]) -> list[Result]:
        if self._kept:
            return [task(fits) for fits in self._kept]
        return self.local.map_fits(task, self.w, self.tree.vertices, slopes=True)

    def _checked(self, y: np.ndarray) -> np.ndarray:
        if y.shape != self.w.shape:
            raise ValueError(f"the smoother has {len(self.w)} points, and the response has {len(y)}")
        return y

    def at_vertices(self, y: np.ndarray) -> np.ndarray:
        """The value and the slopes at each vertex."""
        return np.concatenate(self._map(lambda fits: fits.apply(self._checked(y))))

    def at_vertices_with_leverages(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """`at_vertices` and the diagonal of the smoother matrix, from one round of local fits."""
        x, blender = self.local.x, self.tree.blender()
        used = blender.vertices_used(x) if x.size * len(self.tree.vertices) > _BLOCK_VALUES else None
        parts = self._map(
            lambda fits: (
                fits.apply(self._checked(y)),
                *blender.leverage_shares(x, used, fits.first, fits.neighbours, fits.rows),
            )
        )
        values, points, shares = (np.concatenate(part) for part in zip(*parts))
        return values, np.bincount(points, shares, len(y))

    def dense(self) -> np.ndarray:
        """The map from responses to vertices, as an array of vertex by (value, slopes) by point."""
        n = len(self.w)
        require_memory(16 * len(self.tree.vertices) * (len(self.local.x) + 1) * n, "the smoother matrix")
        return np.concatenate(self._map(lambda fits: fits.dense(n)))
