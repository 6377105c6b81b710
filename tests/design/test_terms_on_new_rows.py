"""A row gets the value that it had at the fit, alone or among others, however its columns are held."""

import numpy as np
import pandas as pd
import pytest

from rflex import coef, data, factor, fitted, lm, nobs, predict, rpart, runif, sample, set_seed, table

random = np.random.default_rng(1)
frame = pd.DataFrame(
    {
        "y": random.normal(size=60),
        "x": random.uniform(1, 3, 60),
        "g": pd.Categorical.from_codes(np.arange(60) % 3, ["low", "mid", "high"], ordered=True),
        "s": np.array(list("cab"))[np.arange(60) % 3],
        "k": pd.Categorical(np.arange(60) % 3 * 100000),
        "n": np.arange(60) % 4 * 2,
        "id": 10**17 + np.arange(60) % 4,
    }
)


def codes(column):
    return column.codes


def z_score(x):
    return (x - x.mean()) / x.std()


def largest(x):
    return x.max()


@pytest.mark.parametrize(
    "term",
    [
        *("scale(poly(x, 2))", "poly(scale(x), 2)", "I(scale(x)^2)", "ns(log(x / max(x)), 3)", "poly(x, 3)[, 2]"),
        *("I((x - mean(x)) / sd(x))", "I(x > median(x))", "pmin(x, quantile(x, 0.8))", "I(x - x[1])"),
        *("I(x - mean(x[s == 'a']))", "I(x / largest(x))", "as.integer(cut(x, 4))", "cut(scale(x), 3)"),
        *("I(g >= 'mid')", "I('mid' < g)", "I(s >= 'b')", "as.numeric(g)", "unclass(g)", "cbind(g, x)", "cbind(s, x)"),
        *("as.numeric(factor(n))", "as.integer(as.factor(s))", "as.numeric(k)", "as.numeric(interaction(s, n))"),
        *("relevel(g, 'mid')", "relevel(s, 2)", "as.numeric(relevel(factor(s), 'c'))", "ifelse(g > 'low', x, 0)"),
        *("codes(g)", "codes(s)", "I(k == 100000)", "I(k %in% c(1e5, 7))", "factor(k, levels = c(0, 1e5, 2e5))"),
        *("factor(id)", "as.character(id)", "interaction(id, s)", "as.numeric(factor(id))"),
    ],
)
def test_each_row_alone_gets_its_fitted_value(term):
    fit = lm(f"y ~ {term}", frame)
    assert nobs(fit) == 60
    for row in 4, 5, 6:
        plain = frame.iloc[row].to_dict()
        recoded = {name: pd.Categorical([plain[name]]) for name in "gsk"}
        for new in frame[row : row + 1], plain, plain | recoded, plain | {"k": float(plain["k"])}:
            assert np.asarray(predict(fit, new)) == pytest.approx([fitted(fit)[row]])


@pytest.mark.parametrize("term", ["as.numeric(g)", "I(g > 'low')", "as.numeric(factor(g))"])
def test_an_unseen_level_has_no_code(term):
    with pytest.raises(ValueError, match="'huge', unseen"):
        predict(lm(f"y ~ {term}", frame), {"g": ["huge"]})


def test_numbers_that_return_as_a_factor_are_not_its_codes():
    fit = lm("y ~ as.numeric(n)", frame)
    assert np.asarray(predict(fit, {"n": pd.Categorical([6])})) == pytest.approx([fitted(fit)[3]])


def test_a_callers_function_that_needs_all_rows_cannot_predict():
    with pytest.raises(ValueError, match="depends on all the rows"):
        predict(lm("y ~ z_score(x)", frame), frame[:5])


def test_a_callers_function_draws_once():
    set_seed(1)
    sample(frame.y.to_numpy())
    expected = runif(1)
    set_seed(1)
    lm("sample(y) ~ x", frame)
    assert runif(1) == expected


@pytest.mark.parametrize("subset", ["k != 100000", "k != '100000'", "!(k %in% 1e5)"])
def test_a_number_matches_its_level_in_either_spelling(subset):
    assert nobs(lm("y ~ x", frame, subset=subset)) == 40
    assert nobs(lm("y ~ x", frame.assign(k=frame.k.astype(float).astype("category")), subset=subset)) == 40


@pytest.mark.parametrize("dtype", ["int64", "uint64", "Int64", object])
def test_large_integers_stay_apart(dtype):
    ids = frame.id.astype(dtype)
    assert factor(ids).tolist() == frame.id.tolist()
    assert np.asarray(table(ids)).tolist() == [15] * 4
    assert list(coef(lm("y ~ factor(id)", frame.assign(id=ids))).index)[-1] == "factor(id)100000000000000003"
    assert len(coef(lm("y ~ factor(ids)", frame))) == 4
    assert nobs(lm("y ~ x", frame.assign(id=ids), subset="factor(id) == '100000000000000001'")) == 15


@pytest.mark.parametrize(
    "term", ["I(id == 100000000000000001)", "I(id %% 2)", "factor(id + 1L)", "factor(id, levels = c(1e17, 2e17))"]
)
def test_what_needs_the_last_digits_of_large_integers_is_refused(term):
    with pytest.raises(ValueError, match="exact"):
        lm(f"y ~ {term}", frame)


def test_large_integers_never_merge_into_one_level():
    fit = lm("y ~ id", frame.astype({"id": "category"}))
    with pytest.raises(ValueError, match="exact.*category"):
        predict(fit, frame)
    with pytest.raises(ValueError, match="exact.*category"):
        rpart("id ~ x", frame, method="class")


def test_ifelse_refuses_to_make_a_matrix_of_text():
    with pytest.raises(ValueError, match="a matrix of text"):
        lm("mpg ~ ifelse(cbind(am, vs), 'yes', 'no')", data("mtcars"))
