import numpy as np
import pandas as pd
import pytest

from rflex import fitted, lm, model_matrix

pytestmark = pytest.mark.filterwarnings("ignore:some 'x' values beyond")
X = np.linspace(-0.3, 1.4, 18)
DATA = pd.DataFrame({"x": X, "y": np.sin(4 * X)})


@pytest.mark.parametrize("knots", ["c(0.4, 1)", "c(0, 0.4)", "c(-0.1, 0.4, 1.2)"])
def test_knots_on_or_beyond_a_boundary_add_nothing_to_bs(knots):
    def fit(knots):
        return lm(f"y ~ bs(x, knots={knots}, Boundary.knots=c(0, 1))", DATA)

    np.testing.assert_allclose(fitted(fit(knots)), fitted(fit("0.4")), atol=1e-12)


def test_a_knot_on_the_upper_boundary_adds_nothing_to_ns():
    plain, extra = (lm(f"y ~ ns(x, knots={knots}, Boundary.knots=c(0, 1))", DATA) for knots in ("0.4", "c(0.4, 1)"))
    np.testing.assert_allclose(fitted(extra), fitted(plain), atol=1e-12)


def test_bs_extends_its_first_piece_as_r_does_with_a_knot_on_the_boundary():
    first_row = np.asarray(model_matrix(lm("y ~ bs(x, knots=c(0, 0.4), Boundary.knots=c(0, 1))", DATA)))[0]
    np.testing.assert_allclose(first_row, [1, 5.359375, -5.270625, 0.97875, -0.0675, 0], atol=1e-12)
