"""A model far larger than its data is refused, and a large one that suits its data is not."""

import numpy as np
import pandas as pd
import pytest

from rflex import bam, gam


@pytest.fixture(scope="module")
def d():
    d = pd.DataFrame(np.random.default_rng(0).random((300, 5)), columns=list("xyzuv"))
    return d.assign(g=pd.Categorical(np.arange(300) % 150), h=pd.Categorical(np.arange(300) // 3))


@pytest.mark.parametrize("fitter", [gam, bam])
@pytest.mark.parametrize(
    "right",
    [
        *(f"s(x, bs='{bs}', k=3000)" for bs in ("ps", "cp", "bs", "ad")),
        "s(x, bs='ps', m=3000)",
        "s(x, z, bs='ad', k=60)",
        "te(x, z, k=60)",
        "ti(x, z, u, v, k=8)",
        "t2(x, z, k=50)",
        "s(x, by=g, k=30)",
        "s(x, g, bs='fs', k=30)",
        "s(x, g, bs='sz', k=30)",
        "te(x, z, k=30) + te(u, v, k=30)",
        "s(g, h, bs='re')",
        "g * h",
    ],
)
def test_absurd_terms(d, fitter, right):
    with pytest.raises((ValueError, MemoryError), match=r"for 300 rows, and the limit is|GB of memory"):
        fitter(f"y ~ {right}", d)


def test_a_dot_over_thousands_of_columns():
    wide = pd.DataFrame(np.random.default_rng(0).random((200, 5001))).add_prefix("v")
    with pytest.raises(ValueError, match="5,001 coefficients for 200 rows"):
        gam("v0 ~ .", wide)


@pytest.mark.parametrize(
    "right", ["s(x) + s(id, bs='re') + s(id, x, bs='re')", "s(x, g, bs='fs')", "te(x, id, bs=c('cr', 're'), k=3)"]
)
def test_many_groups_with_few_rows_each_are_allowed(right, monkeypatch):
    class Reached(Exception):
        pass

    def stop(*args):
        raise Reached

    monkeypatch.setattr("rflex.additive.setup.terms._build_terms", stop)
    rows = np.arange(800)
    d = {"y": np.sin(rows), "x": np.cos(rows), "id": pd.Categorical(rows), "g": pd.Categorical(rows // 2)}
    with pytest.raises(Reached):
        gam(f"y ~ {right}", d)
