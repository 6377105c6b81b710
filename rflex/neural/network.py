"""A network's layout, and its training and outputs on arrays."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rflex.arguments import as_count, as_flag, as_number
from rflex.base.random import borrowed_stream
from rflex.columns.vectors import read_numbers
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks, thread_count

LOSSES = ("linear", "logistic", "entropy", "softmax", "censored")
# Threads meet after every pass, which pays only if each has about half a millisecond of work.
_PRODUCTS_PER_THREAD = 10_000_000
_MOST_ITERATIONS = 2**31 - 1


def kernel() -> Any:
    return load_kernel("rflex.neural._network")


@dataclass(frozen=True)
class Layout:
    """The units and the loss. Weights are stored by destination: each unit's bias, and then its sources in order."""

    n_inputs: int
    n_hidden: int
    n_outputs: int
    skip: bool
    loss: str

    @property
    def loss_code(self) -> int:
        return LOSSES.index(self.loss)

    @property
    def n_into_hidden(self) -> int:
        return self.n_hidden * (1 + self.n_inputs)

    @property
    def n_weights(self) -> int:
        return self.n_into_hidden + self.n_outputs * (1 + self.n_hidden + self.skip * self.n_inputs)

    def layers(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Views of the weights into the hidden units and into the outputs, with a row for each unit."""
        into_hidden, into_outputs = np.split(weights, [self.n_into_hidden])
        return into_hidden.reshape(self.n_hidden, 1 + self.n_inputs), into_outputs.reshape(self.n_outputs, -1)

    def sources(self) -> list[list[int]]:
        """What feeds each hidden unit and output. Units are numbered from the bias, 0, through the three layers."""
        inputs = range(1, 1 + self.n_inputs)
        hidden = range(1 + self.n_inputs, 1 + self.n_inputs + self.n_hidden)
        return [[0, *inputs]] * self.n_hidden + [[0, *hidden, *(inputs if self.skip else ())]] * self.n_outputs

    def unit_names(self) -> list[str]:
        outputs = ["o"] if self.n_outputs == 1 else [f"o{k + 1}" for k in range(self.n_outputs)]
        return [
            "b",
            *(f"i{j + 1}" for j in range(self.n_inputs)),
            *(f"h{j + 1}" for j in range(self.n_hidden)),
            *outputs,
        ]

    def weight_names(self) -> list[list[str]]:
        """`b->h1`, `i1->h1` and so on, unit by unit."""
        names = self.unit_names()
        receivers = zip(names[1 + self.n_inputs :], self.sources())
        return [[f"{names[source]}->{unit}" for source in sources] for unit, sources in receivers]


class Controls(NamedTuple):
    """The arguments that steer the minimiser, as the user gave them."""

    decay: Any
    maxit: Any
    trace: Any
    MaxNWts: Any
    abstol: Any
    reltol: Any
    n_jobs: Any


class Trained(NamedTuple):
    weights: np.ndarray
    value: float
    convergence: int
    decay: Any


def check_size(layout: Layout, n_rows: int, controls: Controls) -> None:
    """Call this before anything with an entry for each weight is made."""
    count = layout.n_weights
    if count > as_number(controls.MaxNWts, "MaxNWts", finite=False):
        raise ValueError(f"too many ({count}) weights; pass MaxNWts={count} to allow them")
    n_units = 3 * layout.n_inputs + layout.n_hidden + 5 * layout.n_outputs
    curvature = 4 * count**2 if as_count(controls.maxit, "maxit") else 0
    require_memory(curvature + 64 * count + 8 * n_rows * n_units, f"a network of {count:,} weights on {n_rows:,} rows")


def per_weight(values: Any, name: str, layout: Layout, allow_one: bool = False) -> np.ndarray:
    """A finite number for each weight, as a new array."""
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
) -> Trained:
    """Minimise the criterion over the weights that `mask` frees. `start` is the weights, or `rang` to draw them.

    The criterion is reported for targets `target_unit` times as large as `y`.
    """
    count = layout.n_weights
    decay = per_weight(controls.decay, "decay", layout, allow_one=True)
    if decay.min() < 0:
        raise ValueError(f"decay must not be negative; got {decay.min():g}")
    maxit = min(as_count(controls.maxit, "maxit"), _MOST_ITERATIONS)
    abstol, reltol = as_number(controls.abstol, "abstol", finite=False), as_number(controls.reltol, "reltol")
    trace = as_flag(controls.trace, "trace")
    free = np.arange(count) if mask is None else np.flatnonzero(mask)
    n_parts = max(1, min(thread_count(controls.n_jobs), len(x) * count // _PRODUCTS_PER_THREAD))
    case_weights = np.ones(len(x)) if case_weights is None else np.ascontiguousarray(case_weights)
    # With so little weight in all, the criterion would start near abstol, and R would stop at once.
    unit = 1.0 if (total := float(case_weights.sum())) > 0.5 else total / np.count_nonzero(case_weights)
    decays = np.resize(decay, count) / unit
    network = kernel().Network(layout, x, y, case_weights / unit, decays, free, parallel_map, n_parts)
    unit *= target_unit**2

    def report(iteration: int, value: float) -> None:
        print(f"iter{iteration:4d} value {value * unit:f}")

    with borrowed_stream() as stream:
        weights = start if isinstance(start, np.ndarray) else -start + (start + start) * stream.uniforms(count)
        value = network.criterion(weights)
        if maxit and not math.isfinite(value):
            raise ValueError("the criterion is not finite at the starting weights; rescale the data or the weights")
    if trace:
        print(f"# weights:  {count}" + (f" ({len(free)} variable)" if len(free) < count else ""))
    iterations = -1
    if maxit:
        if trace:
            print(f"initial  value {value * unit:f} ")
        weights, value, iterations = network.minimise(value, maxit, abstol, reltol, report if trace else None)
        if trace:
            print(f"final  value {value * unit:f} ")
            print("converged" if iterations < maxit else f"stopped after {iterations} iterations")
    return Trained(weights, value * unit, int(iterations >= maxit), decay.item() if len(decay) == 1 else decay)


def train_in_standard_units(
    layout: Layout, x: np.ndarray, y: np.ndarray, case_weights: np.ndarray | None, rang: float, controls: Controls
) -> Trained:
    """As `train`, for linear outputs without decay, which can absorb the unit and origin of the response.

    From starting weights of size 1, the minimiser ends at a constant or worse if the response is far from that size.
    """
    counted = y if case_weights is None else y[case_weights > 0]
    centre, spread = counted.mean(axis=0), float(counted.std(axis=0).max())
    if not np.ptp(counted, axis=0).any() or (1e-2 < spread < 1e3 and np.abs(centre).max() < 100 * spread):
        return train(layout, x, y, case_weights, rang, None, controls)
    trained = train(layout, x, (y - centre) / spread, case_weights, rang, None, controls, spread)
    into_outputs = layout.layers(trained.weights)[1]
    into_outputs *= spread
    into_outputs[:, 0] += centre
    return trained


def outputs_of(
    layout: Layout, weights: Any, n_rows: int, inputs: Callable[[slice], np.ndarray], n_jobs: int | None = None
) -> np.ndarray:
    """The outputs for all rows, whose `inputs` are asked for a block at a time."""
    weights = np.ascontiguousarray(weights, dtype=np.float64)
    outputs = np.empty((n_rows, layout.n_outputs), order="F")
    fill = kernel().fill_outputs
    blocks = row_blocks(n_rows, max(256, 2**18 // (8 + layout.n_inputs)))
    parallel_map(lambda rows: fill(layout, weights, inputs(rows), outputs[rows]), blocks, n_jobs)
    return outputs
