"""R's data, files that are damaged or hostile, and what a model's file lacks."""

import bz2
import gzip
import math
import pickle
import struct
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rflex as r

FILES = Path(__file__).parent / "files"
PLAIN = (FILES / "values-2.rds").read_bytes()
HEADER = PLAIN[:14]
ROW = {"x": 0.5, "z": 1.5}


def integers(*values):
    return struct.pack(f">{len(values)}i", *values)


def symbol(name):
    return integers(1, 9, len(name)) + name.encode()


@pytest.fixture
def opened(tmp_path):
    def read(content, **options):
        (tmp_path / "x.rds").write_bytes(content)
        return r.readRDS(tmp_path / "x.rds", **options)

    return read


@pytest.fixture(scope="module")
def special():
    return r.load(FILES / "special.RData")


@pytest.fixture(scope="module")
def models():
    return r.load(FILES / "models.RData")


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "2"])
def test_data(form):
    values = r.readRDS(FILES / f"values-{form}.rds")
    table = values.table
    assert table.index.tolist() == ["first", "second"]
    assert table.columns.tolist() == ["count", "whole", "real", "flag", "text", "grade", "day", "time", "m.a", "m.b"]
    assert table.iloc[1].isna().tolist() == [True, False, True, True, True, True, True, True, False, False]
    assert table.iloc[0].drop("real").tolist() == [
        1, 3, True, "café", "hi", pd.Timestamp("2024-02-29"), pd.Timestamp("2024-07-01 10:00", tz="UTC"), 1, 3,
    ]  # fmt: skip
    assert table.grade.dtype == pd.CategoricalDtype(["lo", "hi"], ordered=True)
    assert (table.whole.dtype, str(table.time.dt.tz)) == (np.int64, "Europe/Paris")
    assert values.named.to_dict() == {"a": 1.5, "b": 2}
    assert (values.one, values.none, values.latin, values.formula) == (7, None, "naïve", "y ~ log(x) + z")
    assert values.sequence.tolist() == [5, 4, 3, 2, 1]
    assert values.spelt.tolist() == ["1e+05", "0.1"]
    assert values.matrix.tolist() == [[1, 3, 5], [2, 4, 6]]
    assert values.nested == [1, {"k": "v"}]
    assert (values.bytes.tolist(), values.sorted.tolist()) == ([1, 2], [1, 2])
    assert values.wait.item() == pd.Timedelta(minutes=90)
    assert "only R can use" in values.code.reason


def test_every_truncation_is_refused(opened):
    for content in PLAIN, gzip.compress(PLAIN), bz2.compress(PLAIN), (FILES / "values-xz.rds").read_bytes():
        for size in range(0, len(content), 23):
            with pytest.raises(ValueError, match="x.rds"):
                opened(content[:size])


def test_random_damage_gives_a_value_or_a_clear_error(opened):
    rng, refused = np.random.default_rng(1), 0
    for _ in range(300):
        content = bytearray(PLAIN)
        content[rng.integers(len(content))] = rng.integers(256)
        try:
            opened(content)
        except ValueError as error:
            assert "x.rds" in str(error)
            refused += 1
    assert 0 < refused < 300


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"x,y\n1,2\n", "no file from R"),
        (b"A\n3\n263427\n", "ascii = FALSE"),
        (b"\x28\xb5\x2f\xfd\0\0\0\0", "zstd"),
        (HEADER + integers(14, 2**31 - 1), "ends too early"),
        (HEADER + integers(19, -1, 2**30, 0), "ends too early"),
        (HEADER + integers(16, 1, 9, 2**30), "cut short"),
        (HEADER + integers(255 | 5 << 8), "does not hold"),
        (HEADER + integers(99), "unknown type"),
        (HEADER + integers(19, 1) * 5000 + integers(254), "nested too deeply"),
        (HEADER + integers(19, 1) * 100_002, "nested more than"),
        (HEADER + integers(16, 1, 9, 1) + b"\xe9", "encoding="),
        (HEADER + integers(238, 2) + symbol("compact_intseq") + integers(254, 14, 3) + struct.pack(">3d", 1e15, 1, 1)
         + integers(254), "max_bytes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)  # fmt: skip
def test_bad_files(opened, content, message):
    with pytest.raises(ValueError, match=message):
        opened(content)


def test_a_small_file_that_unpacks_to_too_much(opened):
    with pytest.raises(ValueError, match="max_bytes=100,000"):
        opened(gzip.compress(HEADER + integers(24, 2**22) + bytes(2**22)), max_bytes=100_000)


def test_unmarked_text_in_a_given_encoding(opened):
    assert opened(HEADER + integers(16, 1, 9, 1) + b"\xe9", encoding="cp1252") == "é"


def test_each_function_names_the_other(special):
    with pytest.raises(ValueError, match=r"open it with load\(\)"):
        r.readRDS(FILES / "special.RData")
    with pytest.raises(ValueError, match=r"open it with readRDS\(\)"):
        r.load(FILES / "values-2.rds")
    with pytest.raises(KeyError, match="spline"):
        special["splin"]


def test_a_gamm_gives_its_gam(special, models):
    np.testing.assert_allclose(r.predict(special.mixed.gam, models.d), r.fitted(special.mixed.gam), atol=1e-6)
    again = pickle.loads(pickle.dumps(special.mixed))
    assert str(r.summary(again.gam)) == str(r.summary(special.mixed.gam))
    with pytest.raises(ValueError, match="not read"):
        r.fixef(again.lme)


def test_a_glm_with_a_known_theta_estimates_its_dispersion(special):
    np.testing.assert_allclose(r.coef(r.summary(special.counts)), special.counts_table, rtol=1e-10)


def test_a_gam_by_ncv_has_its_own_fitted_values(special):
    np.testing.assert_allclose(r.fitted(special.neighbours), special.neighbours_at, rtol=1e-10)


def test_a_spline(special):
    np.testing.assert_allclose(r.predict(special.spline, [-1, 0.5], deriv=1).y, special.spline_at, rtol=1e-10)


@pytest.mark.parametrize(
    ("name", "message"),
    [("edited", "does not reproduce"), ("robust", "'rlm'"), ("pca", "method 'pca'"), ("roots", r"step_sqrt\(\)")],
)
def test_models_that_are_refused(special, name, message):
    with pytest.raises(ValueError, match=message):
        special[name]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("own_function", "no function twice"),
        ("centred", r"mean\(x\) depends on the rows of the fit"),
        ("lost_constant", "lacks the column 'power'"),
        ("no_forest", "keep_forest"),
    ],
)
def test_models_that_print_but_cannot_predict(special, name, message):
    assert "Call:" in str(special[name])
    with pytest.raises(ValueError, match=message):
        r.predict(special[name], ROW)


def test_the_callers_own_functions_and_constants():
    def twice(x):
        return 2 * x

    power = 2  # noqa: F841 (the formula names it)
    saved = r.load(FILES / "special.RData")
    assert r.predict(saved.own_function, ROW).item() == pytest.approx(r.coef(saved.own_function) @ [1, 1])
    assert r.predict(saved.lost_constant, ROW).item() == pytest.approx(r.coef(saved.lost_constant) @ [1, 2.25])
    assert r.predict(saved.lost_constant, ROW | {"power": 0}).item() == pytest.approx(r.coef(saved.lost_constant).sum())


@pytest.mark.parametrize("twice", [math.sqrt, np.sqrt, pd.to_numeric])
def test_a_file_cannot_reach_a_function_that_the_caller_imported(twice):
    with pytest.raises(ValueError, match="no function twice"):
        r.predict(r.load(FILES / "special.RData").own_function, ROW)


def test_data_in_a_call_is_shown_by_its_class(special):
    assert "data = <data.frame>" in str(special.by_values)


def test_missing_parts_say_what_to_do(models):
    for name, use, message in [
        ("glm_stripped", r.summary, "save the whole model"),
        ("gam_stripped", r.residuals, "save the whole model"),
        ("lm_no_frame", r.hatvalues, "model = TRUE"),
        ("multinom_counts", r.summary, "Hess = TRUE"),
        ("rpart_rates", r.xpred_rpart, r"update\(fit, data="),
    ]:
        with pytest.raises(ValueError, match=message):
            str(use(models[name]))


def test_an_ordered_factor_of_a_forest_needs_its_order(models):
    with pytest.raises(TypeError, match="ordered Categorical"):
        r.predict(models.forest_formula, models.new.astype({"o": str}))
    by_codes = r.predict(models.forest_formula, models.new.assign(o=models.new.o.cat.codes + 1))
    assert by_codes.equals(r.predict(models.forest_formula, models.new))


def test_models_from_r_3_6():
    saved = r.load(FILES / "r-3.6.RData")
    for name, model in saved.models.items():
        np.testing.assert_allclose(r.predict(model, saved.d), saved.predictions[name], rtol=1e-9, err_msg=name)
        assert str(r.summary(model))
