from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import rflex as r
from tests.models.catalogue import changed, frame

D = frame()
CLASSES = D.assign(y=pd.cut(D.y, 3, labels=["low", "mid", "top"], ordered=False))
FIT, CLASSIFIER, ROOT = r.tree("y ~ .", D), r.tree("y ~ .", CLASSES), r.tree("y ~ 1", D)
CHAIN = pd.DataFrame({"x": np.arange(40.0), "y": np.arange(40) % 2})

REFUSALS = [
    (lambda: r.tree("cbind(y, z) ~ x", D), "one response"),
    (lambda: r.tree("y ~ x + offset(z)", CLASSES), "offset"),
    (lambda: r.tree("y ~ .", changed(D, "x", np.inf)), "'x'"),
    (lambda: r.tree("y ~ .", D, weights=np.full(120, 1 / 120)), "mean of 1"),
    (lambda: r.tree("y ~ .", D, weights=np.full(120, 1e200)), "rescale"),
    (lambda: r.tree("y ~ .", D.assign(y=np.nan), na_action=r.na_pass), "no row has"),
    (lambda: r.tree("y ~ .", D, control=r.tree_control(120), mindev=0), "cannot be mixed"),
    (lambda: r.tree("y ~ .", D, control={"mindve": 0}), "did you mean 'mindev'"),
    (lambda: r.tree("y ~ .", changed(CLASSES, "x", np.nan), na_action=r.na_pass, split="gini"), "missing values"),
    (lambda: r.tree("y ~ .", changed(D, "x", np.nan), na_action=r.na_tree_replace), "'x' has missing numbers"),
    (lambda: r.tree("y ~ x", CHAIN, minsize=2, mindev=0), "maximum depth"),
    (lambda: r.predict(FIT, D.assign(g="new")), "new level 'new'"),
    (lambda: r.predict(FIT, D, nwts=D.x), "nwts"),
    (lambda: r.predict(FIT, D, type="where", split=True), "split"),
    (lambda: r.prune_tree(ROOT), "just a root"),
    (lambda: r.plot(ROOT), "just a root"),
    (lambda: r.prune_tree(r.rpart("y ~ .", D, xval=0)), "from tree"),
    (lambda: r.prune_tree(FIT, best=0), "best"),
    (lambda: r.prune_tree(FIT, k=np.nan), "k must"),
    (lambda: r.prune_tree(FIT, newdata=D.drop(columns="y")), "lacks the column 'y'"),
    (lambda: r.prune_tree(FIT, newdata=D, nwts=[1, 2]), "nwts"),
    (lambda: r.prune_tree(CLASSIFIER, loss=1 - np.eye(3)), "misclass"),
    (lambda: r.prune_misclass(CLASSIFIER, loss=np.eye(2)), "3 rows"),
    (lambda: r.misclass_tree(FIT), "classification"),
    (lambda: r.snip_tree(FIT), "mouse"),
    (lambda: r.update(r.snip_tree(FIT, 2), mindev=0), "would undo snip.tree"),
    (lambda: r.cv_tree(FIT, K=1), "K must"),
    (lambda: r.cv_tree(FIT, rand=[1, 2]), "2 values"),
    (lambda: r.cv_tree(FIT, rand=np.ones(120)), "one fold"),
    (lambda: r.cv_tree(FIT, FUN=r.prune), "FUN"),
    (lambda: r.deviance(r.lm("y ~ x", D), detail=True), "only for a model from tree"),
]


@pytest.mark.parametrize(("action", "message"), REFUSALS)
def test_the_error_names_the_cause_and_nothing_is_drawn_from_the_stream(action, message):
    r.set_seed(1)
    with pytest.raises((ValueError, TypeError), match=message):
        action()
    assert r.runif(1)[0] == pytest.approx(0.2655087)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: r.tree("y ~ .", CLASSES, split="gini"), "first cut"),
        (lambda: r.cv_tree(r.tree("y ~ .", D, mindev=0)), "default control"),
        (lambda: r.prune_tree(FIT, best=99), "best=99"),
        (lambda: r.snip_tree(FIT, 1000), "no node 1000"),
        (lambda: r.snip_tree(ROOT, 1), "leaf already"),
    ],
)
def test_what_can_mislead_warns(action, message):
    with pytest.warns(UserWarning, match=message):
        action()


@pytest.mark.parametrize(("field", "value"), [("right", 10_000), ("right", 0), ("parent", 3)])
def test_damaged_nodes_are_refused(field, value):
    table = FIT.state.nodes.table.copy()
    table[field][1] = value
    damaged = type(FIT)(replace(FIT.state, nodes=replace(FIT.state.nodes, table=table)))
    for use in lambda: r.predict(damaged, D), lambda: r.prune_tree(damaged):
        with pytest.raises(ValueError, match="do not fit together"):
            use()


def test_a_search_of_many_levels_warns_and_stops_at_ctrl_c(ctrl_c):
    d = CLASSES.assign(g=pd.Categorical(np.arange(120) % 32))
    with pytest.warns(UserWarning, match=r"2\^31 splits of 'g'"), ctrl_c():
        r.tree("y ~ g", d)
