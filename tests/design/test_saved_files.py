"""Files as people save them give the clean file's result or an error that names the cause. Honest data fits."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest

import rflex as rf
from tests.models.catalogue import SIX, fit, frame

pytestmark = pytest.mark.filterwarnings("ignore")
D = frame(60).round(3).astype({"g": str})
READERS = {"pandas": lambda text: pd.read_csv(io.StringIO(text)), "polars": lambda text: pl.read_csv(text.encode())}
every_reader = pytest.mark.parametrize("read", READERS.values(), ids=READERS)


def with_column(values, *strays):
    cells = np.resize(np.array(values, dtype=object), len(D))
    cells[7 : 7 + len(strays)] = strays
    return D.assign(v=cells)


@every_reader
@pytest.mark.parametrize(
    "cells",
    [
        (["0,5", "1,5", "10,5"],),
        (["1,200", "900", "15,000"],),
        (["1.200,5", "900,0"],),
        (["1\u202f200", "900"],),
        (["10%", "20%"],),
        (["$5", "$10", "-$5"],),
        (["5 €", "10 €"],),
        (["−1", "0", "1"],),
        (["(1)", "0", "1"],),
        (["1-", "0", "1"],),
        ([0, 1], "?"),
        ([0, 1], "."),
        ([0, 1], "n.a."),
        ([0, 1], "#DIV/0!"),
        ([0, 1], "unknown"),
        ([0, 1], "O"),
        ([1, 2, "-"],),
        ([0.5, 1.5, "<0.1"],),
        (D.x, *"-" * 20),
        (D.x, "about 3"),
        ([f"{x} kg" for x in D.x[:20]],),
    ],
    ids=lambda cells: ascii([*cells[0][:2], *cells[1:2]]),
)
def test_numbers_as_text(read, cells):
    table = read(with_column(*cells).to_csv(index=False))
    for formula in ("y ~ .", "v ~ x"):
        with pytest.raises(ValueError, match="'v' holds numbers as text"):
            rf.rpart(formula, table)


@every_reader
@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ((["yes", "no"], "?"), "mark for a missing value"),
        ((["TRUE", "FALSE", "?"],), "mark for a missing value"),
        ((["yes", "no", "Yes", "No"],), "look alike"),
        ((["yes", "no", "Y"],), "look alike"),
        ((["TRUE", "FALSE", "T"],), "look alike"),
        ((["m", "f", "M"],), "look alike"),
        ((["north", "south"], "North"), "look alike"),
        ((["north", "south"], "north."), "look alike"),
    ],
)
def test_stray_words(read, cells, message):
    with pytest.raises(ValueError, match=message):
        rf.glm("v ~ x", read(with_column(*cells).to_csv(index=False)), family="binomial")


@every_reader
def test_logicals_in_any_case(read):
    mixed, clean = (with_column(cells) for cells in (["TRUE", "false", "true", "False"], [True, False]))
    assert rf.coef(rf.lm("y ~ v", read(mixed.to_csv(index=False)))).equals(rf.coef(rf.lm("y ~ v", clean)))


@pytest.mark.parametrize(
    "levels",
    [
        ["1", "2", "3"],
        ["01", "02", "10"],
        ["0", "1", "2", "3+"],
        ["2", "4", "more"],
        ["control", "0.5", "1.5"],
        ["5 mg", "10 mg"],
        ["<18", "18-65", ">65"],
        ["+", "-"],
        ["-", "+", "++"],
        ["AA", "Aa", "aa"],
        ["AABB", "Aabb", "aabb"],
        ["a", "A", "b", "B"],
        ["NA", "EMEA", "APAC"],
        ["Na", "K", "Ca"],
        ["yes", "no", "unknown"],
        ["y", "n", "?"],
        ["F", "N", "T"],
        ["v", "w"],
        ["Shell", "Total"],
        ["1.2.3", "1.2.4"],
    ],
    ids=" ".join,
)
def test_honest_labels_are_a_factor(levels):
    assert len(rf.coef(rf.lm("y ~ v", with_column(levels)))) == len(levels)


def test_a_categorical_is_taken_as_meant():
    assert len(rf.coef(rf.lm("y ~ v", with_column(["0,5", "1,5"], "?").astype({"v": "category"})))) == 3


@every_reader
@pytest.mark.parametrize("model", SIX)
def test_saved_row_numbers(read, model):
    for saved in (D, D.sample(40, random_state=1), D.set_axis(D.index + 1)):
        table = read(saved.to_csv())
        with pytest.raises(ValueError, match="row numbers"):
            fit(model, table, "y ~ .")
    fit(model, table)


def test_other_saved_row_numbers():
    table = READERS["pandas"](D.to_csv())
    for data in (D.reset_index(), table.rename(columns={"Unnamed: 0": "X"}).assign(X=range(1, 61))):
        with pytest.raises(ValueError, match="row numbers"):
            rf.lm("y ~ .", data)
    with pytest.raises(ValueError, match="row numbers"):
        rf.earth(table.drop(columns="y"), table.y)
    assert rf.coef(rf.lm("y ~ . - `Unnamed: 0`", table)).equals(rf.coef(rf.lm("y ~ .", D)))
    assert len(rf.coef(rf.lm("y ~ `Unnamed: 0`", table))) == 2
    assert len(rf.coef(rf.lm("y ~ .", D[["x", "z", "y"]].rename(columns={"x": "", "z": "index"})))) == 3


@every_reader
def test_a_repeated_header(read):
    table = read(with_column(["p", "q"]).to_csv(index=False) * 2)
    for formula in ("y ~ x", "g ~ v"):
        with pytest.raises(ValueError, match="header row is repeated"):
            rf.rpart(formula, table)


@every_reader
def test_a_title(read):
    with pytest.raises(ValueError, match="title above its header"):
        rf.lm("y ~ x", read("Results,,,\n,,,\n" + D.to_csv(index=False)))


@every_reader
def test_a_mark_in_a_row_that_is_dropped(read):
    table = with_column([1, 2, 3], "-")
    with pytest.raises(ValueError, match="'v' holds numbers as text.*'-'"):
        rf.lm("y ~ v", read(table.assign(y=table.y.mask(table.v == "-")).to_csv(index=False)))


def test_the_na_of_r_in_polars():
    with pytest.raises(ValueError, match="'NA' in 20 of 60 rows"):
        rf.lm("y ~ v", READERS["polars"](with_column(["male", "female", "NA"]).to_csv(index=False)))


def test_rows_that_end_in_a_separator():
    header, body = D[["y", "x", "z"]].to_csv(index=False).split("\n", 1)
    with pytest.raises(ValueError, match="index_col=False"):
        rf.lm("y ~ x", READERS["pandas"](header + "\n" + body.replace("\n", ",\n")))


@every_reader
def test_blank_rows(read):
    assert rf.coef(rf.lm("y ~ .", read(D.to_csv(index=False) + ",,,\n" * 2))).equals(rf.coef(rf.lm("y ~ .", D)))


@every_reader
@pytest.mark.parametrize(
    ("summary", "label", "formula"),
    [("sum", "Total", "y ~ ."), ("sum", "Total", "y ~ 1"), ("sum", "", "y ~ I(x^2)"), ("mean", "Average", "y ~ x")],
)
def test_a_row_of_totals(read, summary, label, formula):
    header, body = D.to_csv(index=False).split("\n", 1)
    row = ",".join(map(str, D[["y", "x", "z"]].agg(summary).round(3))) + f",{label}\n"
    for text in (f"{header}\n{body}{row}", f"{header}\n{body}{row},,,\n", f"{header}\n{row}{body}"):
        with pytest.raises(ValueError, match="of the other rows"):
            rf.lm(formula, read(text))
    assert rf.nobs(rf.lm(formula, read(text), subset="-1")) == len(D)


def test_rows_that_add_up_by_chance():
    assert rf.nobs(rf.lm("y ~ x", {"y": [1, 1, 2, 4, 8, 16], "x": [1, 2, 3, 4, 5, 6]})) == 6
    assert rf.nobs(rf.lm("y ~ x", {"y": [0, 1, 0, 0, 0, 1], "x": [0, 0, 1, 0, 0, 1]})) == 6
