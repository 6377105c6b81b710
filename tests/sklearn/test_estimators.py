import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import rflex
from rflex import sklearn as estimators
from tests.models.catalogue import frame

pytestmark = pytest.mark.filterwarnings("ignore")
D = frame(200)
X = D[["x", "z", "g"]]


@pytest.mark.parametrize("name", estimators.__all__)
def test_estimator_passes_scikit_learns_checks(name):
    estimator = getattr(estimators, name)(**({"ntree": 20} if name.startswith("RandomForest") else {}))
    if name.startswith("Gbm"):  # as in R, the defaults need 43 rows
        estimator.set_params(n_minobsinnode=1, n_trees=40)
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (estimators.GamRegressor(), {"gamma": [1, 1.4]}),
        (estimators.EarthRegressor(), {"degree": [1, 2]}),
        (estimators.NnetRegressor(random_state=1, decay=0.01), {"size": [3, 4]}),
        (estimators.PprRegressor(), {"nterms": [2, 3]}),
        (estimators.RpartRegressor(), {"cp": [0.01, 0.1]}),
        (estimators.RandomForestRegressor(ntree=30, random_state=1), {"mtry": [1, 2]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_grid_search_over_a_pipeline_is_the_same_in_processes(estimator, grid):
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = {f"{pipeline.steps[-1][0]}__{name}": values for name, values in grid.items()}
    numbers = X.assign(g=X.g.cat.codes)
    one, two = (GridSearchCV(pipeline, grid, cv=3, n_jobs=n_jobs).fit(numbers, D.y) for n_jobs in (1, 2))
    assert one.best_score_ > 0.5
    np.testing.assert_allclose(one.cv_results_["mean_test_score"], two.cv_results_["mean_test_score"])


@pytest.mark.parametrize("convert", [lambda data: data, pl.from_pandas])
def test_a_frames_factors_stay_factors(convert):
    estimator = estimators.GamRegressor().fit(convert(X), D.y[::-1].to_numpy()[::-1])
    expected = rflex.predict(rflex.gam("y ~ s(x) + s(z) + g", D), D)
    np.testing.assert_array_equal(estimator.predict(convert(X)), expected)


def test_random_state_is_rs_seed_and_leaves_the_stream_alone():
    rflex.set_seed(7)
    expected = rflex.nnet("y ~ x + z + g", D, size=2, linout=True, trace=False)
    rflex.set_seed(1)
    estimator = estimators.NnetRegressor(size=2, random_state=7).fit(X, D.y)
    np.testing.assert_array_equal(estimator.model_.wts, expected.wts)
    assert rflex.runif(1) == pytest.approx(0.2655087)


def test_a_column_may_be_called_y():
    renamed = X.rename(columns={"x": "y"})
    fits = [estimators.RpartRegressor().fit(columns, D.y).predict(columns) for columns in (X, renamed)]
    np.testing.assert_array_equal(*fits)


def test_an_array_has_the_columns_of_the_fit_in_their_order():
    cells = D[["x", "z"]].to_numpy()
    table = pd.DataFrame(cells, columns=["x1", "x0"])
    fitted = estimators.EarthRegressor().fit(table, 3 * cells[:, 0])
    np.testing.assert_allclose(fitted.predict(cells), fitted.predict(table))
