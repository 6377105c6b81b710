import copy

import pytest

from rflex import data, predict, prune, rpart, rpart_rules, snip_rpart, summary, xpred_rpart


@pytest.fixture
def fit():
    return rpart("Kyphosis ~ .", data("kyphosis"), model=True)


def test_changing_a_component_leaves_the_model_alone(fit):
    before, chances = str(summary(fit)), predict(fit, data("kyphosis"))
    fit.parms.prior[:] = 0.5
    fit.control["cp"] = 1
    fit.cptable.iloc[:, :] = 0
    fit.frame["n"] = 0
    fit.model["Age"] = 0
    same = copy.deepcopy(fit)
    assert str(summary(same)) == before and same.control.cp == 0.01 and same.model["Age"].any()
    assert predict(same, data("kyphosis")).equals(chances)


def test_without_rows_a_tree_is_still_pruned_and_described(fit):
    light = fit.without_rows()
    for shown in (summary, rpart_rules, lambda tree: prune(tree, 0.05), lambda tree: snip_rpart(tree, 5)):
        assert str(shown(light)) == str(shown(fit))
    with pytest.raises(ValueError, match="rows=False"):
        xpred_rpart(light)
