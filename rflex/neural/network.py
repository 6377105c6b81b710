"""Trains a network on arrays."""

import contextlib
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number
from rflex.base.random import borrowed_stream
from rflex.columns.labelled import in_label_order
from rflex.columns.vectors import read_numbers
from rflex.hints import Numbers
from rflex.neural.layout import Layout, kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.sums import column_means
from rflex.numerics.threads import parallel_map, thread_count

# Threads meet after every pass, which pays only if each has about half a millisecond of work.
_PRODUCTS_PER_THREAD = 10_000_000
_MOST_ITERATIONS = 2**31 - 1


class Controls(NamedTuple):
    """The arguments that steer the minimiser, as the user gave them."""

    decay: Numbers
    maxit: int
    trace: bool
    MaxNWts: float
    abstol: float
    reltol: float
    n_jobs: int | None


class Trained(NamedTuple):
    start: np.ndarray
    weights: np.ndarray
    value: float
    converged: bool
    decay: np.ndarray | float


def check_size(layout: Layout, n_rows: int, controls: Controls) -> None:
    """Call this before anything with an entry for each weight is made."""
    count = layout.n_weights
    if count > as_number(controls.MaxNWts, "MaxNWts", finite=False):
        raise ValueError(f"too many ({count}) weights; pass MaxNWts={count} to allow them")
    n_units = 3 * layout.n_inputs + layout.n_hidden + 5 * layout.n_outputs
    curvature = 4 * count**2 if as_count(controls.maxit, "maxit") else 0
    require_memory(curvature + 64 * count + 8 * n_rows * n_units, f"a network of {count:,} weights on {n_rows:,} rows")


def per_weight(values: Numbers, name: str, layout: Layout, allow_one: bool = False) -> np.ndarray:
    """A finite number for each weight, as a new array. A Series may label them as `coef` does."""
    if isinstance(values, pd.Series):
        values = in_label_order(values, itertools.chain(*layout.weight_names()), name)
    numbers = np.array([values], dtype=np.float64) if type(values) in (int, float) else read_numbers(values, name, True)
    numbers = numbers.ravel(order="F")
    if len(numbers) != layout.n_weights and not (allow_one and len(numbers) == 1):
        wanted = f"{'one value, or ' * allow_one}one value for each of the {layout.n_weights} weights"
        raise ValueError(f"{name} must have {wanted}; got {len(numbers)}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must not have missing or infinite values")
    return numbers


def train(
    layout: Layout,
    x: np.ndarray,
    y: np.ndarray,
    case_weights: np.ndarray | None,
    start: np.ndarray | float,
    mask: np.ndarray | None,
    controls: Controls,
    target_unit: float = 1.0,
    say: Callable[[str], None] = print,
) -> Trained:
    """Minimise the criterion over the weights that `mask` frees. `start` is the weights, or `rang` to draw them.

    The criterion is reported for targets `target_unit` times as large as `y`. `say` takes the lines of the trace.
    """
    count = layout.n_weights
    decay = per_weight(controls.decay, "decay", layout, allow_one=True)
    if decay.min() < 0:
        raise ValueError(f"decay must not be negative; got {decay.min():g}")
    if layout.loss == "censored" and ((y != 0) & (y != 1)).any():
        raise ValueError("with censored=True the response must be 1 for each class that a row may be in, and else 0")
    maxit = min(as_count(controls.maxit, "maxit"), _MOST_ITERATIONS)
    abstol, reltol = as_number(controls.abstol, "abstol", finite=False), as_number(controls.reltol, "reltol")
    trace = as_flag(controls.trace, "trace")
    free = np.arange(count, dtype=np.intp) if mask is None else mask.nonzero()[0]
    n_parts = max(1, min(thread_count(controls.n_jobs), len(x) * count // _PRODUCTS_PER_THREAD))
    case_weights = np.ones(len(x)) if case_weights is None else np.ascontiguousarray(case_weights)
    # With so little weight in all, the criterion would start near abstol, and R would stop at once.
    unit = 1.0 if (total := float(case_weights.sum())) > 0.5 else total / np.count_nonzero(case_weights)
    decays = np.full(count, decay / unit)
    network = kernel().Network(layout, x, y, case_weights / unit, decays, free, parallel_map, n_parts)
    unit *= target_unit**2

    def report(iteration: int, value: float) -> None:
        say(f"iter{iteration:4d} value {value * unit:f}")

    with borrowed_stream() as stream:
        weights = start if isinstance(start, np.ndarray) else -start + (start + start) * stream.uniforms(count)
        start, value = weights.copy(), network.criterion(weights)
        if maxit and not math.isfinite(value):
            raise ValueError("the criterion is not finite at the starting weights; rescale the data or the weights")
    if trace:
        say(f"# weights:  {count}" + (f" ({len(free)} variable)" if len(free) < count else ""))
    iterations = -1
    if maxit:
        if trace:
            say(f"initial  value {value * unit:f} ")
        weights, value, iterations = network.minimise(value, maxit, abstol, reltol, report if trace else None)
        if trace:
            say(f"final  value {value * unit:f} ")
            say("converged" if iterations < maxit else f"stopped after {iterations} iterations")
    return Trained(start, weights, value * unit, iterations < maxit, decay.item() if len(decay) == 1 else decay)


def train_in_standard_units(
    layout: Layout, x: np.ndarray, y: np.ndarray, case_weights: np.ndarray | None, rang: float, controls: Controls
) -> Trained:
    """As `train`, for linear outputs without decay, which can absorb the unit and origin of the response.

    From starting weights of size 1, the minimiser ends at a constant or worse if the response is far from that size.
    Such a response is fitted both ways from one start, and R's fit stands unless it is over 1% worse.
    """
    counted = y if case_weights is None else y[case_weights > 0]
    # R's sums, since the minimiser magnifies the last bit, and numpy's depend on the platform.
    centre = column_means(counted)
    spread = math.sqrt(column_means(np.square(counted - centre)).max())
    if not np.ptp(counted, axis=0).any() or (1e-2 < spread < 1e3 and np.abs(centre).max() < 100 * spread):
        return train(layout, x, y, case_weights, rang, None, controls)
    tidy_trace: list[str] = []
    tidy = train(layout, x, (y - centre) / spread, case_weights, rang, None, controls, spread, tidy_trace.append)
    into_outputs = layout.layers(tidy.weights)[1]
    into_outputs *= spread
    into_outputs[:, 0] += centre
    best, trace = tidy, tidy_trace
    with contextlib.suppress(ValueError):
        plain_trace: list[str] = []
        plain = train(layout, x, y, case_weights, tidy.start, None, controls, say=plain_trace.append)
        total_weight = len(y) if case_weights is None else case_weights.sum()
        if not controls.maxit or plain.value <= 1.01 * tidy.value + total_weight * (0.01 * spread) ** 2:
            best, trace = plain, plain_trace
    for line in trace:
        print(line)
    return best
