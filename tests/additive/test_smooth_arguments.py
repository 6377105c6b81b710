"""The arguments of a smooth mean the same however the model is fitted, and wherever the term stands."""

import numpy as np
import pandas as pd
import pytest

from rflex import bam, deviance, fitted, gam

CHAIN = np.diff(np.eye(12), axis=0).T @ np.diff(np.eye(12), axis=0)


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(1), 400
    frame = pd.DataFrame({name: rng.uniform(size=n) for name in "xzwv"})
    frame["g"], frame["h"] = (pd.Categorical(rng.choice(list(levels), n)) for levels in ("abcde", "AB"))
    frame["y"] = np.sin(6 * frame.x) + frame.z * frame.w + frame.g.cat.codes * 0.3 + rng.normal(size=n) * 0.3
    return frame.assign(r=pd.Categorical(rng.integers(1, 13, n)))


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_a_discrete_fit_builds_a_smooth_of_matrices_on_their_whole_range(family):
    rng, n = np.random.default_rng(1), 3000
    X = np.sort(rng.uniform(size=n))[:, None] + rng.uniform(size=(n, 4)) / 10
    y = np.sin(9 * X).sum(axis=1) / 2 + rng.normal(size=n)
    rows = {"X": X, "y": y if family == "gaussian" else (y > 0) * 1.0}
    plain, discrete = (bam("y ~ s(X, bs='cr')", rows, family=family, discrete=flag) for flag in (False, True))
    np.testing.assert_allclose(fitted(discrete), fitted(plain), atol=1e-3)


def test_a_discrete_fit_takes_covariates_that_differ_in_their_last_bit(d):
    near = d.assign(x=np.floor(10 * d.x) * 0.1 + np.floor(5 * d.w) * 0.1, z=np.floor(8 * d.z))
    tied = near.assign(x=near.x.round(1))
    assert near.x.nunique() > tied.x.nunique()
    fits = [fitted(bam("y ~ s(x, z)", rows, discrete=flag)) for rows, flag in ((near, True), (near, False))]
    np.testing.assert_allclose(*fits, atol=1e-3)


def test_a_discrete_fit_keeps_the_columns_that_a_given_penalty_is_for(d):
    S = np.diag(np.repeat([1e-3, 1e3], 5))  # noqa: F841
    fit = bam("y ~ s(g, h, bs='re', xt=list(S=S, rank=10), sp=1)", d, discrete=True)
    assert deviance(fit) == pytest.approx(250.6121596, rel=1e-8)  # R's, without discrete


def test_a_tensor_product_with_a_random_margin_takes_an_id(d):
    fit = gam("y ~ te(x, g, bs=c('cr', 're'), by=h, id=1)", d, method="REML")
    assert fit.gcv_ubre == pytest.approx(238.4721659, rel=1e-8)  # R's


def test_select_gives_terms_with_one_id_a_rank_for_each_penalty(d):
    fit = gam("y ~ s(x, by=w, id=1) + s(z, id=1)", d, select=True, method="REML")
    assert [smooth.rank for smooth in fit.smooth] == [[8, 2], [8, 1]]


def test_a_penalty_without_names_follows_the_levels(d):
    named = pd.DataFrame(CHAIN, columns=list(map(str, range(1, 13))))
    fits = []
    for penalty in CHAIN, named:  # noqa: B007
        fits.append(fitted(gam("y ~ s(r, bs='mrf', xt=list(penalty=penalty), sp=1)", d)))
    np.testing.assert_allclose(*fits)


@pytest.mark.parametrize("term", ["bs='mrf', xt=list(penalty=S)", "bs='re', xt=list(S=S, rank=12)"])
@pytest.mark.parametrize(
    "S, message",
    [
        (np.diag([1.0] * 11 + [-1]), "no negative eigenvalue"),
        (1e-9 * np.tri(12), "symmetric"),
        (np.diag([1.0] * 11 + [np.inf]), "finite"),
        (np.zeros((12, 12)), "zero"),
        (np.eye(11), "12 x 12"),
    ],
)
def test_a_matrix_that_is_no_penalty_is_refused(d, term, S, message):
    with pytest.raises(ValueError, match=rf"s\(r\).*{message}"):
        gam(f"y ~ s(r, {term})", d)


def test_deviations_take_no_point_constraint(d):
    with pytest.raises(ValueError, match="takes no pc"):
        gam("y ~ s(x, g, bs='sz', pc=list(x=0.5, g='a'))", d)


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_smoothing_parameters_go_by_their_labels(d, kind):
    assert gam("y ~ s(x) + s(z)", d, sp=kind({"s(z)": 5.0, "s(x)": 2.0})).full_sp.tolist() == pytest.approx([2, 5])
    assert gam("y ~ s(x) + s(z)", d, sp=kind({"s(z)": 5.0, "s(w)": 2.0})).full_sp.tolist() == pytest.approx([5, 2])
