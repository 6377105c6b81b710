import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import special

from rflex import concurvity, data, gam, gam_check, gamSim, k_check, lm, plot, predict, qq_gam, set_seed, vis_gam


@pytest.fixture(scope="module")
def d():
    set_seed(1)
    frame, rng = gamSim(4, n=200, verbose=False), np.random.default_rng(1)
    return frame.assign(x3=rng.uniform(size=200), count=rng.negative_binomial(2, 0.1, 200))


@pytest.fixture(scope="module")
def fit(d):
    return gam("y ~ fac + s(x2) + s(x0)", d, method="REML")


def test_a_curve_is_the_term_with_its_limits(fit):
    panel = plot(fit, select=1, shift=1, trans=np.exp, seWithMean=True)
    shown = panel.plot_data
    terms = predict(fit, pd.DataFrame({"x2": shown.x, "x0": 0, "fac": "1"}), type="iterms", se_fit=True)
    lower, _, curve = (line.get_ydata() for line in panel.lines[:3])
    np.testing.assert_allclose(curve, np.exp(1 + terms.fit["s(x2)"]))
    np.testing.assert_allclose(lower, np.exp(1 + terms.fit["s(x2)"] - 1.959964 * terms.se_fit["s(x2)"]), rtol=1e-6)
    assert panel.get_ylabel() == f"s(x2,{fit.edf.iloc[3:12].sum():.2f}".rstrip("0") + ")"


def test_curves_share_their_axis_unless_told_not_to(fit):
    assert len({panel.get_ylim() for panel in plot(fit)}) == 1
    assert len({panel.get_ylim() for panel in plot(fit, scale=0)}) == 2


def test_partial_residuals_and_slopes(fit):
    partial = plot(fit, select=2, residuals=True).plot_data.p_resid
    np.testing.assert_allclose(partial, predict(fit, type="terms")["s(x0)"] + fit.residuals)
    curve, slope = (plot(fit, select=1, n=2000, deriv=deriv).plot_data for deriv in (False, True))
    np.testing.assert_allclose(slope.fit, np.gradient(curve.fit, curve.x), atol=0.05)


@pytest.mark.parametrize(
    ("right", "options", "kinds"),
    [
        ("s(x2, by=fac)", {"shade": True}, ["curve"] * 3),
        ("s(x0, x1, k=10) + te(x2, x3, k=3)", {"scheme": [1, 2]}, ["surface"] * 2),
        ("t2(x0, x1, k=3)", {}, ["surface"]),
        ("te(x0, x1, x2, x3, k=3, sp=c(1, 1, 1, 1))", {"n3": 2, "n2": 8}, ["slices"]),
        ("s(fac, bs='re') + s(x2, fac, bs='fs', k=4) + s(fac, x1, bs='sz', k=4)", {}, ["effects", "curves", "curves"]),
    ],
)
def test_each_kind_of_term_is_drawn(d, right, options, kinds):
    axes = np.ravel(plot(gam(f"y ~ {right}", d), **options))
    assert [panel.plot_data.kind for panel in axes] == kinds


def test_a_surface_is_blank_far_from_the_data():
    fit = gam("upo3 ~ te(sbtp, ibtp)", data("ozone"))
    near, whole = (plot(fit, too_far=limit).plot_data for limit in (0.1, 0))
    assert np.isnan(near.fit[0, -1])
    corner = predict(fit, {"sbtp": [whole.x[0]], "ibtp": [whole.y[-1]]}, type="terms")
    assert whole.fit[0, -1] == pytest.approx(corner[0, 0])


def test_parametric_terms_and_saved_models(fit):
    assert plot(pickle.loads(pickle.dumps(fit)), all_terms=True)[2].get_ylabel() == "Partial for fac"


def test_a_dollar_in_a_name_is_not_mathematics(d):
    panel = plot(gam("y ~ s(`a$b$`)", d.rename(columns={"x0": "a$b$"})))
    assert r"a\$b\$" in panel.get_xlabel()


def test_vis_gam_holds_the_other_variables(d):
    fit = gam("y ~ fac + s(x2) + s(log(x0)) + x1", d)
    shown = vis_gam(fit, view=["x0", "x2"], cond={"fac": "3"}, plot_type="contour", n_grid=5).plot_data
    point = {"x0": [d.x0.max()], "x2": [d.x2.min()], "fac": ["3"], "x1": [np.sort(d.x1)[99]]}
    assert shown.fit[-1, 0] == pytest.approx(predict(fit, point).item())
    assert vis_gam(fit, se=2, n_grid=6).plot_data.xlab == "fac"


def test_plot_says_when_there_are_no_partial_residuals(d):
    with pytest.warns(UserWarning, match="no partial residuals"):
        plot(gam(["y ~ s(x2, k=5)", "~ 1"], d, family="gaulss"), residuals=True)


def test_vis_gam_shows_the_chosen_predictor(d):
    fit = gam(["y ~ s(x2, k=5)", "~ x0"], d, family="gaulss")
    shown = vis_gam(fit, view=["x0", "x2"], lp=2, se=1, n_grid=4).plot_data
    expected = predict(fit, {"x0": [d.x0.max()], "x2": [d.x2.min()]}, se_fit=True)
    assert (shown.fit[-1, 0], shown.se[-1, 0]) == pytest.approx((expected.fit[0, 1], expected.se_fit[0, 1]))


@pytest.mark.parametrize(
    ("draw", "options", "message"),
    [
        (plot, {"select": 3}, "select"),
        (plot, {"residual": True}, "did you mean 'residuals'"),
        (plot, {"residuals": [1, 2]}, "2 values"),
        (plot, {"trans": "exp"}, "function"),
        (plot, {"scheme": [0, 1, 2]}, "scheme"),
        (vis_gam, {"view": ["x2", "nope"]}, "'nope'"),
        (vis_gam, {"view": "x2"}, "two"),
        (vis_gam, {"lp": 2}, "lp"),
        (vis_gam, {"cond": {"x9": 1}}, "'x9'"),
        (vis_gam, {"color": "jet"}, "'heat'"),
        (qq_gam, {"type": "working"}, "'deviance'"),
        (gam_check, {"k_rep": 0}, "k_rep"),
        (gam_check, {"rep": -1}, "rep"),
    ],
)
def test_bad_arguments_draw_and_print_nothing(fit, draw, options, message, capsys):
    with pytest.raises((TypeError, ValueError), match=message):
        draw(fit, **options)
    assert not plt.get_fignums() and not capsys.readouterr().out


def test_models_without_smooths(d):
    plain = gam("y ~ x0", d)
    assert k_check(plain) is None
    with pytest.raises(ValueError, match="No terms to plot"):
        plot(plain)
    with pytest.raises(TypeError, match="gam or bam"):
        concurvity(lm("y ~ x0", d))


@pytest.mark.parametrize("family", ["poisson", "nb"])
def test_count_quantiles_are_the_least_that_reach_their_probability(d, family):
    fit, chances = gam("count ~ s(x0)", d, family=family), (np.arange(200) + 0.5) / 200
    counts = fit.family.quantile_function(chances, np.asarray(fit.fitted_values), np.ones(200), 1.0)(np.arange(200))

    def at_most(y):
        if family == "poisson":
            return special.gammaincc(y + 1, fit.state.observed.mu)
        size = fit.family.getTheta(True)
        return np.where(y < 0, 0, special.betainc(size, np.maximum(y, 0) + 1, size / (size + fit.state.observed.mu)))

    assert (at_most(counts) >= chances).all() and (at_most(counts - 1) < chances).all()


@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("count", "nb"), ("x3", "betar")])
@pytest.mark.parametrize("rep", [0, 10])
def test_residuals_of_a_true_model_follow_the_reference(d, response, family, rep):
    set_seed(2)
    shown = qq_gam(gam(f"{response} ~ fac + s(x2, by=fac, k=6)", d, family=family), rep=rep).plot_data
    assert np.median(np.abs(shown.x - shown.y)) < 0.15 * shown.y.std()


def test_concurvity_of_a_function_of_another_term(d):
    shares = concurvity(gam("y ~ s(x0) + s(twin) + s(x2)", d.assign(twin=d.x0**2)))
    assert shares.at["worst", "s(twin)"] > 0.99 and shares.at["worst", "s(x2)"] < 0.4


@pytest.mark.parametrize(
    ("options", "message"), [({"eg": 8}, "eg"), ({"eg": 5, "n": 30}, "200"), ({"dist": "t"}, "dist")]
)
def test_gamsim_refuses_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        gamSim(**options)
