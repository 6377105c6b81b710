"""Smooths, derivatives, differences, fitted values and draws, against what the model matrix gives."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline

import rflex
import rflex as rf
from tests.additive.gam_samples import FITTERS, sample

DATA = sample()
NUMBERS = ["se", "lower_ci", "upper_ci"]


@pytest.fixture(scope="module")
def fit():
    return rf.gam("y ~ g + s(x, by=g) + s(z)", DATA, method="REML")


def term_at(fit, label, rows):
    rows = pd.DataFrame({name: rows.get(name, DATA[name].iloc[0]) for name in ("x", "z", "w", "g")})
    terms = rf.predict(fit, rows, type="terms", terms=label, se_fit=True, discrete=False)
    return terms.fit[label].to_numpy(), terms.se_fit[label].to_numpy()


TERMS = [f"s(x, bs='{bs}')" for bs in ("tp", "ts", "cr", "cs", "cc", "ps", "cp", "bs", "gp", "ds")] + [
    "s(x, bs='ad', k=15)", "s(x, z, k=12)", "te(x, z, k=3)", "ti(x, z, k=3)", "t2(x, z, k=3)", "te(x, z, w, k=3)",
    "s(x, g, bs='fs', k=4)", "s(x, g, bs='sz', k=4)", "s(x, g, bs='re')", "te(x, g, bs=c('cr', 're'))",
]  # fmt: skip


@pytest.mark.parametrize("term", TERMS)
def test_every_basis_gives_its_term_and_its_slope(term):
    fit = rf.gam(f"y ~ {term}", DATA)
    label, values = fit.smooth[0].label, rf.smooth_estimates(fit, n=6)
    np.testing.assert_allclose([values.estimate, values.se], term_at(fit, label, values), atol=1e-9)
    slopes = rf.derivatives(fit, n=6, focal="x")
    right, left = (term_at(fit, label, slopes.assign(x=slopes.x + step))[0] for step in (1e-6, -1e-6))
    np.testing.assert_allclose(slopes.derivative, (right - left) / 2e-6, atol=1e-4)
    assert all(panel.has_data() for table in (values, slopes) for panel in np.ravel(rf.plot(table)))


@pytest.mark.parametrize("fitter", FITTERS)
def test_every_fitter_gives_its_own_fitted_values(fitter):
    fit = FITTERS[fitter]("count ~ s(x) + g", DATA, family="poisson", offset=np.log(DATA.w))
    np.testing.assert_allclose(rf.fitted_values(fit).fitted, rf.fitted(fit))
    new, expected = rf.fitted_values(fit, DATA[:9]), rf.predict(fit, DATA[:9], "response", 0.95, discrete=False)
    np.testing.assert_allclose([new.fitted, new.lower_ci, new.upper_ci], list(expected.values()))


def test_a_quadratic_has_its_slope_and_curvature_in_any_units():
    x = np.linspace(0, 1, 50)
    for unit, origin in ((1, 0), (1e-6, 0), (1e3, 1.7e9)):
        fit = rf.gam("y ~ s(t, bs='ps', fx=TRUE)", {"t": origin + unit * x, "y": 3 * x**2 + 1e-9 * np.sin(99 * x)})
        np.testing.assert_allclose(rf.derivatives(fit, n=50).derivative * unit, 6 * x, atol=1e-5)
        np.testing.assert_allclose(rf.derivatives(fit, order=2).derivative * unit**2, 6, atol=1e-3)


@pytest.mark.parametrize("means", ["g", "0 + g", "s(g, bs='re')"])
@pytest.mark.parametrize("ordered", [False, True])
def test_differences_with_means_are_those_of_predictions(means, ordered):
    data = DATA.assign(g=DATA.g.cat.as_ordered()) if ordered else DATA
    fit = rf.gam(f"y ~ {means} + {'s(x) + ' * ordered}s(x, by=g)", data)
    table = rf.difference_smooths(fit, "s(x)", group_means=True, n=5)
    one, other = (np.asarray(rf.model_matrix(fit, {"x": table.x, "g": table[f"level_{i}"]})) for i in (1, 2))
    np.testing.assert_allclose(table.diff, (one - other) @ rf.coef(fit), atol=1e-10)
    np.testing.assert_allclose(table.se**2, np.diag((one - other) @ fit.Vp @ (one - other).T), atol=1e-10)


def test_simultaneous_bands_hold_the_whole_curve():
    rng, held = np.random.default_rng(1), []
    rf.set_seed(1)
    for _ in range(200):
        x = rng.random(200)
        fit = rf.gam("y ~ s(x, bs='cr')", {"x": x, "y": np.sin(6 * x) + rng.normal(0, 0.4, 200)}, method="REML")
        bands = [rf.smooth_estimates(fit, interval=kind, n_sim=1000) for kind in ("simultaneous", "confidence")]
        truth = np.sin(6 * bands[0].x) - np.sin(6 * x).mean()
        held.append([truth.between(band.lower_ci, band.upper_ci).all() for band in bands])
    jointly, pointwise = np.mean(held, axis=0)
    assert jointly >= 0.92 > pointwise


def test_the_table_is_long_and_selects_by_label_or_number(fit):
    table = rf.smooth_estimates(fit, n=4)
    assert list(table) == ["smooth", "x", "z", "estimate", *NUMBERS]
    assert table.smooth.unique().tolist() == ["s(x):ga", "s(x):gb", "s(x):gc", "s(z)"]
    assert table.z.isna().tolist() == [True] * 12 + [False] * 4
    assert rf.smooth_estimates(fit, "s(x)", n=4).equals(table[:12].drop(columns="z"))
    assert rf.derivatives(fit, [4, "s(x):gb"], n=2).smooth.tolist() == ["s(z)"] * 2 + ["s(x):gb"] * 2
    assert list(rf.difference_smooths(fit)) == ["smooth", "level_1", "level_2", "x", "diff", *NUMBERS]


def test_data_picks_the_rows_of_a_level_and_multiplies_by_a_number(fit):
    assert rf.smooth_estimates(fit, "s(x):gb", data=DATA).x.tolist() == DATA.x[DATA.g == "b"].tolist()
    assert len(rf.smooth_estimates(fit, "s(x)", data={"x": [0.1, np.nan, 0.2]})) == 6
    varying = rf.gam("y ~ s(x, by=w)", DATA)
    plain, scaled = (rf.smooth_estimates(varying, data=DATA[names]) for names in (["x"], ["x", "w"]))
    np.testing.assert_allclose(scaled.estimate, plain.estimate * DATA.w)


def test_rows_without_weight_do_not_stretch_the_grid():
    fit = rf.gam("y ~ s(x)", DATA, weights=(DATA.x < 0.7) * 1.0)
    assert rf.smooth_estimates(fit).x.max() == DATA.x[DATA.x < 0.7].max()
    assert rf.posterior_samples(fit)[1].isna().equals(DATA.x >= 0.7)


def test_a_covariate_named_as_a_result_is_kept():
    table = rf.smooth_estimates(rf.gam("y ~ s(se)", DATA.rename(columns={"x": "se"})))
    assert table.se_.max() == DATA.x.max()
    assert rf.plot(table).get_xlabel() == "se_"


def test_incomplete_rows_keep_their_places(fit):
    holed = DATA.assign(z=DATA.z.mask(DATA.index == 3)).set_axis(DATA.index + 10)
    padded = rf.update(fit, data=holed, na_action=rf.na_exclude)
    for model, data in ((fit, holed), (padded, None)):
        assert rf.fitted_values(model, data).fitted.isna().equals(holed.z.isna())
        assert rf.posterior_samples(model, 2, data)[2].isna().equals(holed.z.isna())
    assert type(rf.fitted_samples(fit, 2, {"x": [0.1], "z": [0.2], "g": ["a"]})) is np.ndarray


def test_draws_have_the_fits_spread(fit):
    rf.set_seed(1)
    table, means, responses = (
        read(fit, data=DATA[:5], **more)
        for read, more in (
            (rf.fitted_values, {}),
            (rf.fitted_samples, {"n": 5000}),
            (rf.posterior_samples, {"n": 5000}),
        )
    )
    np.testing.assert_allclose(means.mean(axis=1), table.fitted, atol=0.01)
    np.testing.assert_allclose(means.std(axis=1), table.se, rtol=0.04)
    np.testing.assert_allclose(responses.var(axis=1), table.se**2 + fit.sig2, rtol=0.08)


def test_terms_can_be_left_out(fit):
    new = DATA[["x", "g"]][:6]
    expected = rf.predict(fit, new, exclude="s(z)", se_fit=True)
    for table in (rf.fitted_values(fit, new, exclude="s(z)"), rf.fitted_values(fit, new, select="s(x)")):
        np.testing.assert_allclose([table.fitted, table.se], list(expected.values()))


def test_a_limit_does_not_pass_the_pole_of_the_link():
    fit = rf.gam("size ~ s(x)", DATA, family="Gamma")
    far = rf.fitted_values(fit, {"x": np.linspace(-9, 9, 50)}).query("fitted > 0")
    assert (far.lower_ci <= far.fitted).all() and (far.fitted <= far.upper_ci).all() and np.isinf(far.upper_ci).any()


def test_a_model_without_its_rows_is_read_the_same(fit, tmp_path):
    rf.save_model(fit, tmp_path / "fit", rows=False)
    bare = rf.load_model(tmp_path / "fit")
    for read in (rf.smooth_estimates, rf.derivatives, rf.difference_smooths):
        pd.testing.assert_frame_equal(read(bare), read(fit))
    assert rf.posterior_samples(bare, 3, DATA).shape == (200, 3)


def test_the_plot_marks_where_the_band_excludes_zero(fit):
    table = pickle.loads(pickle.dumps(rf.derivatives(fit)))
    axes = rf.plot(table)
    assert len({panel.get_ylim() for panel in axes}) == 4
    first = table[table.smooth == "s(x):ga"]
    rising, falling = (line.get_ydata() for line in rf.plot(first).lines if line.get_label() == "_marked")
    assert np.array_equal([~np.isnan(rising), ~np.isnan(falling)], [first.lower_ci > 0, first.upper_ci < 0])
    assert first.plot(x="x", y="se").get_legend_handles_labels()[1] == ["se"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: rf.derivatives(fit, "s(w)"), r"s\(x\):ga, s\(x\):gb, s\(x\):gc, s\(z\)"),
        (lambda fit: rf.difference_smooths(fit, "s(z)"), r"to choose from are s\(x\)$"),
        (lambda fit: rf.derivatives(fit, order=3), "order must be at most 2"),
        (lambda fit: rf.derivatives(fit, focal="w"), "numeric covariate 'w'"),
        (lambda fit: rf.smooth_estimates(fit, level=95), "level must be between"),
        (lambda fit: rf.smooth_estimates(fit, data={"x": [1.0]}), "lacks the column 'z'"),
        (lambda fit: rf.smooth_estimates(fit, "s(z)", data={"z": [np.nan]}), "no rows are left|no complete rows"),
        (lambda fit: rf.smooth_estimates(fit, n=10**13), "GB of memory"),
        (lambda fit: rf.fitted_samples(fit, 10**12), "GB of memory"),
        (lambda fit: rf.smooth_estimates(rf.lm("y ~ x", DATA)), "needs a model from gam"),
        (lambda fit: rf.difference_smooths(rf.gam("y ~ s(x)", DATA)), "with a factor as by"),
        (lambda fit: rf.difference_smooths(rf.gam("y ~ g * z + s(x, by=g)", DATA), group_means=True), "g:z"),
        (lambda fit: rf.posterior_samples(rf.gam("count ~ s(x)", DATA, family="quasipoisson")), "no distribution"),
        (lambda fit: rf.posterior_samples(rf.gam("y ~ s(x)", DATA, weights="w"), data=DATA), "pass weights="),
        (lambda fit: rf.posterior_samples(fit, weights=[1, 2]), "one for each of the 200 rows"),
    ],
)
def test_bad_input_is_named(fit, call, message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        call(fit)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize("spread", [2, 3])
def test_derivatives_along_a_skewed_covariate_are_those_of_the_spline(order, spread):
    rng = np.random.default_rng(1)
    x = np.exp(spread * rng.normal(size=1000))
    fit = rflex.gam("y ~ s(x, bs='cr')", {"x": x, "y": np.log(x) + rng.normal(size=1000)}, sp=[1e-12])
    knots, points = np.asarray(fit.smooth[0].xp), np.quantile(x, [0, 0.05, 0.25, 0.5, 0.9])
    spline = CubicSpline(knots, rflex.predict(fit, {"x": knots}), bc_type="natural")
    found = rflex.derivatives(fit, order=order, data={"x": points})["derivative"]
    np.testing.assert_allclose(found, expected := spline(points, order), rtol=5e-3, atol=1e-4 * np.abs(expected).max())


def test_residuals_take_no_new_data():
    fit = rflex.lm("dist ~ speed", cars := rflex.data("cars"))
    assert cars.assign(r=fit.residuals).r.tolist() == rflex.residuals(fit).tolist()
    with pytest.raises((TypeError, ValueError)):
        fit.residuals(cars[:5])
