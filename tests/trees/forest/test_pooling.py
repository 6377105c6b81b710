"""A combined forest's out-of-bag results are those of all the trees that left a row out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from rflex import combine, data, grow, predict, randomForest, set_seed

CARS, IRIS = data("mtcars"), data("iris")


def combined(formula, d, **options):
    set_seed(1)
    a, b, c = (randomForest(formula, d, ntree=ntree, keep_inbag=True, **options) for ntree in (2, 9, 1))
    forest = combine(combine(a, c), b)
    return forest, forest.inbag.to_numpy() == 0


def test_regression_and_proximities():
    forest, is_out = combined("mpg ~ .", CARS, proximity=True)
    each = np.asarray(predict(forest, CARS, predict_all=True).individual)
    assert_array_equal(forest.oob_times, is_out.sum(axis=1))
    assert_allclose(forest.predicted, (each * is_out).sum(axis=1) / is_out.sum(axis=1))
    leaves, both = np.asarray(predict(forest, CARS, nodes=True).attrs["nodes"]), is_out[:, None] & is_out
    shares = ((leaves[:, None] == leaves) & both).sum(axis=2) / np.maximum(both.sum(axis=2), 1)
    assert_allclose(forest.proximity, np.maximum(shares, np.eye(32)))


@pytest.mark.parametrize("norm_votes", [True, False])
def test_votes_and_classes(norm_votes):
    cutoff = [0.1, 0.7, 0.2]
    forest, is_out = combined("Species ~ Sepal.Width", IRIS, norm_votes=norm_votes, cutoff=cutoff)
    each, seen = np.asarray(predict(forest, IRIS, predict_all=True).individual), is_out.any(axis=1)
    counts = np.column_stack([((each == name) & is_out).sum(axis=1) for name in forest.classes])[seen]
    assert_allclose(forest.votes[seen], counts / counts.sum(axis=1, keepdims=True) if norm_votes else counts)
    scores = counts / cutoff
    assert_array_equal(scores[np.arange(len(scores)), forest.predicted.cat.codes[seen]], scores.max(axis=1))
    assert_array_equal(forest.predicted.notna(), seen)


def test_importances_are_those_of_one_forest():
    set_seed(1)
    whole = randomForest("mpg ~ .", CARS, ntree=12, importance=True)
    set_seed(1)
    parts = [randomForest("mpg ~ .", CARS, ntree=ntree, importance=True) for ntree in (2, 9, 1)]
    assert_allclose(combine(*parts).importance, whole.importance)


def test_a_few_more_trees_lose_no_row():
    grown = grow(randomForest("mpg ~ .", CARS, ntree=50, localImp=True, random_state=1), 1)
    assert grown.predicted.notna().all() and grown.localImportance.notna().all(axis=None)


def test_predictions_for_different_test_rows_are_not_pooled():
    a, b, other = (randomForest("mpg ~ .", CARS, xtest=CARS[k : k + 3], ntree=5) for k in (0, 0, 14))
    assert_allclose(combine(a, b).test.predicted, (a.test.predicted + b.test.predicted) / 2)
    assert combine(a, other).test is None
