"""Formulas that R would silently read as another model than the one meant."""

import numpy as np
import pandas as pd
import pytest

import rflex
from rflex import coef, data, formula, lm, update

trees = data("trees").assign(g=np.arange(31) % 3)


@pytest.mark.parametrize(
    ("right", "advice"),
    [
        ("Girth + (1 | g)", 'bs="re"'),
        ("Girth + (0 + Girth || g)", 'bs="re"'),
        ("Girth + (1 | g / Height)", 'bs="re"'),
        ("Girth | g", 'bs="re"'),
        ("Girth + g > 0", "one logical variable"),
        ("s(1 | g)", 'bs="re"'),
        ("Girth & g", "a:b"),
        ("I(g <- 1)", "x < -1"),
        ("I(g<-1)", "x < -1"),
        ("I(g <<- 1)", "assign"),
        ("I(1 -> g)", "assign"),
        ("(g = 1)", "=="),
        ("I(g > 0 and Girth > 9)", "&"),
        ("I(g % 2)", "%%"),
        ("Girth + Girth**2", r"I\(Girth\^2\)"),
        ("log(Girth)^2", "no power"),
        ("I(g %in% range(0, 2))", "a:b"),
        ("I(Girth / np.var(Girth))", "numpy"),
        (". - trees$g", "write - g"),
    ],
)
def test_refused_in_a_fit_and_in_update(right, advice):
    with pytest.raises(ValueError, match=advice):
        lm(f"Volume ~ {right}", trees)
    if "$" not in right:
        with pytest.raises(ValueError, match=advice):
            update(lm("Volume ~ Height", trees), f". ~ . + {right}")


@pytest.mark.parametrize("term", ["(g == 1 | g == 2)", "I(g | 0)", "I(-g < -0.5)", "(!(g == 0) & Girth > 0)"])
def test_logic_that_is_meant_still_works(term):
    assert coef(lm(f"Volume ~ {term}", trees)).tolist() == coef(lm("Volume ~ I(g > 0)", trees)).tolist()


@pytest.mark.parametrize("model", ["lm", "glm", "gam", "backfit", "earth", "rpart", "randomForest"])
@pytest.mark.parametrize("left", ["trees$Volume", "trees[['Volume']]", "log(trees$Volume)", "trees[, 'Volume']"])
def test_the_dot_leaves_out_a_response_taken_from_the_table(model, left):
    assert formula(getattr(rflex, model)(f"{left} ~ .", trees)).endswith("~ Girth + Height + g")


@pytest.mark.parametrize("left", ["target", "log(target)", "trees[, 3]", "log(trees[, name])"])
def test_the_dot_does_not_bring_in_a_copy_of_the_response(left):
    target, name = trees.Volume, "Volume"  # noqa: F841
    with pytest.raises(ValueError, match="copy of the column 'Volume'"):
        lm(f"{left} ~ .", trees)
    assert len(coef(lm(f"{left} ~ . - Volume", trees))) == 4


@pytest.mark.parametrize("left", ["both", "log(both)", "trees[, 2:3]"])
def test_the_dot_does_not_bring_in_part_of_a_matrix_response(left):
    both = trees[["Height", "Volume"]].to_numpy()  # noqa: F841
    with pytest.raises(ValueError, match="copy of the column 'Height'"):
        lm(f"{left} ~ .", trees)


def test_a_logical_matches_its_python_spelling():
    assert lm("Volume ~ Girth", trees.assign(tall=trees.Height > 80), subset="tall != 'True'").nobs() == 24


def test_a_column_with_an_empty_name_survives_update():
    fit = lm("Volume ~ .", pd.DataFrame({"Volume": trees.Volume, "": trees.Girth}))
    assert coef(update(fit, ". ~ .")).equals(coef(fit))
