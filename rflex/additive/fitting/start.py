"""The start that a user gives to the search for smoothness."""

from typing import NamedTuple

import numpy as np

from rflex.arguments import as_number, as_options
from rflex.hints import Options


class Start(NamedTuple):
    """The logarithms of the free smoothing parameters and of the scale."""

    rho: np.ndarray
    log_scale: float


def read_start(in_out: Options | None, n_free: int) -> Start | None:
    if in_out is None:
        return None
    given = as_options(in_out, ("sp", "scale"), "in_out")
    if len(given) < 2:
        raise ValueError("in_out needs both sp and scale, as in {'sp': [1, 0.1], 'scale': 1}")
    sp = [as_number(value, "each sp of in_out", above=0) for value in np.ravel(given["sp"])]
    if len(sp) != n_free:
        raise ValueError(f"in_out needs an sp for each of the {n_free} free smoothing parameters; got {len(sp)}")
    return Start(np.log(sp), float(np.log(as_number(given["scale"], "the scale of in_out", above=0))))
