"""An estimator drops no row and predicts no NaN."""

import numpy as np
import pytest

from rflex import data, nobs, sklearn as estimators

AIR = data("airquality").dropna(subset="Ozone")
X, COMPLETE = AIR[["Solar.R", "Wind"]], AIR["Solar.R"].notna()


@pytest.mark.parametrize(
    "name",
    [f"{m}{k}" for m in ("Gam", "Earth", "Nnet", "RandomForest") for k in ("Regressor", "Classifier")]
    + ["PprRegressor"],
)
def test_missing_predictors_are_refused(name):
    estimator, y = getattr(estimators, name)(), AIR.Ozone if name.endswith("Regressor") else AIR.Ozone > 30
    with pytest.raises(ValueError, match="Solar.R"):
        estimator.fit(X, y)
    with pytest.raises(ValueError, match="Solar.R"):
        estimator.fit(X[COMPLETE], y[COMPLETE]).predict(X * np.nan)


def test_missing_weights_are_refused():
    with pytest.raises(ValueError, match="weights"):
        estimators.GamRegressor().fit(X[["Wind"]], AIR.Ozone, weights=AIR["Solar.R"])


def test_a_tree_keeps_rows_without_any_predictor():
    tree = estimators.RpartRegressor().fit(X[["Solar.R"]], AIR.Ozone)
    assert nobs(tree.model_) == len(AIR)
    assert np.isfinite(tree.predict(X[["Solar.R"]])).all()
