"""The sums, against exact fractions that are rounded to the x87's 64 bits after each operation."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest

from rflex.numerics.sums import column_means, column_sums, quantiles, r_cumsum, r_mean, r_sum, r_var, run_sums

KINDS = {
    "positive": lambda u, g: u + 0.1,
    "centred": lambda u, g: u - 0.5,
    "decimals": lambda u, g: np.floor(100 * u) / 10,
    "far from zero": lambda u, g: u - 1e9,
    "all magnitudes": lambda u, g: np.ldexp(u - 0.3, g.randint(-70, 70, len(u))),
    "ties": lambda u, g: np.ldexp(np.floor(5 * u) - 2, g.choice([0, -11, -52, -53, -63, -64, -65, -120], len(u))),
}


def extended(x):
    if not x:
        return x
    place = Fraction(2) ** (x.numerator.bit_length() - x.denominator.bit_length() - 64)
    place *= 2 if abs(x) >= place * 2**64 else 1
    return round(x / place) * place


def totals(terms):
    return list(itertools.accumulate(terms, lambda total, term: extended(total + term)))


@pytest.mark.parametrize("kind", KINDS)
def test_sums_round_as_the_x87_does(kind):
    generator = np.random.RandomState(1)
    for n in (2, 3, 5, 9, 17, 40, 300):
        x = KINDS[kind](generator.random_sample(n), generator)
        exact = [Fraction(value) for value in x]
        running = totals(exact)
        first = extended(running[-1] / n)
        mean = float(extended(first + extended(totals(extended(value - first) for value in exact)[-1] / n)))
        squares = totals(extended(extended(value - Fraction(mean)) ** 2) for value in exact)[-1]
        assert r_cumsum(x).tolist() == list(map(float, running))
        assert r_sum(x) == column_sums(x[:, None])[0] == run_sums(np.append(1, x), np.arange(2))[1]
        assert r_sum(x) == float(running[-1])
        assert column_means(np.insert(x, 1, np.nan)[:, None], na_rm=True)[0] == float(first)
        assert (r_mean(x), r_var(x)) == (mean, float(extended(squares / (n - 1))))


def test_sums_do_not_overflow_on_the_way():
    assert r_sum([1e308, 1e308, -1e308]) == r_mean([1e308, 1e308]) == 1e308
    assert r_var([2.0**511, -(2.0**511)] * 4) == 2.0**1022 / 7 * 8
    assert r_sum([1e308, 1e308]) == r_var([1e200, -1e200]) == r_mean([1, math.inf] * 9) == math.inf


def test_sums_of_nothing_and_of_missing_values():
    assert (r_sum([]), r_sum([1, np.nan, 2], na_rm=True), len(r_cumsum([]))) == (0, 3, 0)
    undefined = r_mean([]), r_var([1]), r_sum([math.inf, -math.inf]), r_mean([1.5] * 9 + [np.nan]), r_var([1, math.inf])
    assert np.isnan(undefined).all()


def test_quantiles_at_the_ends_and_beside_infinities():
    assert quantiles([4, np.nan, 1, 2, np.inf], [0, 0.5, 2 / 3, 0.9, 1]).tolist() == [1, 3, 4, np.inf, np.inf]
    assert np.isnan(quantiles([np.nan])).all()
    with pytest.raises(ValueError, match="between 0 and 1"):
        quantiles([1, 2], [1.5])
