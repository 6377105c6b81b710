"""`feature_importances_` and `oob_score_`, against scikit-learn's own trees and scores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from rflex.sklearn import RandomForestClassifier, RandomForestRegressor, RpartClassifier, RpartRegressor

RANDOM = np.random.default_rng(1)
X = pd.DataFrame(RANDOM.normal(size=(400, 4)), columns=["noise", "a b", "y", "if"])
NUMBERS = (3 * X["a b"] + 2 * X["y"] + X["if"] / 2).to_numpy()
CLASSES = np.where(NUMBERS > 0, "up", "down")
ALL = [
    (RpartRegressor, NUMBERS),
    (RpartClassifier, CLASSES),
    (RandomForestRegressor, NUMBERS),
    (RandomForestClassifier, CLASSES),
]


@pytest.mark.parametrize("weights", [None, RANDOM.uniform(1, 3, 400)])
@pytest.mark.parametrize(("ours", "theirs", "y"), [
    (RpartRegressor, DecisionTreeRegressor, NUMBERS), (RpartClassifier, DecisionTreeClassifier, CLASSES)
])  # fmt: skip
def test_a_tree_has_the_importances_of_scikit_learns(ours, theirs, y, weights):
    tree = ours(cp=-1, maxdepth=2, minsplit=2, minbucket=1).fit(X, y, weights)
    assert_allclose(tree.feature_importances_, theirs(max_depth=2).fit(X, y, weights).feature_importances_)


@pytest.mark.parametrize(("kind", "y"), ALL)
def test_importances_are_shares_in_the_order_of_the_columns(kind, y):
    with pytest.raises(NotFittedError):
        _ = kind().feature_importances_
    factors = X.assign(noise=pd.cut(X.noise, 3, labels=list("pqr")))
    shares = kind().fit(factors, y).feature_importances_
    assert shares.sum() == pytest.approx(1)
    assert_array_equal(np.argsort(-shares)[:2], [1, 2])
    assert_array_equal(SelectFromModel(kind(), threshold=0, max_features=2).fit(X.values, y).get_support(True), [1, 2])


def test_a_tree_without_splits_has_no_importance():
    assert_array_equal(RpartRegressor(cp=1).fit(X, NUMBERS).feature_importances_, np.zeros(4))


def test_the_out_of_bag_score_is_that_of_the_rows_left_out():
    forest = RandomForestRegressor(ntree=3, random_state=1).fit(X, NUMBERS)
    seen = forest.model_.oob_times > 0
    assert not seen.all()
    assert forest.oob_score_ == pytest.approx(r2_score(NUMBERS[seen], forest.model_.predicted[seen]))
    forest = RandomForestClassifier(ntree=4, random_state=1).fit(X, CLASSES)
    seen, votes = forest.model_.oob_times > 0, np.asarray(forest.model_.votes)
    assert forest.oob_score_ == accuracy_score(CLASSES[seen], forest.classes_[votes[seen].argmax(axis=1)])
    assert np.isnan(RandomForestRegressor(ntree=2, replace=False, sampsize=400).fit(X, NUMBERS).oob_score_)
