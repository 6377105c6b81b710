"""What a newcomer meets at a prompt: messages, tracebacks, echoes, `help` and `dir`."""

import inspect
import traceback

import numpy as np
import pandas as pd
import pytest

import rflex as rf
from rflex.sklearn import EarthRegressor, RandomForestRegressor

CARS = rf.data("mtcars")
FITS = {
    "lm": lambda: rf.lm("mpg ~ wt", CARS),
    "glm": lambda: rf.glm("am ~ wt", CARS, family="binomial"),
    "gam": lambda: rf.gam("mpg ~ s(wt)", CARS),
    "earth": lambda: rf.earth("mpg ~ wt", CARS),
    "nnet": lambda: rf.nnet("am ~ wt", CARS, size=1, trace=False),
    "rpart": lambda: rf.rpart("mpg ~ wt", CARS),
    "randomForest": lambda: rf.randomForest("mpg ~ wt", CARS, ntree=20),
}
HOLED = CARS[["wt", "hp"]].assign(hp=np.nan)


def frames_of(call):
    try:
        call()
    except Exception as error:
        return {frame.f_globals["__name__"] for frame, _ in traceback.walk_tb(error.__traceback__)}, str(error)
    raise AssertionError("nothing was raised")


@pytest.mark.parametrize(
    ("call", "ending"),
    [
        (lambda: rf.gam("mpg ~ s(wtt)", CARS), "did you mean 'wt'?"),
        (lambda: rf.gam("mpg ~ s(wt)"), "data= is missing; pass the table that has this column"),
        (lambda: rf.lm("mpg ~ C(cyl)", CARS), "did you mean 'factor'?"),
        (lambda: rf.randomForest("mpg ~ .", CARS, n_estimators=5), "did you mean 'ntree'?"),
        (lambda: rf.predict(FITS["gam"](), {"hp": [1]}), "lacks the column 'wt'"),
        (lambda: rf.plot(FITS["gam"](), colour="red"), "did you mean 'col'?"),
        (lambda: rf.update(FITS["lm"](), ". ~ . + hpp"), "did you mean 'hp'?"),
        (lambda: RandomForestRegressor().fit(HOLED, CARS.mpg), "impute them or drop those rows"),
        (lambda: EarthRegressor().fit(HOLED, CARS.mpg), "impute them or drop those rows"),
    ],
)
def test_a_mistake_has_advice_and_only_the_users_frames(call, ending, monkeypatch):
    monkeypatch.delenv("RFLEX_TRACEBACK")
    modules, message = frames_of(call)
    assert message.endswith(ending)
    assert modules == {__name__}
    monkeypatch.setenv("RFLEX_TRACEBACK", "full")
    assert len(frames_of(call)[0]) > 1


def test_an_error_in_the_users_own_function_keeps_its_frames(monkeypatch):
    monkeypatch.delenv("RFLEX_TRACEBACK")
    modules, _ = frames_of(lambda: rf.plot(FITS["gam"](), trans=lambda values: int("no")))
    assert "rflex.additive.plots.painter" in modules


def test_a_component_is_suggested_as_python_spells_it():
    with pytest.raises(AttributeError, match="did you mean 'se_fit'"):
        _ = rf.predict(FITS["gam"](), se_fit=True).se


def test_a_prompt_echoes_a_plots_numbers_only_when_they_are_asked_for(capsys):
    names = {"rf": rf, "forest": FITS["randomForest"](), "tree": FITS["rpart"](), "cars": CARS}

    def echo(line):
        exec(compile(line, "<prompt>", "single"), names)
        return capsys.readouterr().out

    assert echo("rf.partialPlot(forest, cars, 'wt')") == echo("tree.plot()") == echo("xy = rf.plot(tree)") == ""
    assert echo("xy").startswith("$x")
    assert echo("rf.partialPlot(forest, cars, 'wt', plot=False)").startswith("$x")
    assert echo("rf.plot(tree).x").startswith("array")


@pytest.mark.parametrize("kind", FITS)
def test_dir_lists_components_and_generics_and_no_internals(kind):
    names = set(dir(FITS[kind]()))
    assert {"call", "predict", "summary", "update", "plot"} <= names
    assert not names & {"state", "spec", "rows", "without_rows", "r_text", "refit", "get_residuals", "kept_frame"}
    assert not any(name.startswith(("_", "effect_")) for name in names)


@pytest.mark.parametrize("kind", ["lm", "glm", "gam", "earth", "nnet"])
def test_assign_takes_the_residuals(kind):
    fit = FITS[kind]()
    pd.testing.assert_frame_equal(CARS.assign(r=fit.residuals), CARS.assign(r=np.asarray(fit.residuals)))


@pytest.mark.parametrize("kind", FITS)
def test_help_leads_to_each_models_arguments(kind):
    assert kind in rf.predict.__doc__
    assert "newdata" in inspect.signature(FITS[kind]().predict).parameters
