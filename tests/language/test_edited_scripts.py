"""`Call:` shows the call that was run, whatever has become of its file."""

import linecache
import runpy

import pytest

SCRIPT = "from rflex import *\ncars = data('cars')\nfit = rpart('dist ~ .', cars, {})\n"


def run(script, arguments):
    script.write_text(SCRIPT.format(arguments))
    return runpy.run_path(str(script))["fit"]


def test_each_run_shows_its_own_text(tmp_path):
    for arguments in "cp=1 / 100", "cp=1 / 200", "cp=1 * 200", "xval=2 + 1":
        shown = str(run(tmp_path / "script.py", arguments).call)
        assert arguments.replace(" ", "") in shown.replace(" ", "")


@pytest.mark.parametrize("later", ["cp=0.02, xval=3", "xval=3, cp=0.01", "cp=0.01, xval=4", ""])
def test_an_earlier_fit_does_not_show_a_later_text(tmp_path, later):
    script = tmp_path / "script.py"
    fit = run(script, "cp=0.01, xval=3")
    script.write_text(SCRIPT.format(later))
    assert str(fit.call) == "rpart(formula = dist ~ ., data = cars, cp = 0.01, xval = 3)"


def test_a_cell_that_reuses_a_name_is_not_shown_for_an_earlier_one(monkeypatch):
    names = {}
    exec(compile(SCRIPT.format("cp=0.01"), "<cell>", "exec"), names)
    monkeypatch.setitem(linecache.cache, "<cell>", (0, None, SCRIPT.format("cp=0.05").splitlines(True), "<cell>"))
    assert "cp = 0.01" in str(names["fit"].call)
