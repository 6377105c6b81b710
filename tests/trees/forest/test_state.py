"""A forest's components are copies, and a forest without rows keeps its totals."""

import numpy as np
import pandas as pd
import pytest

from rflex import data, randomForest
from rflex.storage.manifest import encode


def everything(name, response):
    d = data(name)
    test = {"xtest": d.drop(columns=response)[::3], "ytest": d[response][::3], "keep_forest": True}
    return randomForest(f"{response} ~ .", d, ntree=9, localImp=True, proximity=True, keep_inbag=True, **test)


def arrays(value):
    if isinstance(value, dict):
        return [array for part in value.values() for array in arrays(part)]
    return [np.asarray(value)] if isinstance(value, np.ndarray | pd.Series | pd.DataFrame) else []


@pytest.mark.parametrize(("name", "response"), [("mtcars", "mpg"), ("iris", "Species")])
def test_no_component_shares_memory_with_the_state(name, response):
    fit = everything(name, response)
    stored = [array for array in encode(fit)[1] if isinstance(array, np.ndarray)]
    for component in fit.summary().table.index.drop(["call", "terms"]):
        assert not any(np.shares_memory(own, array) for own in arrays(fit[component]) for array in stored), component


@pytest.mark.parametrize(("name", "response"), [("mtcars", "mpg"), ("iris", "Species")])
def test_without_rows_a_forest_prints_and_holds_nothing_for_each_row(name, response):
    fit = everything(name, response)
    light = fit.without_rows().without_rows()
    assert str(light) == str(fit)
    assert not any(len(fit.y) in np.shape(array) for array in encode(light)[1])
    with pytest.raises(ValueError, match="rows=False"):
        _ = light.proximity
