"""What backfitting asks of a smoother, and the three kinds: splines, local regression, and the user's own.

A smoother works on a term's points, into which tied rows are merged. It supplies only what is left of a smooth after
the term's polynomial part, which the linear step fits (the modified backfitting of Buja, Hastie and Tibshirani, 1989).
"""

import functools
import inspect
import math
from collections.abc import Mapping

import numpy as np

from rflex.arguments import warn
from rflex.backfitting._sweeps import TermUpdater, group_sorted
from rflex.backfitting.curves import Curve, JoinedPoints, LocalSurface, SplineCurve
from rflex.backfitting.terms import SmoothingFunction, SmoothTerm, polynomials, rounded
from rflex.linear.least_squares import least_squares
from rflex.numerics._sort import stable_order
from rflex.smoothers import splines
from rflex.smoothers.local_regression import InterpolatedSmoother, KdTree, LocalRegression

SINGLE_PRECISION_THIRD = float(np.float32(0.333))
MOST_PROBES = 200
MOST_DENSE_ENTRIES = 10_000


class Smoother:
    """`points` has a row for each variable, `group` gives each data row's point, and `values` is the function there."""

    weight_floor = 0.0
    left_out: np.ndarray | None = None  # marks rows without weight that have no point of their own

    def __init__(self, term: SmoothTerm, points: np.ndarray, group: np.ndarray) -> None:
        self.term, self.points, self.group = term, np.ascontiguousarray(points), group
        self.values = np.zeros(points.shape[1])
        self.polynomials = polynomials(points, term.degree)

    def set_weights(self, row_weights: np.ndarray) -> None:
        self.weights = np.bincount(self.group, row_weights, len(self.values))
        self.basis_weights = np.where(self.weights > 0, self.weights, self.weight_floor)
        self.line = least_squares(self.polynomials.T, self.values, self.basis_weights)
        self.basis = self.line.inverse_root.T @ self.polynomials
        self.updater = TermUpdater(self.group, row_weights, self.weights, self.basis_weights, self.basis, self.values)
        self.prepare()

    def prepare(self) -> None:
        """Do all that depends on the weights but not on the response."""

    def begin_sweep(self, uses_best: bool) -> None:
        """R's spline is not the same in every sweep; the other smoothers are."""

    def smooth(self, y: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def finish(self, y: np.ndarray) -> tuple[Curve, np.ndarray]:
        """The curve that predicts new rows, from the last partial residuals, and each point's variance factor."""
        raise NotImplementedError

    def variance_factors(self, leverages: np.ndarray) -> np.ndarray:
        is_used = self.weights > 0
        return np.where(is_used, leverages / np.where(is_used, self.weights, 1) - (self.basis**2).sum(axis=0), 0)

    def polynomial_part(self, smooth: np.ndarray) -> np.ndarray:
        """Its coefficients on the term's polynomials."""
        return self.line.inverse_root @ (self.basis @ (self.basis_weights * smooth))


def merge_ties(term: SmoothTerm, x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """R merges values that agree to 6 digits. Returns those, each row's point and each point's last row."""
    values = rounded(x)
    group, last_rows = group_sorted(values, stable_order(values))
    if (m := len(last_rows)) < 4:
        raise ValueError(f"{term.label} has {m} distinct values, and a smooth needs at least 4; make it a plain term")
    return values, group, last_rows


def knot_count(n_distinct: int) -> int:
    """That of `smooth_spline`, except at 200 values, where R's two functions round to either side of 100."""
    return 100 if n_distinct == 200 else splines.default_knot_count(n_distinct)


class Spline(Smoother):
    def __init__(self, term: SmoothTerm, x: np.ndarray) -> None:
        values, group, last_rows = merge_ties(term, x[0])
        distinct = values[last_rows]
        super().__init__(term, distinct[None], group)
        self.origin, self.width = distinct[0], distinct[-1] - distinct[0]
        self.unit, m = (distinct - self.origin) / self.width, len(distinct)
        count = knot_count(m)
        self.knots = splines.knot_sequence(self.unit[np.arange(count) * (m - 1) // (count - 1)])
        self.spline = splines.spline_smoother(self.unit, self.knots, SINGLE_PRECISION_THIRD)

    def prepare(self) -> None:
        self.spline.set_weights(self.weights)
        if "spar" in self.term.settings:
            self.best = self.last = self.term.settings["spar"]
            self._require(self.spline.set_spar(self.best))
        else:
            goal = self.term.settings["df"] + 1
            search = functools.partial(
                self.spline.search, splines.kernel().Criterion.MATCH_DF, df=goal, high=2, maxit=200
            )
            self._require(search())
            splines.search_beyond(self.spline, search, 2, goal, self.unit, self.weights)
            self._require(self.spline.df < 1.1 * goal)
            self.best, self.last = self.spline.spar, self.spline.last_spar

    def _require(self, was_factored: bool) -> None:
        if not was_factored:
            raise ValueError(
                f"the spline of {self.term.label} is singular: its values or weights are too uneven for so much or so "
                "little smoothing; change df or spar, or transform the variable"
            )

    def begin_sweep(self, uses_best: bool) -> None:
        # R's search ends at the last spar that it tried, and only some of its sweeps go back to the best one.
        spar = self.best if uses_best else self.last
        if spar != self.spline.last_spar:
            self._require(self.spline.set_spar(spar))

    def smooth(self, y: np.ndarray) -> np.ndarray:
        return self.spline.fit(y)[1]

    def finish(self, y: np.ndarray) -> tuple[Curve, np.ndarray]:
        leverages = self.spline.leverages()
        self._require(splines.is_accurate(self.spline, self.unit, self.weights, leverages))
        factors = self.variance_factors(leverages)
        self.begin_sweep(uses_best=False)
        return SplineCurve(self.origin, self.width, self.knots, self.spline.fit(y)[0]), factors


class LocalPolynomial(Smoother):
    weight_floor = 1e-10

    def __init__(self, term: SmoothTerm, x: np.ndarray) -> None:
        if len(x) > 2:
            raise NotImplementedError(f"{term.label} has {len(x)} variables, and lo() takes one or two")
        if len(x) == 1:
            _, group, last_rows = merge_ties(term, x[0])
            super().__init__(term, x[:, last_rows], group)
        else:
            super().__init__(term, x, np.arange(x.shape[1], dtype=np.intc))
            if not np.ptp(x, axis=1).all():
                raise ValueError(f"a variable of {term.label} is constant")
        m, span = len(self.values), term.settings["span"]
        neighbours = min(m, math.floor(m * span))
        if neighbours <= len(self.polynomials):
            raise ValueError(
                f"the span of {term.label} covers {neighbours} of its {m} distinct points, too few for "
                f"{len(self.polynomials)} local coefficients; raise span"
            )
        self.local = LocalRegression(self.points, neighbours, span, term.degree)
        limit = int(200 + 300 * (1 - 1 / math.log(max(m - 200, 3))))
        self.tree = KdTree.grow(self.points, math.floor(m * (span / 5)), limit, older=True)
        if self.tree.limited:
            warn(f"the span of {term.label} is too small for its tree of {limit} cells, so the fit is coarser")
        # With few points, two small matrices are quicker in each sweep than a walk of the tree.
        size = len(self.tree.vertices) * (len(x) + 1)
        self.from_vertices = None
        if m * size <= MOST_DENSE_ENTRIES:
            self.from_vertices = self.tree.blend(self.points, np.eye(size).reshape(-1, len(x) + 1, size))

    def prepare(self) -> None:
        self.fits = InterpolatedSmoother(self.local, self.tree, self.weights, keep=True)
        if self.local.empty:
            raise ValueError(f"{self.term.label} has a neighbourhood of ties or zero weights alone; raise span")
        if self.from_vertices is not None:
            self.to_vertices = self.fits.dense().reshape(-1, len(self.values))

    def smooth(self, y: np.ndarray) -> np.ndarray:
        if self.from_vertices is not None:
            return self.from_vertices @ (self.to_vertices @ y)
        return self.tree.blend(self.points, self.fits.at_vertices(y))

    def finish(self, y: np.ndarray) -> tuple[Curve, np.ndarray]:
        if self.local.singular:
            warn(f"some local fits of {self.term.label} are singular, and a pseudo-inverse was used; raise span")
        at_vertices, leverages = self.fits.at_vertices_with_leverages(y)
        part = self.polynomial_part(self.tree.blend(self.points, at_vertices))
        return LocalSurface(self.tree, at_vertices, self.term.degree, part), self.variance_factors(leverages)


class UsersSmoother(Smoother):
    """A function of (x, y), which sees every row in the order of x, ties unmerged."""

    def __init__(self, term: SmoothTerm, x: np.ndarray, function: SmoothingFunction) -> None:
        order = stable_order(x[0])
        group = np.empty(len(order), dtype=np.intc)
        group[order] = np.arange(len(order))
        super().__init__(term, x[:, order], group)
        if len(np.unique(x)) < 4:
            raise ValueError(f"{term.label} has fewer than 4 distinct values; make it a plain term")
        self.function, self.options = function, term.settings
        parameters = inspect.signature(function).parameters
        self.weights_name = next((name for name in ("w", "wt", "weights") if name in parameters), None)

    def prepare(self) -> None:
        self.used: slice | np.ndarray = slice(None) if self.weights.all() else self.weights > 0
        weights = self.weights[self.used]
        if self.weights_name:
            self.options = self.term.settings | {self.weights_name: weights}
        elif np.ptp(weights) > 1e-12 * weights[0]:
            raise ValueError(
                f"the smoother of {self.term.label} takes no weights, which weights= and most families need; "
                "give it an argument named w"
            )

    def smooth(self, y: np.ndarray) -> np.ndarray:
        x = self.points[0][self.used]
        result = self.function(x.copy(), y[self.used].copy(), **self.options)
        if isinstance(result, Mapping) or (hasattr(result, "x") and hasattr(result, "y")):
            parts = (result["x"], result["y"]) if isinstance(result, Mapping) else (result.x, result.y)
            along, heights = (np.asarray(part, dtype=float) for part in parts)
            if along.ndim != 1 or along.shape != heights.shape or (np.diff(along) < 0).any():
                raise ValueError(
                    f"the smoother of {self.term.label} must return x in ascending order, with a y for each"
                )
            smooth = np.interp(self.points[0], along, heights)
        elif np.shape(result) != x.shape:
            raise ValueError(
                f"the smoother of {self.term.label} must return one value for each of its {len(x)} points, or an "
                f"object with x and y; it returned a {type(result).__name__} of shape {np.shape(result)}"
            )
        else:
            smooth = np.interp(self.points[0], x, np.asarray(result, dtype=float))
            smooth[self.used] = result
        if not np.isfinite(smooth).all():
            raise ValueError(f"the smoother of {self.term.label} returned missing or infinite values")
        return smooth

    def _remainder(self, y: np.ndarray) -> np.ndarray:
        smooth = self.smooth(y)
        return smooth - self.polynomial_part(smooth) @ self.polynomials

    def finish(self, y: np.ndarray) -> tuple[Curve, np.ndarray]:
        """A point's leverage is found by nudging its response. Of many points only some are, the ends most densely."""
        used = np.flatnonzero(self.weights)
        probed = used
        if len(used) > MOST_PROBES:
            places = (1 - np.cos(np.linspace(0, np.pi, MOST_PROBES))) / 2
            probed = used[np.unique(np.rint(places * (len(used) - 1)).astype(int))]
        base, nudge, factors = self._remainder(y), 0.1 * (y[used].std() or 1), []
        for point in probed:
            nudged = y.copy()
            nudged[point] += nudge
            factors.append((self._remainder(nudged)[point] - base[point]) / nudge / self.weights[point])
        distinct, tie = np.unique(self.points[0], return_inverse=True)
        curve = JoinedPoints(distinct, np.bincount(tie, self.values) / np.bincount(tie))
        return curve, np.interp(np.arange(len(y)), probed, factors) * (self.weights > 0)


class Gapped(Smoother):
    """A smoother of the rows that have its variables. The others share one more point, at which the function is 0."""

    def __init__(self, inner: Smoother, is_known: np.ndarray) -> None:
        self.inner, self.is_known, self.term, m = inner, is_known, inner.term, len(inner.values)
        self.group = np.full(len(is_known), m, dtype=np.intc)
        self.group[is_known], self.values = inner.group, np.zeros(m + 1)
        inner.values = self.values[:m]
        if inner.left_out is not None:
            self.left_out = is_known.copy()
            self.left_out[is_known] = inner.left_out

    def set_weights(self, row_weights: np.ndarray) -> None:
        inner = self.inner
        inner.set_weights(row_weights[self.is_known])
        self.line, basis = inner.line, np.pad(inner.basis, ((0, 0), (0, 1)))
        weights, basis_weights = np.append(inner.weights, 0), np.append(inner.basis_weights, 0)
        self.updater = TermUpdater(self.group, row_weights, weights, basis_weights, basis, self.values)

    def begin_sweep(self, uses_best: bool) -> None:
        self.inner.begin_sweep(uses_best)

    def smooth(self, y: np.ndarray) -> np.ndarray:
        return np.append(self.inner.smooth(y[:-1]), 0)

    def finish(self, y: np.ndarray) -> tuple[Curve, np.ndarray]:
        # Residuals are orthogonal to the polynomials over all rows, not over these. A spline would keep that part.
        inner, y = self.inner, y[:-1]
        curve, factors = inner.finish(y - inner.polynomial_part(y) @ inner.polynomials)
        return curve, np.append(factors, 0)


def smoother_for(
    term: SmoothTerm, x: np.ndarray, own: Mapping[str, SmoothingFunction], has_weight: np.ndarray
) -> Smoother:
    """Rows without weight are left out, since they would count in a span and take knots."""
    if np.count_nonzero(is_missing := np.isnan(x)):
        is_known = ~is_missing.any(axis=0)
        return Gapped(smoother_for(term, x[:, is_known], own, has_weight[is_known]), is_known)
    if term.kind in own:
        return UsersSmoother(term, x, own[term.kind])
    kind = Spline if term.kind == "s" else LocalPolynomial
    if has_weight.all() or ("df" in term.settings and _leaves_enough_knots(x[0], has_weight)):
        return kind(term, x)
    smoother = kind(term, x[:, has_weight])
    group = np.zeros(len(has_weight), dtype=np.intc)
    group[has_weight] = smoother.group
    smoother.group, smoother.left_out = group, ~has_weight
    return smoother


def _leaves_enough_knots(x: np.ndarray, has_weight: np.ndarray) -> bool:
    """A spline of given df hardly depends on its knots, so R's are kept if most of them lie among rows with weight."""
    counted = np.unique(x[has_weight])
    return len(counted) >= max(4, len(np.unique(x)) / 2) and np.ptp(x) <= 2 * np.ptp(counted)
