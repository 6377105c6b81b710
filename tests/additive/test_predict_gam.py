import numpy as np
import pandas as pd
import pytest

from rflex import bam, coef, data, fitted, gam, na_omit, poisson, predict

FORMULAS = [
    "y ~ g + s(x, by=g) + s(z, by=w)",
    "y ~ o + s(x, by=o, bs='cr') + s(g, bs='re')",
    "y ~ s(x) + s(z) + te(x, z) + offset(w)",
    "y ~ t2(x, z) + poly(w, 2)",
    "y ~ s(x, z, k=12) + s(w, g, bs='fs', k=4)",
    "y ~ s(g, x, bs='sz', k=4) + ti(z, w, x, k=3)",
    "y ~ 1",
]


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(1), 160
    frame = pd.DataFrame(rng.uniform(size=(n, 3)), columns=["x", "z", "w"]).assign(g=rng.choice(list("abc"), n))
    frame["o"] = pd.Categorical(rng.integers(3, size=n), ordered=True)
    return frame.assign(y=np.sin(5 * frame.x) + (frame.g == "a") + rng.normal(0, 0.3, n), count=rng.poisson(3, n))


@pytest.mark.parametrize("formula", FORMULAS)
def test_the_types_agree_on_any_number_of_rows(d, formula):
    fit = gam(formula, d)
    offset = d.w * ("offset" in formula)
    matrix, terms = predict(fit, d, type="lpmatrix"), predict(fit, d, type="terms")
    np.testing.assert_allclose(matrix @ coef(fit) + offset, fitted(fit), atol=1e-7)
    np.testing.assert_allclose(terms.sum(axis=1) + terms.attrs["constant"] + offset, fitted(fit), atol=1e-7)
    errors = np.sqrt(np.einsum("ij,jk,ik->i", matrix, fit.Vp, matrix))
    for rows in (np.arange(0), np.arange(1), np.arange(20_000) % len(d)):
        found = predict(fit, d.iloc[rows], se=True)
        np.testing.assert_allclose(found.fit, fitted(fit).iloc[rows], atol=1e-7)
        np.testing.assert_allclose(found.se_fit, errors[rows], atol=1e-7)
    for type in ("terms", "iterms", "lpmatrix"):
        assert len(predict(fit, d[:0], type=type)) == 0


def test_incomplete_rows(d):
    fit, new = gam("y ~ s(x) + g", d), d[:3].assign(x=[0.5, np.nan, 0.2])
    assert predict(fit, new).isna().tolist() == [False, True, False]
    assert predict(fit, new, type="terms", se_fit=True).se_fit.isna().sum().tolist() == [1, 1]
    assert predict(fit, new, na_action=na_omit).index.tolist() == [0, 2]
    assert predict(fit, new[1:2]).isna().all()
    with pytest.raises(ValueError, match="missing values"):
        predict(fit, new, na_action="na.fail")


def test_a_new_group_has_no_random_effect(d):
    fit, new = gam("y ~ s(x) + s(g, bs='re')", d), {"x": [0.3], "g": ["new"]}
    with pytest.warns(UserWarning, match="'g' has levels"):
        found = predict(fit, new)
    assert np.array_equal(found, predict(fit, new, exclude="s(g)"))
    assert np.array_equal(found, predict(fit, {"x": [0.3]}, exclude="s(g)", newdata_guaranteed=True))


@pytest.mark.parametrize("term", ["s(x, by=g)", "s(x, g, bs='fs', k=4)", "s(x, g, bs='sz', k=4)", "g + s(g, bs='re')"])
def test_other_terms_refuse_a_new_level(d, term):
    with pytest.raises(ValueError, match="new level 'new'"):
        predict(gam(f"y ~ {term}", d), {"x": [0.3], "g": ["new"]})


@pytest.mark.parametrize("offset", ["w", np.ones(160)])
def test_the_offset_argument_is_left_out(d, offset):
    fit = gam("count ~ s(x) + offset(z)", d, family=poisson, offset=offset)
    shift = d.w if isinstance(offset, str) else offset
    np.testing.assert_allclose(predict(fit), fit.linear_predictors - shift, atol=1e-9)
    np.testing.assert_allclose(predict(fit, d[["x", "z"]]), predict(fit))


def test_limits_are_ordered_under_a_decreasing_link(d):
    found = predict(gam("I(count + 1) ~ s(x)", d, family="Gamma"), type="response", se_fit=0.9)
    assert ((found.ll < found.fit) & (found.fit < found.ul)).all()


def test_a_discrete_fit_can_predict_without_rounding(d):
    fit, new = bam("y ~ s(x)", d, discrete=True), pd.DataFrame({"x": np.linspace(0, 1, 1500)})
    assert 0 < np.abs(predict(fit, new) - predict(fit, new, discrete=False)).max() < 0.01


def test_bad_arguments_are_refused(d):
    fit = gam("y ~ s(x) + s(scale(z)) + s(rank(w))", d)
    with pytest.raises(ValueError, match="depends on all the rows"):
        predict(fit, d)
    with pytest.raises(ValueError, match=r"did you mean 's\(x\)'"):
        predict(fit, exclude="s(xx)")
    with pytest.raises(ValueError, match="'lpmatrix'"):
        predict(fit, type="class")
    with pytest.raises(TypeError, match="newdata"):
        predict(fit, data=d)
    with pytest.raises(ValueError, match="'x' is infinite"):
        predict(gam("y ~ s(x)", d), {"x": [np.inf]})
    with pytest.warns(UserWarning, match="not available"):
        predict(fit, se_fit=True, unconditional=True)


@pytest.mark.parametrize("fitter", [gam, bam])
def test_several_offsets_are_added(fitter):
    d = data("ozone").assign(a=lambda d: d.hmdt / 100, b=lambda d: d.wdsp / 10)
    two, one = (fitter(f"upo3 ~ s(sbtp) + {offsets}", d) for offsets in ("offset(a) + offset(b)", "offset(a + b)"))
    np.testing.assert_allclose(predict(two, d[:9]), fitted(one)[:9])
