import numpy as np
import pandas as pd
import pytest

import rflex as r

CARS = r.data("mtcars")


@pytest.mark.parametrize("method", ["lm", "x.earth"])
def test_without_rows_the_summary_and_the_intervals_stay(method, tmp_path):
    r.set_seed(1)
    fit = r.earth("mpg ~ wt + hp + offset(log(gear))", CARS, weights="carb", nfold=2, ncross=3, varmod_method=method)
    r.save_model(fit, tmp_path / "fit", rows=False)
    light = r.load_model(tmp_path / "fit")
    assert str(r.summary(light)) == str(r.summary(fit))
    pd.testing.assert_frame_equal(light.predict(CARS, interval="pint"), fit.predict(CARS, interval="pint"))
    with pytest.raises(ValueError, match="rows=False"):
        light.fitted()


def test_a_model_that_was_pruned_anew_leaves_the_rows_of_its_source_out_too(tmp_path):
    x = np.linspace(0, 1, 500)
    r.save_model(r.update(r.earth("y ~ x", {"x": x, "y": np.sin(6 * x)}), nprune=3), tmp_path / "fit", rows=False)
    with np.load(tmp_path / "fit") as members:
        assert all(500 not in members[name].shape for name in members if name != "manifest.json")


def test_each_response_has_its_own_offset_in_a_fold():
    r.set_seed(1)
    fit = r.earth("cbind(mpg, qsec) ~ wt + offset(cbind(drat, gear))", CARS, nfold=2)
    fold = fit.cv_list[0]
    pd.testing.assert_frame_equal(fold.fitted(), fold.predict(CARS.loc[fold.fitted().index]))


@pytest.mark.parametrize("name", ["weights", "offset", "leverages", "rss_per_subset", "selected_terms"])
def test_changing_a_component_leaves_the_model_alone(name):
    fit = r.earth("mpg ~ wt + offset(drat)", CARS, weights="carb")
    before = fit[name].copy()
    fit[name][:] = 0
    np.testing.assert_array_equal(fit[name], before)
