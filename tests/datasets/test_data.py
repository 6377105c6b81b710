from pathlib import Path

import pytest

import rflex.datasets
from rflex import data
from rflex.datasets.loading import PACKAGES

CREDITS = (Path(rflex.datasets.__file__).parent / "files" / "CREDITS.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", PACKAGES)
def test_each_data_set_has_its_credit(name):
    assert f"| `{name}` | {PACKAGES[name]} | {len(data(name))} |" in CREDITS


def test_row_names_levels_and_types_are_rs():
    assert data("ozone").index[[0, -1]].tolist() == [1, 330]
    assert data("mtcars").loc["Valiant", "wt"] == 3.46
    assert data("iris").Species.cat.categories.tolist() == ["setosa", "versicolor", "virginica"]
    assert data("kyphosis").Age.dtype == "int64"
    assert data("airquality").isna().sum().tolist() == [37, 7, 0, 0, 0, 0]


def test_each_call_gives_a_fresh_copy():
    cars = data("cars")
    cars.iloc[0, 0] = -1
    assert data("cars").iloc[0, 0] == 4


def test_unknown_data_is_refused():
    with pytest.raises(ValueError, match="did you mean 'ozone'"):
        data("Ozone")
    with pytest.raises(ValueError, match="'gss', not of package 'faraway'"):
        data("ozone", package="faraway")
