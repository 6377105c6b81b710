"""A network's units and connections, and its outputs on arrays."""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType

import numpy as np

from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import parallel_map, row_blocks

LOSSES = ("linear", "logistic", "entropy", "softmax", "censored")


def kernel() -> ModuleType:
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
    def sizes(self) -> list[int]:
        return [self.n_inputs, self.n_hidden, self.n_outputs]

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
        into_hidden, into_outputs = weights[: self.n_into_hidden], weights[self.n_into_hidden :]
        return into_hidden.reshape(self.n_hidden, 1 + self.n_inputs), into_outputs.reshape(self.n_outputs, -1)

    def sources(self) -> list[list[int]]:
        """What feeds each hidden unit and output. Units are numbered from the bias, 0, through the three layers."""
        inputs = range(1, 1 + self.n_inputs)
        hidden = range(1 + self.n_inputs, 1 + self.n_inputs + self.n_hidden)
        return [[0, *inputs]] * self.n_hidden + [[0, *hidden, *(inputs if self.skip else ())]] * self.n_outputs

    def connections(self) -> tuple[np.ndarray, np.ndarray]:
        """The unit that each weight comes from, and the unit that it goes to."""
        sources = self.sources()
        receivers = 1 + self.n_inputs + np.arange(len(sources))
        return np.concatenate(sources), receivers.repeat([len(each) for each in sources])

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


def outputs_of(
    layout: Layout, weights: np.ndarray, n_rows: int, inputs: Callable[[slice], np.ndarray], n_jobs: int | None = None
) -> np.ndarray:
    """The outputs for all rows, whose `inputs` are asked for a block at a time."""
    weights = np.ascontiguousarray(weights, dtype=np.float64)
    outputs = np.empty((n_rows, layout.n_outputs), order="F")
    fill = kernel().fill_outputs
    blocks = row_blocks(n_rows, max(256, 2**18 // (8 + layout.n_inputs)))
    parallel_map(lambda rows: fill(layout, weights, inputs(rows), outputs[rows]), blocks, n_jobs)
    return outputs
