import pickle
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from rflex import (
    anova,
    backfit,
    binomial,
    data,
    fitted,
    glm,
    lm,
    lowess,
    na_exclude,
    na_gam_replace,
    plot,
    poisson,
    predict,
    smooth_spline,
    step_Gam,
    summary,
    supsmu,
    termplot,
)

ozone, mtcars = data("ozone"), data("mtcars")


def simulated(n, seed=1):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.uniform(-1, 1, (n, 3)), columns=["a", "b", "c"])
    return d.assign(b=d.b + d.a / 2, y=np.sin(3 * d.a) + d.b**2 + rng.normal(0, 0.3, n), w=rng.integers(0, 4, n))


def cubic(x, y, w):
    return np.polyval(np.polyfit(x, y, 3, w=np.sqrt(w)), x)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("terms", ["s(a) + s(b, 6)", "lo(a) + lo(b, degree=2)", "s(a) + lo(b, c, degree=2)"])
def test_smooths_are_orthogonal_to_their_lines_and_the_terms_add_up(terms, seed):
    d = simulated(200, seed)
    fit = backfit(f"y ~ {terms}", d, weights="w", bf_maxit=200)
    for label, variable in zip(fit.smooth, "ab"):
        moments = (fit.smooth[label] * d.w) @ np.column_stack([np.ones(200), d[variable]])
        np.testing.assert_allclose(moments, 0, atol=1e-4)
    parts = predict(fit, d, type="terms")
    np.testing.assert_allclose(parts.sum(axis=1) + parts.attrs["constant"], predict(fit, d), atol=1e-12)
    np.testing.assert_allclose(predict(fit, d), fitted(fit), atol=1e-3)


@pytest.mark.parametrize("n", [120, 900])
def test_a_projection_as_the_smoother_gives_the_linear_model(n):
    d = simulated(n)
    fit = backfit("y ~ cubic(a) + cubic(b) + c", d, weights="w", smoothers={"cubic": cubic}, bf_epsilon=1e-12)
    expected = lm("y ~ poly(a, 3) + poly(b, 3) + c", d, weights="w")
    np.testing.assert_allclose(fitted(fit)[d.w > 0], fitted(expected)[d.w > 0], atol=1e-8)
    np.testing.assert_allclose(fit.nl_df, 2, rtol=1e-9 if n < 200 else 0.01)


def test_an_own_smoother_works_in_local_scoring():
    fit = backfit("upo3 ~ cubic(hmdt) + sbtp", ozone, family=poisson, smoothers={"cubic": cubic}, epsilon=1e-12)
    expected = glm("upo3 ~ poly(hmdt, 3) + sbtp", ozone, family=poisson)
    np.testing.assert_allclose(predict(fit, ozone), predict(expected), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*convergence not obtained")
@pytest.mark.parametrize(("smoother", "options"), [(lowess, ", f=0.3"), (supsmu, ""), (smooth_spline, ", df=7")])
def test_the_packages_smoothers_plug_in(smoother, options):
    d = simulated(150)
    fit = backfit(f"y ~ own(a{options}) + s(b)", d, smoothers={"own": smoother})
    assert np.corrcoef(predict(fit, type="terms").iloc[:, 0], np.sin(3 * d.a))[0, 1] > 0.9
    assert 1 < fit.nl_df.iloc[1] < 20


def test_the_record_of_sweeps_is_the_relative_change_of_each_term():
    def terms_after(sweeps):
        with warnings.catch_warnings(action="ignore"):
            fit = backfit("y ~ lo(a) + lo(b)", simulated(100), maxit=1, bf_maxit=sweeps)
        return predict(fit, type="terms"), fit

    (old, _), (new, fit) = terms_after(2), terms_after(3)
    record = fit.sweeps
    np.testing.assert_allclose(record.iloc[-1, 3:], np.linalg.norm(new - old, axis=0) / np.linalg.norm(old, axis=0))
    assert record.sweep.tolist() == [1, 2, 3]
    np.testing.assert_array_equal(fit.plot_sweeps().lines[1].get_ydata(), record["lo(b)"])


def test_a_saved_model_needs_neither_its_smoother_nor_the_callers_values():
    k = 3  # noqa: F841
    fit = backfit("y ~ s(a, k) + lo(b) + own(c)", simulated(80), smoothers={"own": lambda x, y, w: cubic(x, y, w)})
    loaded, new = pickle.loads(pickle.dumps(fit)), simulated(9, 2) * 0.8
    assert str(summary(loaded)) == str(summary(fit))
    assert predict(loaded, new).equals(predict(fit, new))
    assert len(predict(loaded, new.head(0))) == 0


def test_missing_values_are_padded_and_predicted_as_nan():
    air = data("airquality")
    fit = backfit("Ozone ~ lo(Solar.R) + s(Wind)", air, na_action=na_exclude)
    assert predict(fit, type="terms").iloc[:, 0].isna().equals(air.Ozone.isna() | air["Solar.R"].isna())
    assert predict(fit, air.head(8)).isna().equals(air["Solar.R"].head(8).isna())


@pytest.mark.filterwarnings("error")
def test_degenerate_fits():
    assert fitted(backfit("y ~ s(a) + lo(b)", simulated(50).assign(y=3.0))).to_numpy() == pytest.approx(3)
    np.testing.assert_allclose(fitted(backfit("mpg ~ s(wt, 1)", mtcars)), fitted(lm("mpg ~ wt", mtcars)), rtol=1e-5)
    with_levels = backfit("mpg ~ factor(am) + s(wt) - 1", mtcars)
    np.testing.assert_allclose(fitted(with_levels), fitted(backfit("mpg ~ factor(am) + s(wt)", mtcars)))
    counts = "cbind(carb, gear) ~ wt"
    assert backfit(counts, mtcars, family=binomial).aic == pytest.approx(glm(counts, mtcars, family=binomial).aic)
    assert anova(backfit("mpg ~ wt", mtcars)) is None


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: backfit("upo3 ~ s(sbtp) + s(ibtp)", ozone, bf_maxit=2, maxit=2), "not obtained in 2"),
        (lambda: backfit("upo3 ~ s(sbtp)", ozone, family=poisson, maxit=1), "did not converge in 1"),
        (lambda: backfit("y ~ s(a, 9) + b + c", simulated(8), bf_epsilon=1, epsilon=1e9), "not positive"),
        (lambda: predict(backfit("mpg ~ lo(wt)", mtcars), {"wt": [9, 10]}), "2 rows, where wt"),
    ],
)
def test_doubtful_results_warn_once(run, message):
    with pytest.warns(UserWarning, match=message) as caught:
        run()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("mpg ~ s(cyl)", {}, r"s\(cyl\) has 3 distinct"),
        ("mpg ~ s(factor(carb))", {}, "cannot smooth the factor"),
        ("mpg ~ s(1 / am)", {}, "infinite"),
        ("mpg ~ s(wt, hp)", {}, r"takes hp for its df.*lo\(x, z\)"),
        ("mpg ~ s(wt, bs='cr')", {}, r"df=, or use gam\(\)"),
        ("mpg ~ lo(wt, 0.5)", {}, "span=0.5"),
        ("mpg ~ lo(wt, span=0.05)", {}, "raise span"),
        ("mpg ~ lo(wt, degree=0)", {}, "degree"),
        ("mpg ~ lo(wt, degree=3)", {}, "degree"),
        ("mpg ~ lo(wt, hp, qsec)", {}, "one or two"),
        ("mpg ~ random(cyl)", {}, "random"),
        ("mpg ~ s(wt) - 1", {}, "intercept"),
        ("mpg ~ s(wt)", {"offset": "am"}, r"offset\(...\) in the formula"),
        ("mpg ~ s(wt)", {"bf_maxiter": 3}, "did you mean 'bf_maxit'"),
        ("mpg ~ s(wt)", {"maxit": 0}, "maxit"),
        ("mpg ~ s(wt)", {"na_action": "na.roughfix"}, "na_action"),
        ("carb ~ s(wt) + s(hp)", {"family": binomial}, "from 0 to 1"),
        ("mpg ~ s(wt)", {"smoothers": {"s": cubic}}, "another"),
        ("mpg ~ f(wt)", {"smoothers": cubic}, "dict"),
        ("mpg ~ f(wt)", {"smoothers": {"f": lambda x, y: y[1:]}}, "one value for each of its 32"),
        ("mpg ~ f(wt)", {"smoothers": {"f": lambda x, y: y * np.nan}}, "missing or infinite"),
        ("mpg ~ f(wt)", {"smoothers": {"f": lambda x, y: y}, "weights": "hp"}, "takes no weights"),
    ],
)
def test_refusals(formula, options, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        backfit(formula, mtcars, **options)


def test_new_rows_have_no_standard_errors():
    with pytest.raises(NotImplementedError, match="leave out newdata"):
        predict(backfit("mpg ~ s(wt)", mtcars), mtcars, se_fit=True)


def test_the_search_lists_its_moves_and_refuses_to_compare_other_rows():
    air = data("airquality")
    best = step_Gam(backfit("Ozone ~ 1", air), ["~ 1 + Wind + s(Wind, 3)"], trace=False, keep=lambda fit, aic: aic)
    assert best.anova.To.tolist() == ["<start>", "Wind", "s(Wind, 3)"]
    assert best.keep == best["anova"].AIC.tolist()
    assert "Final Model:\nOzone ~ s(Wind, 3)" in str(best.anova)
    assert best.anova().equals(best.summary().anova)
    with pytest.raises(ValueError, match="111 rows and the start 116"):
        step_Gam(best, ["~ 1 + Solar.R"], trace=False)
    with pytest.raises(ValueError, match="exactly one of the forms"):
        step_Gam(best, ["~ Temp + s(Temp)"], trace=False)


def test_plots():
    cars = mtcars.astype({"cyl": "category"})
    fit = backfit("mpg ~ s(log(wt)) + cyl + lo(hp, qsec, span=0.9) + am:drat", cars, bf_maxit=200)
    with pytest.warns(UserWarning, match="am:drat"):
        curve, levels, surface = plot(fit, se=True, scale=30)
    np.testing.assert_array_equal(curve.lines[0].get_xdata(), np.unique(cars.wt))
    assert np.ptp(curve.get_ylim()) >= 30
    assert (curve.get_xlabel(), levels.get_ylabel(), surface.name) == ("wt", "partial for cyl", "3d")
    assert [panel.get_xlabel() for panel in termplot(fit)] == ["wt", "cyl"]


def test_filled_gaps_keep_every_row_with_a_response_and_a_weight():
    air = data("airquality").assign(w=1.0)
    air.loc[[2, 9], "Wind"], air.loc[3, "w"], air.loc[4, "w"] = np.nan, np.nan, 0
    with pytest.warns(UserWarning, match="38 observations omitted"):
        fit = backfit("Ozone ~ s(Solar.R) + lo(Wind, Temp)", air, weights="w", na_action=na_gam_replace)
    assert fitted(fit).index.equals(air.dropna(subset=["Ozone", "w"]).index)
    assert fit.smooth.loc[6, "s(Solar.R)"] == fit.smooth.loc[2, "lo(Wind, Temp)"] == 0
    np.testing.assert_allclose(predict(fit, air.loc[[1, 4]]), fitted(fit)[[1, 4]], rtol=1e-3)
    assert str(pickle.loads(pickle.dumps(fit))) == str(fit)
    curve, surface = plot(fit, se=True)
    assert np.isfinite([*curve.get_xlim(), *curve.get_ylim(), *surface.get_zlim()]).all()


@pytest.mark.parametrize("origin", [0, 2000])
@pytest.mark.parametrize(
    "aliased, plain",
    [("x + s(x)", "s(x)"), ("s(x) + g + x:g", "s(x) + g + I(x * (g == 'a'))"), ("s(x) + z + I(x + z)", "s(x) + z")],
)
def test_a_splines_rounding_errors_are_no_predictor(aliased, plain, origin):
    x, z, noise = np.random.default_rng(1).uniform(size=(3, 200))
    table = pd.DataFrame({"x": origin + 30 * x, "z": z, "g": ["a", "b"] * 100, "y": np.sin(6 * x) + noise})
    fit, right = backfit(f"y ~ {aliased}", table), backfit(f"y ~ {plain}", table)
    assert fit.df_residual == pytest.approx(right.df_residual)
    assert np.linalg.matrix_rank(fit.state.matrix()) == fit.rank
    np.testing.assert_allclose(predict(fit, table), predict(right, table), atol=1e-3)


def test_a_smoother_may_return_any_object_with_x_and_y():
    def as_attributes(x, y):
        return SimpleNamespace(**lowess(x, y))

    ours, theirs = (backfit("upo3 ~ f(sbtp)", ozone, smoothers={"f": f}) for f in (as_attributes, lowess))
    assert ours.deviance == theirs.deviance
