import math
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from rflex.additive.smooths._lanczos import leading_eigenpairs, polynomial_table
from scipy.interpolate import BSpline, CubicSpline
from scipy.linalg import null_space

from rflex import coef, data, fitted, gam, predict, register_basis, runif, set_seed
from rflex.additive.setup.bases.kinds import construct
from rflex.additive.setup.bases.knots import listed_rows
from rflex.additive.smooths import Basis, Construction
from rflex.additive.smooths.pieces import evaluate_pieces
from rflex.additive.smooths.spec import read_smooth
from rflex.columns.column import Column
from rflex.language.parse import parse
from rflex.language.scope import Scope

seeds = st.integers(0, 10**6)


def raw_basis(term, *covariates):
    return construct(read_smooth(parse(term), Scope()), [Column(x) for x in covariates])


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.uniform(size=150), "z": rng.normal(size=150), "g": rng.choice(list("abc"), 150)})
    return frame.assign(y=np.sin(5 * frame.x) + frame.z * frame.x + rng.normal(0, 0.2, 150), few=np.arange(150) % 4)


@given(seeds, st.integers(1, 4))
def test_sweeps_equal_sums_of_kernels(seed, order):
    rng = np.random.default_rng(seed)
    knots, x = np.sort(rng.normal(size=30)), rng.normal(0, 1.5, 20)
    weights = null_space(np.vander(knots, order).T)[:, :3].copy()
    direct = np.column_stack([np.abs(x[:, None] - knots) ** (2 * order - 1) @ weights, np.vander(x, order, True)])
    swept = evaluate_pieces(x, knots, polynomial_table(knots, weights, order))[0]
    np.testing.assert_allclose(swept, direct, atol=1e-9 * np.abs(direct).max())


@given(seeds)
def test_lanczos_finds_the_eigenvalues_of_largest_magnitude(seed):
    knots = np.sort(np.random.default_rng(seed).uniform(size=60))
    matrix = np.abs(knots[:, None] - knots) ** 3
    exact = np.linalg.eigvalsh(matrix)
    wanted = np.sort(exact[np.argsort(-np.abs(exact))[:8]])[::-1]
    for vectors, values in (leading_eigenpairs(8, 1e-11, matrix), leading_eigenpairs(8, 1e-11, None, knots, 3)):
        np.testing.assert_allclose(values, np.diag(wanted), atol=1e-10)
        np.testing.assert_allclose(matrix @ vectors, vectors @ values, atol=1e-8)


@given(seeds, st.integers(3, 12), st.booleans())
def test_cubic_bases_interpolate_their_coefficients(seed, k, is_cyclic):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=40)
    made = raw_basis(f"s(x, bs='{'cc' if is_cyclic else 'cr'}', k={k + is_cyclic})", x)
    values = rng.normal(size=k)
    ends = "periodic" if is_cyclic else "natural"
    spline = CubicSpline(made.components["xp"], np.resize(values, k + is_cyclic), bc_type=ends)
    np.testing.assert_allclose(made.basis.times([Column(x)], values), spline(x), atol=1e-9)
    curvature, gaps = spline(spline.x, 2), np.diff(spline.x)
    integral = gaps @ (curvature[1:] ** 2 + curvature[1:] * curvature[:-1] + curvature[:-1] ** 2) / 3
    assert values @ made.penalties[0] @ values == pytest.approx(integral)


@given(seeds, st.integers(1, 5))
def test_b_splines_are_scipys(seed, degree):
    x = np.random.default_rng(seed).uniform(size=40)
    made = raw_basis(f"s(x, bs='bs', k=9, m={degree})", x)
    expected = BSpline.design_matrix(x, made.components["knots"], degree).toarray()
    np.testing.assert_allclose(made.basis.evaluate([Column(x)]), expected, atol=1e-12)


def test_rows_are_listed_in_the_order_of_their_text():
    x = np.array([10, 9, -1, 0.0001, 100000, 0.5, 9])
    assert x[listed_rows([x, np.zeros(7)])[0]].tolist() == [-1, 0.5, 10, 100000, 0.0001, 9]


def test_a_subsample_of_knots_leaves_the_stream_alone(d):
    set_seed(3)
    expected = runif(2)
    set_seed(3)
    assert len(gam("y ~ s(x, xt=list(max.knots=40))", d).smooth[0].Xu) == 40
    assert runif(2).tolist() == expected.tolist()


@pytest.mark.parametrize("bs", ["tp", "ts", "cr", "cs", "cc", "ps", "cp", "bs", "ds", "gp", "ad"])
def test_every_curve_is_centred_and_survives_a_pickle(d, bs):
    fit = pickle.loads(pickle.dumps(gam(f"y ~ s(x, bs='{bs}', k=12)", d)))
    assert predict(fit, type="terms").sum().item() == pytest.approx(0, abs=1e-8)
    np.testing.assert_allclose(predict(fit, d), fitted(fit), atol=1e-7)


@pytest.mark.parametrize("term", ["s(x)", "s(x, bs='cr')", "te(x, z)"])
def test_a_covariates_origin_and_unit_do_not_matter(d, term):
    moved = d.assign(x=1.7e9 + 3e7 * d.x)
    np.testing.assert_allclose(fitted(gam(f"y ~ {term}", moved)), fitted(gam(f"y ~ {term}", d)), atol=1e-5)


def test_arguments_come_from_the_callers_variables(d):
    for size in (5, 7):
        assert len(coef(gam("y ~ s(x, k=size)", d.assign(size=9)))) == size
    assert gam("y ~ te(x, z, k=[3, 4])", d).smooth[0].df == 11


def test_components_of_a_smooth(d):
    smooth = gam("y ~ g + s(x, by=g, bs='cr', k=5)", d).smooth[1]
    assert (smooth.label, smooth.by, smooth["by.level"], smooth.bs_dim, smooth.rank) == ("s(x):gb", "g", "b", 5, [3])
    assert (smooth.first_para, smooth.last_para, smooth.first_sp, smooth.null_space_dim) == (8, 11, 2, 1)
    with pytest.raises(AttributeError, match="did you mean 'xp'"):
        smooth.xpp  # noqa: B018


def test_a_logical_by_is_a_factor(d):
    labels = [smooth.label for smooth in gam("y ~ s(x, by=z > 0)", d).smooth]
    assert labels == ["s(x):z > 0FALSE", "s(x):z > 0TRUE"]


class Powers(Basis):
    size = 5

    def evaluate(self, covariates):
        return np.vander(covariates[0].values, 5, increasing=True)


def test_a_registered_basis_works_alone_and_as_a_margin(d):
    register_basis("powers", lambda spec, covariates: Construction(Powers(), [np.diag([0, 0, 1, 1, 1])], [3], 2))
    polynomial = np.polyval(np.polyfit(d.x, d.y, 4), d.x)
    np.testing.assert_allclose(fitted(gam("y ~ s(x, bs='powers', fx=TRUE)", d)), polynomial, atol=1e-8)
    assert len(coef(gam("y ~ te(x, z, bs=c('powers', 'cr'))", d))) == 25


def test_a_faulty_registered_basis_is_named(d):
    register_basis("faulty", lambda spec, covariates: Construction(Powers(), [np.eye(3)], [3], 2))
    with pytest.raises(ValueError, match="'faulty' must have symmetric 5 x 5"):
        gam("y ~ s(x, bs='faulty')", d)
    with pytest.raises(ValueError, match="built-in"):
        register_basis("cr", print)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("s(few)", r"s\(few\) has 4 unique values and k = 10; k can be at most 4"),
        ("s(few, bs='cc')", "4 unique values"),
        ("s(few, bs='gp')", "4 unique values"),
        ("s(few, bs='ds')", "4 unique values"),
        ("s(x, k=1e6)", "150 unique values"),
        ("s(x, bs='cr', k=1e6)", "150 unique values"),
        ("s(I(0 * x))", "1 unique value and"),
        ("s(I(0 * x), bs='ps')", "one unique value"),
        ("s(x, I(0 * z))", "constant"),
        ("s(g)", "'g' is a factor.*bs='re'"),
        ("s(z > 0)", "logical"),
        ("s(x, bs='zz')", "'zz'.*'tp'"),
        ("s(x, bs=3)", "name of a basis"),
        ("s(x, k=c(4, 5))", "one number"),
        ("s(x, k='a')", "k must be"),
        ("s(x + z)", r"I\(x \+ z\)"),
        ("s(x^2)", r"I\(x\^2\)"),
        ("s(x/2)", r"I\(x/2\)"),
        ("s(x, 4)", "k=4.*backfit"),
        ("s(x, df=4)", "k=.*backfit"),
        ("s(x, kk=4)", "did you mean 'k'"),
        ("s()", "no covariate"),
        ("s(x, x)", "repeated"),
        ("s(x):g", "by="),
        ("s(x) * g", "by="),
        ("s(x, z, bs='cr')", r"te\(\)"),
        ("te(x, z, k=2)", "at least 3"),
        ("te(x, z, k=c(3, 4, 5))", "k must have one value"),
        ("te(x, z, bs=c('cr', 'cr', 'cr'))", "bs must have one value"),
        ("te(x, z, d=3)", "add up"),
        ("te(x, z, bs='ad', k=10)", "single penalty"),
        ("t2(x, z) - 1", "intercept"),
        ("t2(x, z, by=g)", "the term g"),
        ("s(g, bs='re', id=1)", "ids"),
        ("s(g, bs='mrf')", "nb="),
        ("s(g, bs='mrf', xt=list(nb=list(a='b', b='c', c='b')))", "only one of 'a' and 'b'"),
        ("s(g, bs='mrf', xt=list(nb=list(a='b', b='a')))", "region 'c'"),
        ("s(x, sp=c(1, 2))", "needs 1 smoothing"),
        ("s(x, z, pc=1)", "pc must give"),
        ("s(x, id=1) + s(z, few, id=1)", "share an id"),
        ("s(x, bs='ps', k=3)", "at least 4"),
        ("s(x, bs='gp', m=7)", "type 1 to 5"),
        ("y + s(x)", "response"),
        ("0", "neither terms"),
    ],
)
@pytest.mark.filterwarnings("ignore:the response")
def test_bad_terms_are_refused(d, right, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gam(f"y ~ {right}", d)


@pytest.mark.parametrize(
    ("right", "knots", "message"),
    [
        ("s(x, bs='cr')", {"x": [0, 0.5, 1]}, "knots != k"),
        ("s(x, bs='cr', k=3)", {"x": [0, 1, 0.5]}, "increasing"),
        ("s(x, bs='cp')", {"x": [0.3, 0.6]}, "knot range does not include data"),
        ("s(x, bs='ps')", {"x": [0, 0.5, 1]}, "2 or 14"),
        ("s(x)", {"x": [0, 0.5, 1]}, "at least k = 10"),
        ("s(x, z)", {"x": np.linspace(0, 1, 40)}, "each of its covariates"),
        ("s(x)", {"xx": [0, 1]}, "did you mean 'x'"),
        ("s(x, bs='cc')", {"x": [0, math.nan]}, "finite"),
        ("s(x)", [0, 1], "dict"),
    ],
)
def test_bad_knots_are_refused(d, right, knots, message):
    with pytest.raises((TypeError, ValueError), match=message):
        gam(f"y ~ {right}", d, knots=knots)


@pytest.mark.parametrize(
    ("right", "message"),
    [
        ("s(x, k=1)", "increased to minimum"),
        ("s(x, k=5.5)", "rounded"),
        ("s(few, bs='re')", "random slope"),
        ("s(x) + s(x, bs='cr')", "repeated 1-d"),
        ("te(x, z, bs='cp')", "unstable"),
    ],
)
def test_doubtful_terms_warn_every_time(d, right, message):
    for _ in range(2):
        with pytest.warns(UserWarning, match=message):
            gam(f"y ~ {right}", d)


@pytest.mark.filterwarnings("ignore:.*larger than")
def test_a_basis_too_large_for_memory_is_refused_at_once():
    with pytest.raises(MemoryError, match=r"te\(Girth,Height\)"):
        gam("Volume ~ te(Girth, Height, bs='ps', k=700, np=FALSE)", data("trees"))
