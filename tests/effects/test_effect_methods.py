import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rflex as r
from rflex.effect_methods import EffectVariables
from rflex.model import Model
from rflex.state import ModelState

CARS = r.data("mtcars")


class Ratio(Model[ModelState]):
    def predict(self, newdata):
        return pd.Series(newdata.hp / newdata.wt)


class RatioOfWeight(Ratio):
    def effect_variables(self):
        return EffectVariables(["wt"], [])

    def effect_band(self, newdata, type, level):
        return np.outer([1 - level, 1 + level], self.predict(newdata))


@pytest.fixture
def state():
    fit = r.lm("mpg ~ wt * hp", CARS)
    yield ModelState(call=fit.call, spec=fit.spec, rows=fit.rows)
    plt.close("all")


def test_a_model_with_predict_alone_gets_plotmo(state):
    axes = r.plotmo(Ratio(state), trace=-1)
    assert [ax.get_title() for ax in axes] == ["1  wt", "2  hp", "1 wt: hp"]
    x, y = axes[0].lines[0].get_data()
    np.testing.assert_allclose(y, CARS.hp.median() / x)
    with pytest.raises(ValueError, match="level needs intervals"):
        r.plotmo(Ratio(state), level=0.9)
    with pytest.raises(TypeError, match="termplot"):
        r.termplot(Ratio(state))


def test_a_model_chooses_its_own_panels_and_band(state):
    ax = r.plotmo(RatioOfWeight(state), level=0.5, trace=-1)
    heights = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert ax.get_title() == "1  wt"
    assert heights.max() == pytest.approx(1.5 * CARS.hp.median() / CARS.wt.min())
