"""What a service needs of every model: rows as dicts, and a way with levels that the fit never saw."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rflex import lm, predict
from tests.models.catalogue import COMPANIONS, SIX, assert_same_predictions, fit, fit_xy, frame

pytestmark = pytest.mark.filterwarnings("ignore")
DATA = frame()
KNOWN, NEW, GAP = {"x": 1, "z": 0.5, "g": "b"}, {"x": 1, "z": 0.5, "g": "new"}, {"x": 1, "z": 0.5, "g": None}


@pytest.mark.parametrize("model", SIX + COMPANIONS)
def test_rows_as_dicts_and_unseen_levels(model):
    fitted = fit(model, DATA)
    found = predict(fitted, DATA[:5].to_dict("records"))
    assert isinstance(found, np.ndarray)
    assert_same_predictions(found, predict(fitted, DATA[:5]))
    assert len(predict(fitted, [])) == 0

    with pytest.raises(ValueError, match="new level 'new'.*unseen=\"missing\""):
        predict(fitted, [KNOWN, NEW])
    lenient = fitted.predict([KNOWN, NEW], unseen="missing")
    assert_same_predictions(lenient, predict(fitted, [KNOWN, GAP]))
    assert np.isnan(lenient).tolist() == [False, model != "rpart"]
    with pytest.raises(ValueError, match="new level"):
        predict(fitted, [NEW], unseen="error")


def test_unseen_levels_inside_a_call_and_in_a_forest_of_x_and_y():
    for fitted in lm("y ~ as.numeric(g)", DATA), fit_xy("randomForest", DATA[["x", "z", "g"]], DATA.y):
        assert np.isnan(predict(fitted, [KNOWN, NEW], unseen="missing")).tolist() == [False, True]


def test_each_thread_has_its_own_choice():
    fitted = lm("y ~ g", DATA)

    def is_refused(choice):
        try:
            predict(fitted, [NEW], unseen=choice)
        except ValueError:
            return True
        return False

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(is_refused, ["missing", "error"] * 50)) == [False, True] * 50


def test_keys_that_rows_lack():
    fitted = lm("y ~ x + z", DATA)
    assert np.isnan(predict(fitted, [{"x": 1}, {"z": 1, "x": 2, "other": [1]}])).tolist() == [True, False]
    with pytest.raises(ValueError, match="lacks the column 'z'"):
        predict(fitted, [{"x": 1}])
    with pytest.raises(TypeError, match="each of its items must be a dict"):
        predict(fitted, [KNOWN, 3])
    with pytest.raises(ValueError, match="unseen"):
        predict(fitted, [KNOWN], unseen="zero")
