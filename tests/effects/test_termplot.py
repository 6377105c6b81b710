import pickle

import numpy as np
import pytest

from rflex import data, lm, na_exclude, predict, termplot


def test_a_transformed_term_is_drawn_against_its_variable_on_the_rows_of_the_fit():
    air = data("airquality")
    fit = lm("Ozone ~ log(Wind) + factor(Month)", air, subset="Day > 3", na_action=na_exclude)
    wind, month = termplot(fit, partial_resid=True)
    used = predict(fit, type="terms").dropna()
    np.testing.assert_allclose(wind.lines[0].get_xdata(), air.Wind[used.index])
    np.testing.assert_allclose(wind.lines[1].get_ydata(), np.unique(used["log(Wind)"])[::-1])
    assert (wind.get_xlabel(), wind.get_ylabel()) == ("Wind", "Partial for log(Wind)")
    assert [label.get_text() for label in month.get_xticklabels()] == list("56789")
    assert wind.get_ylim() == month.get_ylim()


def test_data_that_is_gone_or_changed_is_asked_for():
    cars = data("cars")
    fit = lm("dist ~ poly(speed, 2)", cars)
    loaded = pickle.loads(pickle.dumps(fit))
    with pytest.raises(ValueError, match="data="):
        termplot(loaded)
    assert termplot(loaded, cars, plot=False).speed.equals(termplot(fit, plot=False).speed)
    cars["speed"] = cars.speed * 1.6
    with pytest.raises(ValueError, match="'speed' has changed"):
        termplot(fit, cars)


def test_interactions_and_bad_arguments():
    fit = lm("mpg ~ wt * hp", data("mtcars"))
    with pytest.warns(UserWarning, match="wt:hp"):
        assert len(termplot(fit)) == 2
    with pytest.raises(TypeError, match="did you mean 'partial_resid'"):
        termplot(fit, partial_residuals=True)
    with pytest.raises(ValueError, match="did you mean 'hp'"):
        termplot(fit, terms="hpp")
