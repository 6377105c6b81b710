from typing import NamedTuple

import joblib
import numpy as np

from rflex.numerics.workers import has_workers, map_on_workers


class Pair(NamedTuple):
    values: np.ndarray
    was_aligned: bool


def out_of_line(values):
    return np.frombuffer(b"." + values.tobytes(), offset=1)


def scaled(items, nested):
    values = nested["arrays"][0]
    return [Pair(out_of_line(values * item), values.flags.aligned) for item in items]


def test_results_come_in_order_and_arrays_are_aligned_both_ways():
    assert not has_workers()
    with joblib.parallel_config(backend="threading"):  # which hands over the arrays as they lie
        results = list(map_on_workers(scaled, range(50), {"nested": {"arrays": [out_of_line(np.ones(3))]}}, 2))
    assert [result.values[0] for result in results] == list(range(50))
    assert all(result.was_aligned and result.values.flags.aligned for result in results)
