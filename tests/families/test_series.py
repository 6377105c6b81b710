"""Truncated series against finite differences."""

from itertools import product

import numpy as np
import pytest
from scipy import special

from rflex import GeneralFamily, data, gam
from rflex.families.primitives import log_positive
from rflex.families.series import assembled, variables
from rflex.families.series_plans import indices_of

POINTS = np.random.default_rng(1).uniform(0.3, 1.7, (3, 200))
EXPRESSIONS = {
    "arithmetic": lambda a, b, c: (2 - a * b) / (c + POINTS[0]) - POINTS[1] / a + (-b) ** 3,
    "exp and log": lambda a, b, c: np.log(np.expm1(a * b) + np.exp(c)) * np.log1p(a),
    "powers": lambda a, b, c: a**b + 2**c + np.sqrt(a + c) + np.square(b) ** 1.3,
    "hyperbolic": lambda a, b, c: np.sinh(b * np.arcsinh(a - c)) + np.cosh(a),
    "logistic": lambda a, b, c: special.expit(a - b * c) + np.logaddexp(a, c) + np.logaddexp(0, -3 * b),
    "special": lambda a, b, c: special.gammaln(a + b * c) + special.log_ndtr(3 * (a - b) / c),
    "where": lambda a, b, c: np.where(POINTS[0] > 1, a * b, np.where(POINTS[1] > 1, np.log(c), 2.0)),
}


def assert_matches_differences(evaluate, points, step=1e-5):
    """Each derivative up to the fourth is the central difference of one of the order below."""
    series = evaluate(*variables(points, 4))
    for variable, shift in enumerate(step * np.eye(len(points))[:, :, None]):
        above, below = (evaluate(*variables(points + sign * shift, 3)) for sign in (1, -1))
        for degree in range(4):
            for index in indices_of(len(points), degree):
                difference = (above.derivative(*index) - below.derivative(*index)) / (2 * step)
                np.testing.assert_allclose(series.derivative(variable, *index), difference, rtol=2e-5, atol=2e-6)


@pytest.mark.parametrize("name", EXPRESSIONS)
def test_derivatives(name):
    expression = EXPRESSIONS[name]
    for order in (0, 2):
        np.testing.assert_allclose(expression(*variables(POINTS, order)).value, expression(*POINTS), atol=1e-13)
    assert_matches_differences(expression, POINTS)


def test_log_positive_keeps_its_tails():
    points = np.linspace(-12, 4, 60)[None]
    assert_matches_differences(lambda x: x.through(log_positive), points)
    with np.errstate(all="ignore"):
        far = variables([np.array([-800.0, 800.0])], 4)[0].through(log_positive)
    np.testing.assert_allclose(far.table, [[-800, 0], [1, 0], [0, 0], [0, 0], [0, 0]], atol=1e-200)


def test_contraction_sums_over_ordered_pairs():
    series = EXPRESSIONS["exp and log"](*variables(POINTS, 4))
    pairs = indices_of(3, 2)
    other = np.random.default_rng(2).normal(size=(len(pairs), 200))
    expected = [
        sum(series.derivative(*kept, *ab) * other[pairs.index(tuple(sorted(ab)))] for ab in product(range(3), repeat=2))
        for kept in pairs
    ]
    np.testing.assert_allclose(series.contracted(3, 2, 2, other), expected, atol=1e-9)


def test_pieces_are_assembled_by_row():
    a, b, _ = variables(POINTS, 3)
    low = POINTS[0] < 1
    whole = assembled([(low, np.exp(a[low])), (~low, (a * b)[~low])], 200)
    np.testing.assert_array_equal(whole.table, np.where(low, np.exp(a), a * b).table)


def test_an_unknown_function_is_named():
    with pytest.raises(TypeError, match="arctan cannot be differentiated"):
        np.arctan(variables(POINTS, 2)[0])


def test_a_numpy_integer_is_a_power_of_negative_values():
    cube = variables([np.array([-2.0])], 1)[0] ** np.int64(3)
    assert (cube.value[0], cube.derivative(0)[0]) == (-8, 12)


@pytest.mark.parametrize("links", [("Identity", "log"), ("identity", "probit")])
def test_an_unknown_link_of_an_own_family_is_named(links):
    class Normal(GeneralFamily):
        def log_density(self, y, mean, log_sd):
            return -log_sd - ((y - mean) * np.exp(-log_sd)) ** 2 / 2

    with pytest.raises(ValueError, match=r"link.* must be one of"):
        gam(["dist ~ speed", "~ 1"], data("cars"), family=Normal("normal", links))
