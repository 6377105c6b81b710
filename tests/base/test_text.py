import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, strategies as st

from rflex import data, rprint, summary
from rflex.formatting.coefficient_table import coefficient_table_text
from rflex.formatting.collation import sorted_levels
from rflex.formatting.numbers import NOT_A_NUMBER, format_numbers, format_pvalues, number_text
from rflex.formatting.printing import r_text
from rflex.formatting.rounding import r_round, signif
from rflex.formatting.strings import display_width, wrap_text

FINITE = st.floats(-1e300, 1e300)


@given(st.lists(FINITE, min_size=1, max_size=8), st.integers(1, 15))
def test_a_format_has_one_width_and_enough_digits(values, digits):
    texts = format_numbers(values, digits)
    assert len(set(map(len, texts))) == 1
    assert [float(text) for text in texts] == pytest.approx(values, rel=0.51 * 10.0 ** (1 - digits), abs=1e-320)


@given(st.floats(-1e9, 1e9), st.integers(-3, 6))
def test_rounding_moves_half_a_unit_at_most(x, digits):
    assert abs(r_round(x, digits) - x) <= 0.5 * 10.0**-digits + 1e-15 * abs(x)
    assert r_round([x], digits)[0] == r_round(x, digits)
    assert signif(x, 3) == pytest.approx(x, rel=0.00501, abs=1e-320)


@given(st.lists(st.text("ab中 é", max_size=9), min_size=1, max_size=60))
def test_no_line_passes_the_width(words):
    for text in (r_text(words), r_text(pd.Series(1.5, words)), "\n".join(wrap_text(" ".join(words), 80))):
        assert max(map(display_width, text.split("\n"))) <= 80


def test_numbers_alone():
    values = [1e5, 123456, 1e-4, 0.00012, 0.1 + 0.2, -0.0, np.nan, NOT_A_NUMBER, -np.inf]
    assert " ".join(map(number_text, values)) == "1e+05 123456 1e-04 0.00012 0.3 0 NA NaN -Inf"
    assert format_pvalues([np.nan, 0.1, 1e-20, 1e-5]) == ["NA", "0.1", "<2e-16", "1e-05"]


def test_strings_sort_as_in_an_english_locale():
    ordered = "_ - – × < $ € 1 10 9 a A ae æ af e é É è ê o ø oa ss ß st z α я".split()  # noqa: SIM905
    assert sorted_levels(reversed(ordered)) == ordered


def test_a_coefficient_table_has_stars_only_for_small_pvalues():
    names = ["Estimate", "Std. Error", "t value", "Pr(>|t|)"]
    assert "***\n---\nSignif. codes" in coefficient_table_text([[1, 0.1, 10, 1e-9]], ["x"], names)
    assert "Signif" not in coefficient_table_text([[1, 1, 1, 0.3]], ["x"], names)


@pytest.mark.parametrize(
    "values",
    [[1, None], pd.array([1, None]), np.ma.array([1.0, 2.0], mask=[0, 1]), pl.Series([1, None]), [1.0, pd.NA]],
    ids=lambda values: type(values).__name__,
)
def test_every_kind_of_missing_value_prints_as_na(values):
    assert r_text(values) == "[1]  1 NA"


def test_other_frames_print_and_summarise_as_pandas_does(capsys):
    columns = {"x": [1.5, None, 3.0], "g": ["b", "a", None], "ok": [True, False, True]}
    rprint(pl.DataFrame(columns))
    assert capsys.readouterr().out == r_text(pd.DataFrame(columns)) + "\n"
    assert str(summary(pl.DataFrame(columns))) == str(summary(pd.DataFrame(columns)))


def test_empty_objects():
    assert r_text(np.empty(0)) == r_text([]) == "numeric(0)"
    assert r_text(data("cars").iloc[:0]) == "[1] speed dist \n<0 rows> (or 0-length row.names)"


def test_dates_are_summarised():
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-04", None]))
    assert summary(days)[["Min.", "Mean", "NA's"]].tolist() == ["2020-01-01", "2020-01-02", "1"]


def test_dates_held_as_objects_are_summarised():
    days = pd.Series(pd.to_datetime(["2020-01-01", "2020-01-04"]).date)
    assert summary(days)["Mean"] == "2020-01-02"
    assert "Mean   :2020-01-02" in repr(summary(days.to_frame("day")))


def test_times_are_summarised_across_a_change_of_the_clocks():
    times = pd.Series(pd.date_range("2020-11-01", periods=5, freq="h", tz="America/New_York"))
    assert summary(times)[["Median", "Max."]].tolist() == ["2020-11-01 01:00:00", "2020-11-01 03:00:00"]


@pytest.mark.parametrize("unit", ["D", "s", "ms"])
def test_durations_keep_their_fractions(unit):
    durations = pd.Series(np.array([1, 2, 2, 2], dtype=f"timedelta64[{unit}]"))
    shown = pd.to_timedelta(summary(durations).tolist()) / pd.Timedelta(1, unit)
    assert shown.tolist() == [1, 1.75, 2, 1.75, 2, 2]


def test_bad_options_are_refused():
    with pytest.raises(TypeError, match="did you mean 'digits'"):
        rprint([1], digit=3)
    with pytest.raises(ValueError, match="digits"):
        rprint([1.5], digits=0)
