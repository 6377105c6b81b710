"""What cannot be right one partition at a time raises, and bad data is refused as in memory."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rflex
from rflex import bam, glm, lm
from rflex.partitions import passes
from tests.models.catalogue import SIX, changed, fit
from tests.partitions.trips import split, table

FAR, NEAR = split(table(200))
OUTSIDE = np.arange(200.0)


def standardised(values):
    return (values - values.mean()) / values.std()


@pytest.mark.parametrize("name", [*SIX, "backfit", "tree", "gbm", "gamm", "loess", "multinom", "glm_nb"])
def test_other_models_say_how_to_sample_or_collect(name):
    with pytest.raises(TypeError, match=r"Dask DataFrame.*\.compute\(\).*\.sample\("):
        fit(name, FAR)


def test_so_do_those_of_x_and_y():
    with pytest.raises(TypeError, match="x is a Dask DataFrame"):
        rflex.earth(FAR[["x"]], FAR.y)
    with pytest.raises(TypeError, match="'x' is a Dask Series"):
        rflex.smooth_spline(FAR.x, FAR.y)


@pytest.mark.parametrize(
    "formula, options, message",
    [
        ("y ~ rank(x)", {}, "one partition at a time"),
        ("y ~ I(x - x[1])", {}, "one partition at a time"),
        ("y ~ I(hour %in% count)", {}, "one partition at a time"),
        ("y ~ standardised(x)", {}, "one partition at a time"),
        ("y ~ x", {"weights": "rank(x)"}, "one partition at a time"),
        ("y ~ OUTSIDE", {}, "make it a column"),
        ("y ~ x", {"subset": "1:10"}, "no positions"),
        ("y ~ x", {"subset": "hour"}, "no positions"),
        ("y ~ x", {"subset": [1, 2]}, "no positions"),
        ("y ~ x", {"weights": OUTSIDE}, "no positions"),
        ("y ~ x", {"weights": "0 * x"}, "all the weights are zero"),
        ("y ~ x", {"weights": "2.9 - x"}, "must not be negative.*partition 4"),
        ("y ~ x", {"subset": "x > 9"}, "selects no rows"),
        ("y ~ gappy", {"na_action": "na.fail"}, f"'gappy' has {NEAR.gappy.isna().sum()};"),
        ("y ~ gappy", {"subset": "is.na(gappy)"}, f"all {NEAR.gappy.isna().sum()} have missing"),
        ("y ~ poly(gappy, 2)", {}, "not allowed in poly"),
        ("y ~ xx", {}, "did you mean 'x'"),
    ],
)
def test_bad_input(formula, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        lm(formula, FAR, **options)


def test_arguments_that_need_all_rows():
    for function, formula, options in [
        (bam, "y ~ s(x)", {"rho": 0.5}),
        (bam, "y ~ s(x)", {"fit": False}),
        (glm, "y ~ x", {"mustart": "y"}),
        (lm, "cbind(y, z) ~ x", {}),
    ]:
        with pytest.raises(NotImplementedError, match="Dask frame"):
            function(formula, FAR, **options)


def test_checks_count_the_rows_of_all_partitions():
    with pytest.raises(ValueError, match=r"'z' is infinite in row 120.*partition 3"):
        lm("y ~ z", split(changed(NEAR, "z", np.inf, [120]))[0])
    with pytest.raises(ValueError, match=r"'g' holds '\?' in 2 of 200 rows"):
        lm("y ~ g", split(changed(NEAR, "g", "?", [3, 190]))[0])
    numbers = NEAR[["size", "t"]]
    with pytest.raises(ValueError, match="row 200 holds the totals"):
        lm("size ~ t", split(pd.concat([numbers, numbers.sum().to_frame(200).T]))[0])


def test_a_warning_is_given_once():
    with pytest.warns(UserWarning, match=r"NaNs produced by sqrt\(z\)") as caught:
        lm("y ~ sqrt(z)", FAR)
    assert len(caught) == 1


def test_rows_that_change_between_passes(monkeypatch):
    monkeypatch.setattr(passes, "_KEPT_LOCALLY", 0)
    lengths = iter(range(200, 0, -1))
    far = dd.from_map(lambda _: NEAR[: next(lengths)], [0], meta=NEAR[:0])
    with pytest.raises(ValueError, match="rows have changed"):
        lm("y ~ x", far)


def test_a_pass_counts_its_partitions(monkeypatch):
    steps = []
    monkeypatch.setattr(passes.Progress, "advance", lambda _, count=1: steps.append(count))
    assert passes.Partitions(FAR, "lm", set()).total(lambda part, _: len(part)) == 200
    assert sum(steps) == FAR.npartitions
