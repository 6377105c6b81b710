"""Every model predicts a Dask frame lazily."""

import dask.dataframe as dd
import pandas as pd
import pytest

import rflex
from rflex import predict
from tests.models.catalogue import EVERY_MODEL, fit, frame
from tests.partitions.trips import assert_same_rows, split

FAR, NEAR = split(frame().assign(high=lambda d: pd.Categorical(d.y > 1)))
OTHERS = {
    "gbm": lambda: rflex.gbm("y ~ x + g", NEAR, distribution="gaussian", n_trees=5),
    "loess": lambda: rflex.loess("y ~ x", NEAR),
    "gaulss": lambda: rflex.gam(["y ~ s(x)", "~ z"], NEAR, family=rflex.gaulss),
    "two responses": lambda: rflex.lm("cbind(y, z) ~ x", NEAR),
}


@pytest.mark.parametrize("name", [*EVERY_MODEL, *OTHERS])
def test_as_in_memory(name):
    model = OTHERS[name]() if name in OTHERS else fit(name, NEAR)
    options = {"n_trees": 5} if name == "gbm" else {}
    assert_same_rows(predict(model, FAR, **options), predict(model, NEAR, **options))


def test_classes_and_tables_and_lists():
    tree, line = fit("rpart", NEAR, "high ~ x + z"), fit("lm", NEAR)
    pd.testing.assert_series_equal(predict(tree, FAR, type="class").compute(), predict(tree, NEAR, type="class"))
    assert_same_rows(line.predict(newdata=FAR, interval="prediction"), line.predict(NEAR, interval="prediction"))
    lazy, expected = predict(line, FAR, se=True), predict(line, NEAR, se=True)
    assert_same_rows(lazy.se_fit, expected.se_fit)
    assert lazy.df == expected.df


def test_a_discrete_fit_does_not_round_by_partition():
    model = fit("bam", NEAR, discrete=20)
    assert_same_rows(predict(model, FAR), predict(model, NEAR, discrete=False))


def test_nothing_is_read_until_it_is_computed_but_mistakes_show_at_once():
    def unreadable(_):
        raise OSError("no such file")

    far, model = dd.from_map(unreadable, [0], meta=NEAR.iloc[:0]), fit("gam", NEAR)
    lazy = predict(model, far)
    with pytest.raises(OSError, match="no such file"):
        lazy.compute()
    with pytest.raises(ValueError, match="lacks the column 'z'"):
        predict(model, far[["x", "g"]])
    with pytest.raises(TypeError, match="cannot be lazy"):
        predict(fit("randomForest", NEAR), far, proximity=True)


def test_an_unseen_level_names_its_partition_or_is_missing():
    model = fit("lm", NEAR)
    far, near = split(NEAR.assign(g=NEAR.g.astype(str).mask(NEAR.index == 119, "new")))
    with pytest.raises(ValueError, match="'g' has new level 'new'.*partition 4"):
        predict(model, far).compute()
    assert_same_rows(predict(model, far, unseen="missing"), predict(model, near, unseen="missing"))
