import numpy as np
import pandas as pd
import pytest

from rflex import bam, fitted, gam, predict, runif, set_seed
from rflex.additive.setup.terms import set_up
from rflex.additive.smooths.bands import Bands
from rflex.language.call import Call
from rflex.language.scope import Scope

BANDED = [
    "s(x, bs='cr', k=30) + s(z, bs='ps', k=20)",
    "g + z + s(x, by=g, bs='cc', k=6)",
    "o + s(x, by=z, bs='bs', m=5, k=30) - 1",
    "s(x) + s(g, bs='re') + s(g, z, bs='re')",
    "g * poly(z, 2) + o:x + s(x, bs='cr')",
    "g:o + s(x, bs='cr') - 1",
    "te(x, z, k=9) + s(x, bs='cr')",
    "s(x, g, bs='fs', k=5) + s(o, z, bs='sz', k=4, id=1)",
]


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(1), 9000
    frame = pd.DataFrame({"x": rng.uniform(size=n), "z": rng.normal(size=n)})
    frame["g"] = pd.Categorical(rng.integers(14, size=n))
    frame["o"] = pd.Categorical(rng.integers(11, size=n), ordered=True)
    return frame.assign(y=np.sin(5 * frame.x) + rng.normal(size=n))


@pytest.mark.parametrize("right", BANDED)
@pytest.mark.parametrize("options", [{}, {"chunk_size": 1000}, {"chunk_size": 1000, "discrete": True}])
def test_banded_products_equal_those_of_the_dense_rows(d, right, options):
    setup = set_up(Call("gam", {}, Scope()), f"y ~ {right}", d, **options)
    matrix, rng = setup.matrix, np.random.default_rng(2)
    assert matrix.transform is not None
    rows = matrix.dense()
    if "discrete" not in options:
        few = setup.terms.matrix_for(setup.frame.take(slice(40)))
        assert few.transform is None
        np.testing.assert_allclose(rows[:40], few.dense(), atol=1e-9)
    weights, beta = rng.normal(size=len(d)), rng.normal(size=matrix.n_columns)
    gram, product = matrix.normal_equations(weights, weights)
    np.testing.assert_allclose(gram, rows.T @ (rows * weights[:, None]), atol=1e-7)
    np.testing.assert_allclose(product, weights @ rows, atol=1e-8)
    np.testing.assert_allclose(matrix.times(beta), rows @ beta, atol=1e-9)
    np.testing.assert_allclose(matrix.row_quadratic(np.outer(beta, beta)), (rows @ beta) ** 2, atol=1e-7)


@pytest.mark.parametrize("right", ["s(x)", BANDED[0]])
def test_lagged_rows(d, right):
    matrix = set_up(Call("gam", {}, Scope()), f"y ~ {right}", d).matrix
    own, previous = np.random.default_rng(3).normal(size=(2, len(d)))
    previous[0] = 0
    expected = own[:, None] * matrix.dense() + previous[:, None] * np.roll(matrix.dense(), 1, axis=0)
    np.testing.assert_allclose(matrix.lagged(own, previous).gram(), expected.T @ expected, atol=1e-7)


def test_results_do_not_depend_on_threads(d):
    many = pd.concat([d] * 4)
    one, two = (bam("y ~ s(x, bs='cr') + s(z)", many, n_jobs=jobs) for jobs in (1, 2))
    assert one.state.coefficients.tolist() == two.state.coefficients.tolist()
    assert predict(one, many, n_jobs=1).equals(predict(one, many, n_jobs=2))


def test_bam_leaves_the_stream_alone(d):
    set_seed(1)
    expected = runif(1)
    set_seed(1)
    bam("y ~ s(x) + g", d, chunk_size=500)
    bam("y ~ s(x) + g", d, discrete=True)
    assert runif(1) == expected


def test_rounding_changes_a_fit_little(d):
    formula = "y ~ s(x, bs='cr') + s(z, bs='cr')"
    assert np.abs(fitted(bam(formula, d, discrete=True)) - fitted(gam(formula, d, method="REML"))).max() < 0.01


def test_a_band_outside_its_matrix_is_refused():
    for start in (-1, 5):
        bands = Bands(np.array([[start]], np.int32), np.ones((1, 1, 4)), 8)
        with pytest.raises(ValueError, match="outside"):
            bands @ np.ones(8)


def test_an_edited_basis_is_refused(d):
    fit = gam("y ~ s(x)", d[:100])
    vars(fit.smooth[0].basis)["table"] = fit.smooth[0].basis.table[:5]
    with pytest.raises(ValueError, match="does not fit"):
        predict(fit)


def test_an_eliminated_matrix_has_the_same_rows_when_it_is_held(d):
    rows = d.assign(id=pd.Categorical(np.arange(len(d)) % 300))
    setup = set_up(Call("gam", {}, Scope()), "y ~ z + s(id, bs='re')", rows, eliminates=True)
    np.testing.assert_array_equal(setup.matrix.dense(), setup.without_elimination().matrix.dense())
