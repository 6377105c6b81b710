"""A subset that is drawn at random is drawn once, and whatever else has a value for each row follows it."""

import numpy as np
import pytest

import rflex as rf
from rflex import runif, sample  # noqa: F401  (the subsets call them)
from tests.models.catalogue import frame

D = frame()
DRAWN = f"sample(1:{len(D)}, {len(D) // 2})"


@pytest.mark.parametrize("model", ["rpart", "tree", "randomForest", "earth"])
@pytest.mark.parametrize("index", [D.index, D.index // 3])
def test_the_frame_of_a_model_has_the_rows_of_its_fit(model, index):
    table = D.set_axis(index)
    rf.set_seed(1)
    rows = np.asarray(sample(range(len(D)), len(D) // 2))
    rf.set_seed(1)
    fit = getattr(rf, model)("y ~ x + z", table, subset=DRAWN)
    np.testing.assert_array_equal(rf.model_frame(fit).x, table.x.iloc[rows])


def test_strata_follow_it():
    iris = rf.data("iris")
    rf.set_seed(1)
    options = {"strata": "Species", "sampsize": [5, 6, 7], "ntree": 3, "keep_inbag": True}
    fit = rf.randomForest("Species ~ .", iris, subset="runif(150) < 0.7", **options)
    counts = fit.inbag.groupby(iris.Species[fit.inbag.index], observed=True).sum()
    assert counts.to_numpy().tolist() == [[5] * 3, [6] * 3, [7] * 3]


def test_the_starts_of_series_follow_it():
    table, options = D.assign(first=np.arange(len(D)) % 10 == 0), {"rho": 0.6, "AR_start": "first"}
    rf.set_seed(1)
    drawn = rf.bam("y ~ x + z", table, subset=f"runif({len(D)}) < 0.7", **options)
    given = rf.bam("y ~ x + z", table, subset=rf.fitted(drawn).index, **options)
    np.testing.assert_array_equal(rf.coef(drawn), rf.coef(given))


def test_starting_means_follow_it():
    table = D.assign(count=np.arange(len(D)) % 7 + 1)
    rf.set_seed(1)
    options = {"family": rf.poisson, "mustart": "count", "control": {"epsilon": 0.5}}
    drawn = rf.glm("count ~ x", table, subset=DRAWN, **options)
    given = rf.glm("count ~ x", table, subset=rf.fitted(drawn).index, **options)
    np.testing.assert_array_equal(rf.coef(drawn), rf.coef(given))
