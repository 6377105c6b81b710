"""The manual's recipes for partial dependence and SHAP, run as they are printed."""

import re
from pathlib import Path

import numpy as np
import pytest

import rflex as rf

PAGE = (Path(__file__).parents[2] / "docs" / "sklearn.md").read_text(encoding="utf-8")
DEPENDENCE, SHAP = re.findall(r"```python\n(.*?)```", PAGE.partition("## Partial dependence and SHAP")[2], re.DOTALL)[
    :2
]


@pytest.fixture(scope="module")
def recipe():
    names = {}
    exec(DEPENDENCE, names)
    return names


def test_partial_dependence_is_the_mean_prediction(recipe):
    model, X = recipe["model"], recipe["X"]
    for name in ("age", "education"):
        found = recipe[f"by_{name}"]
        means = [model.predict(X.assign(**{name: value})).mean() for value in found.grid_values[0]]
        np.testing.assert_allclose(found.average[0], means)


def test_shap_values_of_an_additive_model_are_its_centred_terms(recipe):
    exec(SHAP, recipe)
    terms = rf.predict(recipe["model"].model_, recipe["X"], type="terms")[["s(age)", "year", "education"]]
    expected = terms[:50] - terms.loc[recipe["background"].index].mean()
    np.testing.assert_allclose(recipe["explanation"].values, expected, atol=1e-8)
