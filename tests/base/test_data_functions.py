import math
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

from rflex import cut, data, factor, scale, table, wrapFormula
from rflex.numerics import sums

NUMBERS = st.lists(st.floats(-1e6, 1e6), min_size=2, max_size=30)


@given(NUMBERS)
def test_sums_agree_with_numpy_to_rounding(values):
    found = [sums.r_sum(values), sums.r_mean(values), sums.r_sd(values), sums.r_median(values), *sums.quantiles(values)]
    wanted = [math.fsum(values), np.mean(values), np.std(values, ddof=1), np.median(values)]
    assert found == pytest.approx([*wanted, *np.quantile(values, [0, 0.25, 0.5, 0.75, 1])], abs=1e-7)


@given(st.lists(st.integers(-9, 9), min_size=2, max_size=20, unique=True), st.booleans(), st.sampled_from([30, 1500]))
def test_cut_agrees_with_pandas(breaks, right, n):
    x = np.append(np.random.default_rng(n).integers(-20, 21, n) / 2, np.nan)
    assert cut(x, breaks, right=right).codes.tolist() == pd.cut(x, sorted(breaks), right=right).codes.tolist()


def test_results_keep_the_rows_of_their_data():
    cars = data("mtcars")
    for result in (factor(cars.cyl), cut(cars.wt, 3), scale(cars.wt), scale(cars)):
        assert result.index.equals(cars.index)
    assert (factor(cars.cyl) == 4).sum() == 11


def test_kept_centres_scale_new_rows_by_name():
    trees = data("trees")
    scaled = scale(trees)
    again = scale(trees.iloc[:3, ::-1], scaled.attrs["scaled:center"], scaled.attrs["scaled:scale"])
    assert again[trees.columns].equals(scaled.iloc[:3])
    assert len(pd.concat([scaled, scale(trees * 2)])) == 62
    assert np.array_equal(scale(pl.from_pandas(trees)), scaled)
    assert np.array_equal(scale(trees.to_numpy()), scaled)


def test_a_table_is_a_pandas_object_that_prints_as_in_r():
    cyl, am = data("mtcars").cyl, data("mtcars").am
    counts = pickle.loads(pickle.dumps(table(cyl, am)))
    assert counts.loc["8", "0"] == 12
    assert str(counts.T).split("\n")[:2] == ["   cyl", "am   4  6  8"]


def test_wrap_formula_wraps_terms_only():
    assert wrapFormula("log(y) ~ . - b - 1", {"y": [1], "a": [1], "b": [1], "c d": [1]}, "s(*, k=4)") == (
        "log(y) ~ s(a, k = 4) + s(`c d`, k = 4) - 1"
    )


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: table(data("iris").Species, data("iris").Species[::-1]), ValueError, "different orders"),
        (lambda: table([1, 2], usena="ifany"), TypeError, "did you mean 'useNA'"),
        (lambda: table(*[range(3000)] * 4), MemoryError, "table of"),
        (lambda: factor([1, 2], levels=[1, 1.0]), ValueError, "distinct"),
        (lambda: factor([1, 2, 3], labels=["a", "b"]), ValueError, "labels"),
        (lambda: cut(["a"], 2), TypeError, "numeric"),
        (lambda: cut([1, 2], [1, 1, 2]), ValueError, "not unique"),
        (lambda: cut([1, 2], 1), ValueError, "2 or more"),
        (lambda: cut([1, np.inf], 2), ValueError, "finite"),
        (lambda: scale(data("cars"), center={"speed": 1}), ValueError, "'dist'"),
        (lambda: wrapFormula("y ~ a * b"), ValueError, "a:b"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
