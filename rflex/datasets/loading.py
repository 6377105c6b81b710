"""Reads the bundled data sets. Their credits are in files/CREDITS.md."""

import json
from pathlib import Path
from typing import Literal, NotRequired, TypedDict, overload

import numpy as np
import pandas as pd

from rflex.arguments import public, suggestion

CATALOGUE = {
    "airquality": ("datasets", "Ozone and weather in New York, by day"),
    "cars": ("datasets", "Stopping distance against speed"),
    "ChickWeight": ("datasets", "Growth of chicks on four diets"),
    "CO2": ("datasets", "Uptake of carbon dioxide by chilled and unchilled grass"),
    "faithful": ("datasets", "Eruptions of a geyser and the waits between them"),
    "iris": ("datasets", "Flowers of three species"),
    "mtcars": ("datasets", "Fuel use and design of 32 cars"),
    "nottem": ("datasets", "Temperature at Nottingham, by month from 1920"),
    "rock": ("datasets", "Pores and permeability of rock"),
    "swiss": ("datasets", "Fertility in Swiss provinces in 1888"),
    "trees": ("datasets", "Timber in black cherry trees"),
    "etitanic": ("earth", "Survival of the Titanic's passengers"),
    "ozone": ("gss", "Ozone and weather in Los Angeles, by day"),
    "Auto": ("ISLR", "Fuel use of 392 cars"),
    "Carseats": ("ISLR", "Simulated sales of child seats in 400 stores"),
    "College": ("ISLR", "Admissions and costs of US colleges"),
    "Hitters": ("ISLR", "Salaries and records of baseball players"),
    "OJ": ("ISLR", "Choices between two brands of orange juice"),
    "Wage": ("ISLR", "Wages of 3,000 men"),
    "Boston": ("MASS", "House values in the tracts around Boston"),
    "cpus": ("MASS", "Speed and design of computers"),
    "mcycle": ("MASS", "Acceleration of a head in a simulated crash"),
    "Vehicle": ("mlbench", "Outlines of four kinds of vehicle"),
    "kyphosis": ("rpart", "Outcomes of spinal surgery on children"),
}


class _StoredColumn(TypedDict):
    type: str
    values: list[float | None]
    levels: NotRequired[list[str]]


@overload
def data(name: Literal["nottem"], package: str | None = None) -> pd.Series: ...  # type: ignore[overload-overlap]
@overload
def data(name: str | None = None, package: str | None = None) -> pd.DataFrame: ...
@public
def data(name: str | None = None, package: str | None = None) -> pd.DataFrame | pd.Series:
    """A fresh copy of one of R's data sets, or the list of them.

    Parameters
    ----------
    name : str, optional
        As in R, such as "Carseats". Without it, the data sets are listed.
    package : str, optional
        The R package that it is expected to come from, since R has several data sets named ozone or Boston.

    Returns
    -------
    DataFrame or Series
        A frame indexed by R's row names. The time series nottem is a Series numbered from 1, with its start, end and
        frequency in `attrs["tsp"]`. The list has the columns Package, Item and Title.

    Examples
    --------
    >>> data("Carseats").shape
    (400, 11)
    >>> data(package="MASS").Item.tolist()
    ['Boston', 'cpus', 'mcycle']
    """
    if name is None:
        return _listing(package)
    if not isinstance(name, str):
        raise TypeError(f'name must be a string, as in data("ozone"); got a {type(name).__name__}')
    if name not in CATALOGUE:
        raise ValueError(f"there is no data set {name!r} among those that data() lists{suggestion(name, CATALOGUE)}")
    if package not in (None, home := CATALOGUE[name][0]):
        raise ValueError(f"rflex has the {name} data of package {home!r}, not of package {package!r}")
    import gzip

    stored = json.loads(gzip.decompress(Path(__file__).with_name("files").joinpath(f"{name}.json.gz").read_bytes()))
    if "series" in stored:
        series = pd.Series(values := _column(stored["series"]), pd.RangeIndex(1, len(values) + 1), name=name)
        series.attrs["tsp"] = tuple(stored["tsp"])
        return series
    frame = pd.DataFrame({label: _column(column) for label, column in stored["columns"].items()})
    frame.index = stored["rows"] or pd.RangeIndex(1, len(frame) + 1)
    return frame


def _listing(package: str | None) -> pd.DataFrame:
    lines = [(home, name, title) for name, (home, title) in CATALOGUE.items() if package in (None, home)]
    if not lines:
        homes = ", ".join(dict.fromkeys(home for home, _ in CATALOGUE.values()))
        raise ValueError(f"rflex has no data of package {package!r}; it has some of {homes}")
    return pd.DataFrame(lines, pd.RangeIndex(1, len(lines) + 1), ["Package", "Item", "Title"])


def _column(stored: _StoredColumn) -> np.ndarray | pd.Categorical:
    values = np.array(stored["values"], dtype=np.float64)
    if "levels" in stored:
        levels = pd.Index(stored["levels"])
        return pd.Categorical.from_codes(values.astype(np.int32) - 1, levels, ordered=stored["type"] == "ordered")
    return values.astype(np.int64) if stored["type"] == "integer" and not np.isnan(values).any() else values
