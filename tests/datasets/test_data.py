from pathlib import Path

import pytest

import rflex.datasets
from rflex import data
from rflex.datasets.loading import CATALOGUE

CREDITS = (Path(rflex.datasets.__file__).parent / "files" / "CREDITS.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", CATALOGUE)
def test_each_data_set_has_its_credit(name):
    package = CATALOGUE[name][0]
    assert f"| `{name}` | {package} | {len(data(name, package))} |" in CREDITS
    assert f"\n| {package} | " in CREDITS.partition("## Licences")[2]


def test_row_names_levels_and_types_are_rs():
    assert data("ozone").index[[0, -1]].tolist() == [1, 330]
    assert data("mtcars").loc["Valiant", "wt"] == 3.46
    assert data("iris").Species.cat.categories.tolist() == ["setosa", "versicolor", "virginica"]
    assert data("kyphosis").Age.dtype == "int64"
    assert data("airquality").isna().sum().tolist() == [37, 7, 0, 0, 0, 0]
    assert data("Wage").index[:2].tolist() == [231655, 86582]
    assert data("Auto").index[31:34].tolist() == [32, 34, 35]
    assert data("Hitters").Salary.isna()["-Andy Allanson"]
    assert data("CO2").Plant.cat.ordered
    assert data("ChickWeight").Chick.cat.categories[:3].tolist() == ["18", "16", "15"]


def test_a_time_series_is_a_series():
    nottem = data("nottem")
    assert nottem[[1, 2]].tolist() == [40.6, 40.8]
    assert nottem.attrs["tsp"] == pytest.approx((1920, 1939 + 11 / 12, 12))


def test_the_list_names_every_file():
    files = Path(rflex.datasets.__file__).with_name("files").glob("*.json.gz")
    assert sorted(data().Item) == sorted(file.name.removesuffix(".json.gz") for file in files)
    with pytest.raises(ValueError, match="no data of package 'faraway'"):
        data(package="faraway")


def test_each_call_gives_a_fresh_copy():
    cars = data("cars")
    cars.iloc[0, 0] = -1
    assert data("cars").iloc[0, 0] == 4


def test_unknown_data_is_refused():
    with pytest.raises(ValueError, match="did you mean 'ozone'"):
        data("Ozone")
    with pytest.raises(ValueError, match="'gss', not of package 'faraway'"):
        data("ozone", package="faraway")
