"""The comparison's own rules, on recordings made up here. They need no R."""

from collections import Counter

import numpy as np
import pandas as pd

from tests.compare.spread import is_within_spread
from tests.compare.trial import Trial
from tests.compare.verdict import is_mostly_refused, judge
from tests.parity.rvalues import difference

TRIAL = Trial("lm", pd.DataFrame(), None, [], {}, ["value(first)", "value(second)"])
ANYTHING = {"anything": lambda _: True}
FIRST_ONLY = {"first": lambda found: found.is_in("first")}


def value_step(numbers, python=""):
    array = np.asarray(numbers, dtype=float)
    stored = {"type": "double", "shape": list(array.shape), "labels": [None] * array.ndim}
    stored["data"] = array.ravel(order="F").tolist()
    return {"kind": "value", "python": python, "inputs": None, "value": stored, "tolerance": 1e-7}


def grade(first, second, excuses):
    """R's value is 1 at each step."""
    return judge(TRIAL, {"steps": [value_step([1], code) for code in ("1", "1", first, second)]}, excuses)[0]


def test_an_excuse_answers_for_one_check():
    assert grade("1", "1", FIRST_ONLY) == "exact"
    assert grade("2", "1", FIRST_ONLY) == "known (first)"
    assert grade("2", "2", FIRST_ONLY) == "failed"


def test_an_exception_is_never_excused():
    assert grade("2", "2", ANYTHING) == "known (anything)"
    assert grade("2", "1 / 0", ANYTHING) == "failed"


def test_a_run_that_r_mostly_refuses_fails():
    assert is_mostly_refused(Counter(refused=6, exact=4))
    assert not is_mostly_refused(Counter(refused=1, exact=9))


def test_a_large_column_does_not_hide_a_small_one():
    stored = value_step([[1e9, 1], [2e9, 2]])["value"]
    assert difference(stored, [[1e9 + 1, 1], [2e9, 2]], 1e-7) is None
    assert difference(stored, [[1e9, 1], [2e9, 3]], 1e-7).startswith("column 2")
    assert difference(stored, [[1e9, 1], [2e9, np.nan]], 1e-7).startswith("missing")


def test_an_unstable_column_excuses_only_itself_and_only_so_far():
    step, moved = value_step([[1, 5], [2, 6]]), [value_step([[1.1, 5], [2, 6]])]
    assert is_within_spread([[0.95, 5], [2, 6]], step, moved)
    assert not is_within_spread([[1.3, 5], [2, 6]], step, moved)
    assert not is_within_spread([[1, 5.01], [2, 6]], step, moved)


def test_an_unstable_printed_number_excuses_only_itself():
    step, moved = {"kind": "text", "text": ["s(x1) 1.500 9"]}, [{"text": ["s(x1) 1.700 9"]}]
    assert is_within_spread(["s(x1) 1.600 9"], step, moved)
    for wrong in ("s(x1) 1.900 9", "s(x1) 1.600 8", "s(x2) 1.600 9"):
        assert not is_within_spread([wrong], step, moved)
