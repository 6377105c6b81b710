"""The smoothers that return just a curve: `supsmu`, `lowess` and `ksmooth`."""

from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, match_choice, public, require_defaults, warn
from rflex.columns.reading import numeric_vector
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, Numbers, Vector
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.smoothers.points import ascending, read_points, run_starts
from rflex.smoothers.weighting import agrees, near_one

if TYPE_CHECKING:
    from rflex.smoothers._supsmu import SuperSmoother

# This puts the quartiles of the normal kernel at a quarter of the bandwidth.
_SD_PER_BANDWIDTH = 0.3706506
# supsmu chooses its spans so erratically that a few rows more or fewer move it by a few percent of the spread of y.
_SPAN_NOISE = 0.05
_BLOCK_PAIRS = 2**22


def super_smoother(n: int, span: float | str, bass: float, periodic: bool = False) -> "SuperSmoother":
    """The kernel for `n` points, with a user's `span` and `bass` checked."""
    if isinstance(span, str):
        match_choice(span, ("cv",), "span, unless it is a number from 0 to 1,")
        span = 0
    settings = as_number(span, "span", minimum=0, maximum=1), as_number(bass, "bass")
    return load_kernel("rflex.smoothers._supsmu").SuperSmoother(n, *settings, periodic)


@public
def supsmu(
    x: Data,
    y: Vector,
    wt: Vector | None = None,
    span: float | str = "cv",
    periodic: bool = False,
    bass: float = 0,
    trace: bool = False,
) -> NamedList:
    """Friedman's super smoother: running lines whose span is chosen at each point by cross-validation.

    Parameters
    ----------
    x, y : array-like
        Points with a missing or infinite value are dropped, with a warning.
    wt : array-like, optional
        Weights.
    span : "cv" or float
        A number up to 1 fixes the share of the points in each window.
    periodic : bool
        Whether x lies in [0, 1] and wraps round.
    bass : float
        Values up to 10 favour wider spans.
    trace : bool
        Not implemented.

    Returns
    -------
    NamedList
        `x`, the distinct values in ascending order, and `y`, the smooth.

    References
    ----------
    Friedman (1984), A variable span smoother, Laboratory for Computational Statistics, Stanford University, technical
    report 5.

    Examples
    --------
    >>> cars = data("cars")
    >>> supsmu(cars.speed, cars.dist).y[:3].round(3).tolist()
    [3.216, 13.089, 15.953]
    """
    require_defaults("supsmu", trace=(trace, False))
    x, y, w, _ = read_points(x, y, wt, weights_name="wt", drops_non_finite=True)
    w = np.ones(len(x)) if w is None else w
    usable = np.isfinite(x) & np.isfinite(y) & np.isfinite(w)
    if dropped := len(x) - int(np.count_nonzero(usable)):
        if dropped == len(x):
            raise ValueError("every point has a missing or infinite x, y or wt")
        warn(f"{dropped} observation{'s' * (dropped > 1)} with NA, NaN or Inf deleted")
        x, y, w = x[usable], y[usable], w[usable]
    if (periodic := as_flag(periodic, "periodic")) and (x.min() < 0 or x.max() > 1 or len(x) < 4):
        raise ValueError("with periodic=True there must be at least four points, and x must lie between 0 and 1")
    if not (n_counted := np.count_nonzero(w)):
        raise ValueError("wt is zero at every point that has a finite x and y")
    w = w if wt is None else near_one(w)
    curve = _super_smooth(x, y, w, span, bass, periodic)
    if n_counted < len(w):
        # R's spans count the points without weight.
        x, y, w = x[w > 0], y[w > 0], w[w > 0]
        right = _super_smooth(x, y, w, span, bass, periodic)
        if not agrees(np.interp(x, curve["x"], curve["y"]), np.interp(x, right["x"], right["y"]), y, w, _SPAN_NOISE):
            curve["y"] = np.interp(curve["x"], right["x"], right["y"])
    return curve


def _super_smooth(
    x: np.ndarray, y: np.ndarray, w: np.ndarray, span: float | str, bass: float, periodic: bool
) -> NamedList:
    order = ascending(x)
    ordered_x = x.take(order)
    distinct = run_starts(ordered_x)
    if not distinct.all():
        # Windows cut through ties, so their order matters.
        by_y = ascending(y)
        order = by_y.take(ascending(x.take(by_y)))
    smooth = super_smoother(len(x), span, bass, periodic).smooth(ordered_x, y.take(order), w.take(order))
    return NamedList(x=ordered_x[distinct], y=smooth[distinct])


@public
def lowess(x: Data, y: Vector | None = None, f: float = 2 / 3, iter: int = 3, delta: float | None = None) -> NamedList:
    """Cleveland's robust locally weighted lines.

    Parameters
    ----------
    x, y : array-like
        Without `y`, `x` is two columns, or a series to smooth against its positions.
    f : float
        The share of the points in each local fit.
    iter : int
        The number of further rounds, which weigh outliers down.
    delta : float, optional
        The smooth is interpolated over gaps of this size in x; by default 1% of the range.

    Returns
    -------
    NamedList
        `x` in ascending order, ties kept, and `y`, the smooth.

    References
    ----------
    Cleveland (1979), Robust locally weighted regression and smoothing scatterplots, Journal of the American Statistical
    Association 74.

    Examples
    --------
    >>> lowess(data("cars")).y[:3].round(3).tolist()
    [4.965, 4.965, 13.124]
    """
    x, y, _, _ = read_points(x, y)
    share, rounds = as_number(f, "f", above=0), as_count(iter, "iter", maximum=2**31)
    order = ascending(x)
    x = x.take(order)
    gap = 0.01 * (x[-1] - x[0]) if delta is None else as_number(delta, "delta", minimum=0)
    neighbours = int(min(max(2, share * len(x) + 1e-7), len(x)))
    smooth = load_kernel("rflex.smoothers._nearby").lowess_sorted(x, y.take(order), neighbours, rounds, gap)
    return NamedList(x=x, y=smooth)


@public
def ksmooth(
    x: Data,
    y: Vector,
    kernel: str = "box",
    bandwidth: float = 0.5,
    range_x: Numbers | None = None,
    n_points: int | None = None,
    x_points: Numbers | None = None,
) -> NamedList:
    """The Nadaraya-Watson kernel regression estimate.

    Parameters
    ----------
    x, y : array-like
    kernel : {"box", "normal"}
    bandwidth : float
        Each kernel has its quartiles a quarter of this from its centre.
    range_x : pair of float, optional
        The ends of the grid; by default those of x.
    n_points : int, optional
        The size of the grid; by default the number of points, and at least 100.
    x_points : array-like, optional
        Where to evaluate, in place of a grid.

    Returns
    -------
    NamedList
        `x` in ascending order, and `y`, the smooth, which is NaN where no point is within reach.

    References
    ----------
    Nadaraya (1964), On estimating regression, Theory of Probability and Its Applications 9.

    Watson (1964), Smooth regression analysis, Sankhyā A 26.

    Examples
    --------
    >>> cars = data("cars")
    >>> ksmooth(cars.speed, cars.dist, "normal", bandwidth=5, x_points=[10, 20]).y.round(2).tolist()
    [23.83, 54.17]
    """
    is_box = match_choice(kernel, ("box", "normal"), "kernel") == "box"
    width = as_number(bandwidth, "bandwidth", above=0)
    x, y, _, _ = read_points(x, y)
    order = ascending(x)
    x, y = x.take(order), y.take(order)
    if x_points is None:
        centres = _grid((x[0], x[-1]) if range_x is None else numeric_vector(range_x, "range_x"), n_points, len(x))
    else:
        centres = np.sort(numeric_vector(x_points, "x_points"))
    if not np.isfinite(centres).all():
        raise ValueError(f"{'range_x' if x_points is None else 'x_points'} has missing or infinite values")
    nearby, sd = load_kernel("rflex.smoothers._nearby"), _SD_PER_BANDWIDTH * width
    starts, stops = nearby.kernel_windows(x, centres, width / 2 if is_box else 4 * sd)
    if is_box or not len(centres):
        return NamedList(x=centres, y=nearby.box_means(y, starts, stops))
    blocks = row_blocks(len(centres), max(1, _BLOCK_PAIRS // len(x)))
    means = parallel_map(lambda at: nearby.normal_means(x, y, centres[at], starts[at], stops[at], sd), blocks)
    return NamedList(x=centres, y=np.concatenate(means))


def _grid(ends: tuple[float, float] | np.ndarray, n_points: int | None, n: int) -> np.ndarray:
    if len(ends) != 2 or ends[0] > ends[1]:
        raise ValueError("range_x must be two numbers, the smaller first")
    size = max(100, n) if n_points is None else as_count(n_points, "n_points", minimum=1)
    require_memory(40 * size, f"n_points={size}")
    return np.linspace(ends[0], ends[1], size)
