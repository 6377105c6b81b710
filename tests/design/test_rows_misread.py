"""A subset, integer column labels and the caller's vectors reach the rows and columns that they name."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rflex as rf
from tests.models.catalogue import SIX, fit, fit_xy, frame

pytestmark = pytest.mark.filterwarnings("ignore")
D = frame()
FLAG = (D.x > 1).astype(int)
NUMBERED = pd.DataFrame(np.c_[D.x, D.z, D.x * D.z, D.y])


@pytest.mark.parametrize(
    "flag",
    [FLAG, FLAG.to_numpy(), FLAG.tolist(), FLAG * 1.0, FLAG.astype("Int64"), pl.Series(FLAG), FLAG + 1, FLAG[:50]],
)
def test_a_flag_is_not_read_as_labels(flag):
    for subset in (flag, "flag"):
        with pytest.raises(ValueError, match="like a flag"):
            rf.lm("y ~ x", D, subset=subset)


@pytest.mark.parametrize("model", SIX)
def test_a_column_of_ones_is_not_the_first_row_again_and_again(model):
    with pytest.raises(ValueError, match="only 1, like a flag"):
        fit(model, D.assign(keep=1), subset="keep")


@pytest.mark.parametrize("test", [[5], np.array([5]), pd.Index([5]), 5, np.int64(5), [0], [], [0, 1]])
@pytest.mark.parametrize("subset", ["-test", "(-test)", "-c(test)", "-held$out"])
def test_python_variables_hold_labels(test, subset):
    held = {"out": test}  # noqa: F841
    used = rf.fitted(rf.lm("y ~ x", D, subset=subset)).index
    assert D.index.difference(used).tolist() == np.ravel(test).tolist()


def test_typed_numbers_are_positions():
    k = 10  # noqa: F841
    assert rf.fitted(rf.lm("y ~ x", D, subset="1:k")).index.tolist() == list(range(10))
    assert rf.fitted(rf.lm("y ~ x", D, subset="-(1:k)")).index[0] == 10
    assert "Merc 280" not in rf.fitted(rf.lm("mpg ~ wt", rf.data("mtcars"), subset="-k")).index


@pytest.mark.parametrize("model", ["earth", "nnet", "ppr", "randomForest"])
@pytest.mark.parametrize("labels", [[0, 1], [1, 0], [1, 2], [2, 0]])
def test_integer_column_labels_are_matched(model, labels):
    x = NUMBERED[labels]
    fitted = fit_xy(model, x, D.y)
    wanted = fitted.predict(x.to_numpy())
    np.testing.assert_array_equal(fitted.predict(x), wanted)
    np.testing.assert_array_equal(fitted.predict(NUMBERED[labels[::-1]]), wanted)
    np.testing.assert_array_equal(fit_xy(model, x.to_numpy(), D.y).predict(x), wanted)


def test_the_callers_vector_goes_with_the_rows_of_the_fit_alone():
    first, second = D[:60], D[60:].reset_index(drop=True)
    for w in (first.z, first.z.to_numpy()):
        fitted = rf.lm("y ~ x + w", first[["y", "x"]])
        np.testing.assert_allclose(fitted.predict(first[["x"]]), fitted.fitted())
        np.testing.assert_allclose(fitted.predict(first.assign(w=w)[::-1]), fitted.fitted()[::-1])
        for others in (first[["x"]][::-1], second[["x"]], {"x": second.x.to_numpy()}):
            with pytest.raises(ValueError, match="'w'.*add it to newdata"):
                fitted.predict(others)


def test_the_labels_of_y_choose_the_rows_that_plotmo_draws():
    from rflex.effects.variables import model_variables

    d = D.set_axis(D.index + 1)
    fitted = fit_xy("randomForest", d[["x", "z"]].to_numpy(), d.y, subset=d.index[:50])
    np.testing.assert_array_equal(next(iter(model_variables(fitted, None)[0].values())).values, d.x[:50])


def test_strata_follow_the_labels_of_y():
    d = D.set_axis(D.index + 1)
    options = {"subset": d.index[:50], "strata": d.g.array, "sampsize": [1, 2, 3], "keep_inbag": True}
    from_array, from_frame = (fit_xy("randomForest", x, d.g, **options) for x in (d[["x"]].to_numpy(), d[["x"]]))
    assert from_array.inbag.equals(from_frame.inbag)


def test_a_series_in_another_order_is_refused_after_the_fit_too():
    forest, x, backwards = fit("randomForest", D, "g ~ x + z", proximity=True), D[["x", "z"]], D[::-1]
    for call in (
        lambda: rf.lm("y ~ x", D).predict(D, interval="prediction", weights=backwards.x),
        lambda: rf.margin(forest.votes, backwards.g),
        lambda: rf.outlier(forest.proximity, backwards.g),
        lambda: rf.classCenter(x, backwards.g, forest.proximity),
        lambda: rf.MDSplot(forest, backwards.g),
        lambda: rf.rpart("y ~ x", D, xval=FLAG[::-1] + 1),
        lambda: rf.xpred_rpart(rf.rpart("y ~ x", D), xval=FLAG[::-1] + 1),
    ):
        with pytest.raises(ValueError, match="another index"):
            call()


def test_sample_advises_labels_first():
    with pytest.raises(TypeError, match=r"d\.index.*range\("):
        rf.sample(506, 253)
