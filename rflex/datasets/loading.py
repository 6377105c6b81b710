"""Reads the bundled data sets. Their credits are in files/CREDITS.md."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import public, suggestion

PACKAGES = {
    "ozone": "gss",
    "airquality": "datasets",
    "iris": "datasets",
    "trees": "datasets",
    "rock": "datasets",
    "cars": "datasets",
    "mtcars": "datasets",
    "kyphosis": "rpart",
    "mcycle": "MASS",
}


@public
def data(name: str, package: str | None = None) -> pd.DataFrame:
    """A fresh copy of one of R's data sets, indexed by R's row names.

    Parameters
    ----------
    name : str
        ozone, airquality, iris, trees, rock, cars, mtcars, kyphosis or mcycle.
    package : str, optional
        The R package that it is expected to come from, since R has several data sets named ozone.

    Examples
    --------
    >>> data("ozone").shape
    (330, 10)
    """
    if not isinstance(name, str):
        raise TypeError(f'name must be a string, as in data("ozone"); got a {type(name).__name__}')
    if name not in PACKAGES:
        raise ValueError(f"there is no data set {name!r} among {', '.join(PACKAGES)}{suggestion(name, PACKAGES)}")
    if package not in (None, PACKAGES[name]):
        raise ValueError(f"rflex has the {name} data of package {PACKAGES[name]!r}, not of package {package!r}")
    stored = json.loads(Path(__file__).with_name("files").joinpath(f"{name}.json").read_bytes())
    frame = pd.DataFrame({label: _column(column) for label, column in stored["columns"].items()})
    frame.index = stored["rows"] or pd.RangeIndex(1, len(frame) + 1)
    return frame


def _column(stored: dict[str, Any]) -> np.ndarray | pd.api.extensions.ExtensionArray:
    values = np.array(stored["values"], dtype=np.float64)
    if stored["type"] == "factor":
        return pd.Categorical.from_codes(values.astype(np.int32) - 1, stored["levels"])
    return values.astype(np.int64) if stored["type"] == "integer" and not np.isnan(values).any() else values
