import dataclasses
import importlib
import pickle

import numpy as np
import pandas as pd
import pytest

from rflex import (
    class_ind,
    coef,
    data,
    fitted,
    nnet,
    nnetHess,
    plot,
    plotmo,
    predict,
    runif,
    scale,
    set_seed,
    summary,
    update,
)
from rflex.neural import network
from rflex.numerics import kernels

IRIS = data("iris")
X, Y = scale(IRIS.iloc[:, :4]), class_ind(IRIS.Species)
CARS = scale(data("mtcars")).assign(am=data("mtcars").am)
LOSSES = [{"linout": True}, {}, {"entropy": True}, {"softmax": True}, {"censored": True}]


def quiet(*args, seed=1, **arguments):
    set_seed(seed)
    return nnet(*args, **{"size": 3, "trace": False, "decay": 0.01} | arguments)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
@pytest.mark.parametrize("skip", [False, True])
def test_the_hessian_is_the_criterions_second_difference(loss, skip):
    y = Y.assign(virginica=Y.virginica + Y.versicolor) if "censored" in loss else Y
    arguments = {"skip": skip, "weights": IRIS["Sepal.Width"], **loss}
    fit = quiet(X, y, maxit=4, Hess=True, **arguments)
    a, b = np.random.default_rng(1).normal(size=(2, len(fit.wts))) * 1e-4

    def value(step):
        return quiet(X, y, maxit=0, Wts=fit.wts + step, **arguments).value

    difference = (value(a + b) - value(a - b) - value(b - a) + value(-a - b)) / 4
    assert a @ fit.Hessian @ b == pytest.approx(difference, rel=1e-4)
    assert np.array_equal(nnetHess(fit, X.iloc[:, ::-1], y, arguments["weights"]), fit.Hessian)


@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_weights_depend_on_neither_threads_nor_vector_width(loss, monkeypatch):
    arguments = {"size": 5, "skip": True, "maxit": 25, **loss}
    expected = quiet(X, Y, **arguments).wts
    monkeypatch.setattr(network, "_PRODUCTS_PER_THREAD", 1)
    for threads in (2, 3, 7):
        monkeypatch.setattr(network, "thread_count", lambda n_jobs, threads=threads: threads)
        assert np.array_equal(quiet(X, Y, **arguments).wts, expected)
    for suffix in ["", "_avx2"][: kernels.VECTOR_LEVEL]:
        build = importlib.import_module(f"rflex.neural._network{suffix}")
        monkeypatch.setattr(network, "kernel", lambda build=build: build)
        assert np.array_equal(quiet(X, Y, **arguments).wts, expected)


def test_the_value_is_the_residual_sum_of_squares_plus_the_penalty():
    fit = quiet("mpg ~ wt + hp", CARS, linout=True)
    assert fit.value == pytest.approx((fit.residuals**2).sum() + 0.01 * (coef(fit) ** 2).sum())


def test_new_rows_are_matched_by_name_in_blocks():
    fit = quiet(X, Y, softmax=True)
    many = pd.concat([X.iloc[:, ::-1]] * 200)
    assert np.array_equal(predict(fit, many), np.tile(fitted(fit), (200, 1)))
    assert np.array_equal(predict(fit, X.iloc[0].to_numpy()), fitted(fit).iloc[:1])
    assert predict(fit, X.iloc[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="3 columns"):
        predict(fit, X.to_numpy()[:, :3])


def test_an_empty_level_does_not_shift_the_labels():
    rows = IRIS[IRIS.Species != "setosa"]
    with pytest.warns(UserWarning, match="setosa"):
        fit = quiet("Species ~ .", rows)
    assert fit.softmax
    assert (predict(fit, rows, type="class") == rows.Species).mean() > 0.9


def test_classes_compare_with_the_data_and_missing_rows_stay_missing():
    fit = quiet("factor(am) ~ wt", CARS)
    assert (predict(fit, type="class") == CARS.am).mean() > 0.8
    assert list(map(str, predict(fit, {"wt": [-2, np.nan]}, type="class"))) == ["1", "nan"]
    as_text = quiet("Species ~ .", IRIS.astype({"Species": str}))
    assert np.array_equal(as_text.wts, quiet("Species ~ .", IRIS).wts)


def test_saturation_is_reported():
    with pytest.warns(UserWarning, match="all fitted values are equal"):
        quiet("mpg ~ I(wt + 1e9)", CARS, linout=True, decay=0)


def test_an_explicit_linout_false_gives_rs_stuck_fit():
    with pytest.warns(UserWarning, match="all fitted values are equal"):
        assert fitted(quiet("mpg ~ wt", data("mtcars"), linout=False, decay=0)).min() == 1


def test_a_saved_fit_prints_and_predicts_as_before():
    fit = quiet("Species ~ .", IRIS)
    for saved in (fit, summary(fit)):
        loaded = pickle.loads(pickle.dumps(saved))
        assert str(loaded) == str(saved)
        assert predict(loaded, IRIS).equals(fitted(fit))


def test_update_works_in_both_forms():
    assert update(nnet(X, Y, size=1, trace=False), size=2).n.tolist() == [4, 2, 3]
    assert update(nnet("am ~ wt", CARS, size=1, trace=False), ". ~ . + hp").n.tolist() == [2, 1, 1]


def test_edited_weights_cannot_be_read_out_of_bounds():
    fit = quiet(X, Y)
    fit = type(fit)(dataclasses.replace(fit.state, weights=fit.wts[:5]))
    with pytest.raises(ValueError, match="27 weights"):
        predict(fit, X)


def test_the_plot_has_an_edge_for_each_weight():
    fit = quiet("mpg ~ `a$b$` + hp", CARS.rename(columns={"wt": "a$b$"}), linout=True, skip=True)
    ax = plot(fit, col=["blue", "red"], main="net")
    (edges,) = ax.collections
    assert (np.diff(edges.get_linewidths()) >= 0).all()
    assert (edges.get_colors()[:, 2] == 1).tolist() == (fit.wts[np.argsort(abs(fit.wts))] > 0).tolist()
    assert r"`a\$b\$`" in [text.get_text() for text in ax.texts]


def test_ctrl_c_stops_a_long_fit(ctrl_c):
    x = np.random.default_rng(1).normal(size=(20_000, 20))
    with ctrl_c():
        quiet(x, np.sin(9 * x[:, 0]), size=40, linout=True, maxit=10**6, reltol=0, abstol=0)
    assert quiet(X, Y).value > 0


@pytest.mark.parametrize(
    ("args", "arguments", "error", "words"),
    [
        (("am ~ wt", CARS), {"size": None}, TypeError, "size"),
        (("am ~ wt", CARS), {"size": 0}, ValueError, "skip=True"),
        (("am ~ wt", CARS), {"size": -1}, ValueError, "size"),
        (("am ~ wt", CARS), {"size": 2.5}, ValueError, "whole"),
        (("am ~ wt", CARS), {"size": 400}, ValueError, r"too many \(1201\) weights.*MaxNWts=1201"),
        (("am ~ wt", CARS), {"size": 10**6, "MaxNWts": 10**9}, MemoryError, "3,000,001 weights"),
        (("am ~ wt", CARS), {"decay": -1}, ValueError, "decay"),
        (("am ~ wt", CARS), {"decay": [1, 2]}, ValueError, "decay"),
        (("am ~ wt", CARS), {"Wts": [1, 2]}, ValueError, "Wts"),
        (("am ~ wt", CARS), {"mask": [True]}, ValueError, "mask"),
        (("am ~ wt", CARS), {"weights": -CARS.am}, ValueError, "weights"),
        (("am ~ wt", CARS), {"maxiter": 5}, TypeError, "did you mean 'maxit'"),
        (("am ~ wt", CARS), {"softmax": True}, ValueError, "two or more columns"),
        (("am ~ wt", CARS), {"rang": 1e200}, ValueError, "not finite"),
        (("am ~ 1", CARS), {}, ValueError, "no predictors"),
        (("am ~ wt + offset(hp)", CARS), {}, ValueError, "offset"),
        (("mpg ~ wt", CARS), {}, ValueError, "linout=True"),
        (("factor(am) ~ wt", CARS), {"entropy": True}, TypeError, "implies entropy"),
        (("factor(am) ~ wt", CARS), {"linout": True}, ValueError, "entropy"),
        (("Species ~ .", IRIS), {"softmax": True}, TypeError, "implies softmax"),
        (("Species ~ .", IRIS[:50]), {}, ValueError, "two or more classes"),
        (("Temp ~ Ozone", data("airquality")), {"linout": True, "na_action": "na.pass"}, ValueError, "missing.*Ozone"),
        ((X, IRIS.Species), {}, TypeError, "class_ind"),
        ((X, Y[:9]), {}, ValueError, "150 rows but y has 9"),
        ((X.assign(z=np.nan), Y), {}, ValueError, "missing.*z"),
        ((X.assign(z=np.inf), Y), {}, ValueError, "'z'"),
    ],
)
def test_bad_input_raises_before_any_draw_or_text(args, arguments, error, words, capsys):
    set_seed(1)
    expected = runif(1)
    with pytest.raises(error, match=words):
        quiet(*args, trace=True, **arguments)
    assert runif(1) == expected
    assert not capsys.readouterr().out


def test_classes_need_a_fit_that_has_them():
    for fit in (quiet(X, Y), quiet(X, Y, entropy=True), quiet(X, Y.to_numpy(), softmax=True)):
        with pytest.raises(ValueError, match="inappropriate fit for class"):
            predict(fit, type="class")


@pytest.mark.parametrize("argument", ["Wts", "mask", "decay"])
def test_values_labelled_by_weight_go_by_label(argument):
    start = coef(quiet(X, Y, maxit=0))
    values = {"Wts": start, "mask": start > 0, "decay": start.abs()}[argument]
    by_label, by_position = (quiet(X, Y, **{argument: given}) for given in (values.sort_index(), values.to_numpy()))
    assert np.array_equal(by_label.wts, by_position.wts)


def test_the_hessians_targets_go_by_name():
    fit = quiet(X, Y, softmax=True, Hess=True)
    np.testing.assert_allclose(nnetHess(fit, X, Y.iloc[:, ::-1]), fit.Hessian, atol=1e-10)


def test_plotmo_draws_predicted_classes_at_their_own_levels():
    iris = data("iris")
    set_seed(1)
    fit = nnet("Species ~ Petal.Length", iris, size=2, decay=0.01, trace=False)
    ax = np.ravel(plotmo(fit, type="class"))[0]
    x, y = max((line.get_data() for line in ax.lines), key=lambda data: len(data[0]))
    labels = np.array([label.get_text() for label in ax.get_yticklabels()])
    assert labels[np.asarray(y, int) - 1].tolist() == predict(fit, {"Petal.Length": x}, type="class").tolist()
