"""A gam's smooths, their derivatives and their differences, each with its limits."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.additive.inference.confidence import Confidence
from rflex.additive.inference.estimates import Estimates, Stretch
from rflex.additive.inference.group_means import group_mean_rows
from rflex.additive.inference.points import (
    Points,
    data_points,
    derivative_rows,
    fitted_range,
    grid_points,
    numeric_positions,
    smooth_rows,
)
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_flag, positions_of, public
from rflex.columns.column import Column
from rflex.hints import Picks, Table
from rflex.model import Model

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix
    from rflex.additive.smooths.smooth import Smooth

_HELD_ENTRIES = 2**23  # up to this size, rows are made once for the values, the errors and the draws


@public
def smooth_estimates(
    object: Model[GamState],
    select: Picks = None,
    *,
    n: int = 100,
    data: Table | None = None,
    level: float = 0.95,
    interval: str = "confidence",
    unconditional: bool = False,
    n_sim: int = 10_000,
) -> Estimates:
    """Each smooth of a gam on a grid, with its limits. `plot` draws the result.

    Parameters
    ----------
    object : gam
    select : str, int or list, optional
        Labels of smooths, or their numbers from 1. "s(x)" stands for all its levels of a `by` factor too.
    n : int
        The number of values along a covariate. Those after a smooth's second take three.
    data : DataFrame, optional
        The points to use in place of the grid.
    level : float
    interval : str
        "confidence" limits hold at each point, and "simultaneous" ones at all the points of a smooth at once.
    unconditional : bool
        Allow for the uncertainty of the smoothing parameters, after REML or ML.
    n_sim : int
        The number of draws for simultaneous limits, from R's random stream.

    Returns
    -------
    DataFrame
        The columns `smooth`, the covariates, `estimate`, `se`, `lower_ci` and `upper_ci`.

    References
    ----------
    Ruppert, Wand and Carroll (2003), Semiparametric Regression, section 6.5.

    Examples
    --------
    >>> smooth_estimates(gam("accel ~ s(times)", data("mcycle")), n=3).times.tolist()
    [2.4, 30.0, 57.6]
    """
    fit = gam_state(object, "smooth_estimates")
    reader = _Reader.of(fit, n, data, Confidence.of(fit, level, interval, unconditional, n_sim))
    stretches = [reader.values_of(smooth) for smooth in chosen_smooths(fit, select)]
    return reader.table(stretches, "estimate", "partial effect")


@public
def derivatives(
    object: Model[GamState],
    select: Picks = None,
    *,
    order: int = 1,
    focal: str | None = None,
    n: int = 100,
    data: Table | None = None,
    level: float = 0.95,
    interval: str = "confidence",
    unconditional: bool = False,
    n_sim: int = 10_000,
) -> Estimates:
    """The slope or the curvature of each smooth, with its limits. `plot` marks where they exclude zero.

    Parameters
    ----------
    object : gam
    select, n, data, level, interval, unconditional, n_sim
        As in `smooth_estimates`. By default, every smooth that has a numeric covariate.
    order : int
        1 or 2.
    focal : str, optional
        The covariate to differentiate along. By default a surface is differentiated along each in turn.

    Returns
    -------
    DataFrame
        The columns `smooth`, `focal` if there is a surface, the covariates, `derivative`, `se`, `lower_ci` and
        `upper_ci`. Derivatives are on the scale of the link.

    References
    ----------
    Simpson (2018), Modelling palaeoecological time series using generalised additive models, Frontiers in Ecology and
    Evolution 6, 149.

    Examples
    --------
    >>> slopes = derivatives(gam("accel ~ s(times)", data("mcycle")))
    >>> round(float(slopes.times[slopes.derivative.idxmax()]), 1)
    25.8
    """
    fit, order = gam_state(object, "derivatives"), as_count(order, "order", minimum=1, maximum=2)
    reader = _Reader.of(fit, n, data, Confidence.of(fit, level, interval, unconditional, n_sim))
    smooths = chosen_smooths(fit, select)
    has_surface = any(len(numeric_positions(fit, smooth)) > 1 for smooth in smooths)
    wanted = "a numeric covariate" if focal is None else f"the numeric covariate {focal!r}"
    stretches = []
    for smooth in smooths:
        positions = [i for i in numeric_positions(fit, smooth) if focal in (None, smooth.term[i])]
        if not positions and select is not None:
            raise ValueError(f"a derivative needs {wanted}, which {smooth.label} does not have")
        for position in positions:
            low, high = fitted_range(fit, smooth, position)
            rows_at = partial(derivative_rows, smooth, position=position, order=order, span=high - low)
            keys = {"smooth": smooth.label} | ({"focal": smooth.term[position]} if has_surface else {})
            stretches.append(reader.stretch(dict(keys), reader.points(smooth), _columns(smooth), rows_at))
    if not stretches:
        raise ValueError(f"a derivative needs {wanted}, which none of {', '.join(s.label for s in smooths)} has")
    return reader.table(stretches, "derivative", "derivative" if order == 1 else "second derivative")


@public
def difference_smooths(
    object: Model[GamState],
    select: Picks = None,
    *,
    group_means: bool = False,
    n: int = 100,
    data: Table | None = None,
    level: float = 0.95,
    interval: str = "confidence",
    unconditional: bool = False,
    n_sim: int = 10_000,
) -> Estimates:
    """The difference between the smooths of each pair of levels of a `by` factor, with its limits.

    Parameters
    ----------
    object : gam
    select : str or list, optional
        Labels without the level, such as "s(x)". By default, every smooth with a `by` factor.
    group_means : bool
        Add the difference of the levels' means. Otherwise the centred curves are compared.
    n, data, level, interval, unconditional, n_sim
        As in `smooth_estimates`. Simultaneous limits hold for one pair at a time.

    Returns
    -------
    DataFrame
        The columns `smooth`, `level_1`, `level_2`, the covariates, `diff`, `se`, `lower_ci` and `upper_ci`. `diff` is
        the first level's smooth less the second's, on the scale of the link.

    References
    ----------
    Wood (2017), Generalized Additive Models: An Introduction with R, second edition.

    Examples
    --------
    >>> fit = gam("Sepal.Width ~ Species + s(Sepal.Length, by=Species)", data("iris"))
    >>> difference_smooths(fit, select="s(Sepal.Length)", n=2).level_2.tolist()[::2]
    ['versicolor', 'virginica', 'virginica']
    """
    fit, with_means = gam_state(object, "difference_smooths"), as_flag(group_means, "group_means")
    reader = _Reader.of(fit, n, data, Confidence.of(fit, level, interval, unconditional, n_sim))
    terms = _terms_by_level(fit)
    if not terms:
        raise ValueError("difference_smooths() needs a smooth with a factor as by, such as s(x, by=group)")
    labels, stretches = list(terms), []
    for label in (labels[i] for i in _picked(select, labels)):
        first = terms[label][0]
        assert first.by_variable is not None
        kind, points = fit.covariates[first.by_variable].type, reader.points(first, by_level=False)
        mean_columns, means = group_mean_rows(fit, first) if with_means else ([], np.zeros((len(kind.levels), 0)))
        for (one, name_1), (other, name_2) in itertools.combinations(enumerate(kind.categories or kind.levels), 2):
            # An ordered factor has no smooth for its first level.
            pair = [(s, 1 if s.by_code == one else -1) for s in terms[label] if s.by_code in (one, other)]
            columns = [*mean_columns, *(column for smooth, _ in pair for column in _columns(smooth))]
            rows_at = partial(_difference_rows, pair, means[one] - means[other])
            keys = {"smooth": label, "level_1": name_1, "level_2": name_2}
            stretches.append(reader.stretch(keys, points, columns, rows_at))
    return reader.table(stretches, "diff", "difference")


@dataclass(frozen=True, eq=False)
class _Reader:
    fit: GamState
    n: int
    data: Table | None
    confidence: Confidence

    @classmethod
    def of(cls, fit: GamState, n: int, data: Table | None, confidence: Confidence) -> Self:
        return cls(fit, as_count(n, "n", minimum=2), data, confidence)

    def points(self, smooth: Smooth, by_level: bool = True) -> Points:
        if self.data is None:
            return grid_points(self.fit, smooth, self.n)
        return data_points(self.fit, smooth, self.data, by_level)

    def stretch(
        self,
        keys: dict[str, object],
        points: Points,
        columns: Sequence[int],
        rows_at: Callable[[list[Column]], np.ndarray],
    ) -> Stretch | None:
        """The function whose `rows_at` the points multiply the coefficients at `columns`; None without points."""
        return self._stretch_of(keys, points, np.array(columns), points.matrix(len(columns), rows_at))

    def values_of(self, smooth: Smooth) -> Stretch | None:
        from rflex.additive.smooths.columns import eliminated_matrix

        keys: dict[str, object] = {"smooth": smooth.label}
        points = self.points(smooth)
        if smooth.is_eliminated and len(points.covariates[0]):
            return self._stretch_of(keys, points, np.array(_columns(smooth)), eliminated_matrix(smooth, *points))
        return self.stretch(keys, points, _columns(smooth), partial(smooth_rows, smooth))

    def _stretch_of(
        self, keys: dict[str, object], points: Points, chosen: np.ndarray, matrix: ModelMatrix
    ) -> Stretch | None:
        if not matrix.n_rows:
            return None
        if matrix.n_rows * matrix.n_columns <= _HELD_ENTRIES:
            matrix = matrix.held()
        values = matrix.times(self.fit.coefficients[chosen])
        errors, multiple = self.confidence.spread(matrix, chosen)
        return Stretch(keys, points.shown, (values, errors, values - multiple * errors, values + multiple * errors))

    def table(self, stretches: list[Stretch | None], value: str, title: str) -> Estimates:
        if not any(stretches):
            raise ValueError("data has no complete rows for the chosen smooths")
        return Estimates.of([stretch for stretch in stretches if stretch], value, title)


def _columns(smooth: Smooth) -> range:
    return range(smooth.columns.start, smooth.columns.stop)


def _difference_rows(pair: list[tuple[Smooth, int]], means: np.ndarray, covariates: list[Column]) -> np.ndarray:
    shared = pair[0][0].basis.evaluate(covariates)
    constant = np.broadcast_to(means, (len(shared), len(means)))
    return np.hstack([constant, *(sign * smooth.own_columns(shared) for smooth, sign in pair)])


def _terms_by_level(fit: GamState) -> dict[str, list[Smooth]]:
    """The smooths of each term with a `by` factor, under "s(x)", or "s(x):group" if two terms share that."""
    by_level = (smooth for smooth in fit.smooths if smooth.by_code is not None)
    terms = [list(group) for _, group in itertools.groupby(by_level, key=lambda smooth: smooth.term_number)]
    long = [first.label.removesuffix(first.by_level or "") for first, *_ in terms]
    short = [label.removesuffix(f":{first.by}") for label, (first, *_) in zip(long, terms)]
    return {own if short.count(own) == 1 else full: term for own, full, term in zip(short, long, terms)}


def _picked(select: Picks, labels: list[str]) -> list[int]:
    """The positions of the chosen labels. A label that is not there itself stands for those that add a `by` to it."""
    if select is None:
        return list(range(len(labels)))
    unspaced, positions = [label.replace(" ", "") for label in labels], []
    for item in np.array(select, dtype=object).ravel().tolist():
        if not isinstance(item, str):
            positions += positions_of(item, labels, "select")
            continue
        wanted = item.replace(" ", "")
        found = [i for i, label in enumerate(labels) if label == item] or [
            i for i, label in enumerate(unspaced) if label == wanted or label.startswith(f"{wanted}:")
        ]
        if not found:
            raise ValueError(f"select names {item!r}, but the smooths to choose from are {', '.join(labels)}")
        positions += found
    if not positions:
        raise ValueError(f"select is empty; the smooths to choose from are {', '.join(labels)}")
    return list(dict.fromkeys(positions))


def chosen_smooths(fit: GamState, select: Picks) -> list[Smooth]:
    if not fit.smooths:
        raise ValueError("the model has no smooths")
    return [fit.smooths[i] for i in _picked(select, [smooth.label for smooth in fit.smooths])]
