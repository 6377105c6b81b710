"""What the forward pass hands on: its terms, its steps, and why it stopped."""

from typing import NamedTuple

import numpy as np

NK_TOO_SMALL, GRSQ_INFINITE, GRSQ_LOW, SMALL_CHANGE, HIGH_RSQ, NOTHING_FOUND, REACHED_NK = range(1, 8)


class Step(NamedTuple):
    """What one search found, for the trace. `factor` is None if it found nothing."""

    grsq: float
    rsq: float
    change: float
    factor: tuple[int, int, float] | None  # predictor, direction (1 for a hinge, 2 for linear) and knot
    parent_slot: int
    degree: int
    is_linear: bool
    is_pair: bool
    n_added: int  # may include a second hinge that is all zero


class Terms(NamedTuple):
    """The terms that pruning starts from, and their least-squares problem in triangular form.

    `factor` is R of the weighted terms' QR decomposition followed by Q'y; `rss` is what is left of each response.
    """

    dirs: np.ndarray
    cuts: np.ndarray
    factor: np.ndarray
    rss: np.ndarray
    termcond: int
    steps: tuple[Step, ...] | None = None
