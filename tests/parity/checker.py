"""Runs one recorded case against rflex and grades it. README.md describes the cases."""

import ast
import contextlib
import difflib
import gzip
import io
import json
import re
import tempfile
import traceback
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.parity.rvalues import R, decode, difference

FOLDER = Path(__file__).parent
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]\d+)")
CLEAR_ERRORS = (ValueError, TypeError, KeyError, NotImplementedError)


class Outcome(NamedTuple):
    """One step. The grade is "exact", "close", "failed" or "raised"; the result is a value or lines of text."""

    grade: str
    line: str
    problem: str = ""
    result: object = None

    @property
    def detail(self):
        return f"{self.line}\n{self.problem}"


def load_cases(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def last_place(number):
    mantissa, _, exponent = number.partition("e")
    return 10.0 ** (int(exponent or 0) - len(mantissa.partition(".")[2]))


def is_close(ours, theirs):
    a, b = (DECIMAL.split(" ".join(lines)) for lines in (ours, theirs))
    if ["".join(words.split()) for words in a[::2]] != ["".join(words.split()) for words in b[::2]]:
        return False
    return all(abs(float(x) - float(y)) <= 2.01 * last_place(y) for x, y in zip(a[1::2], b[1::2]))


def marks():
    """Every line, shape and text on the open figures."""
    import matplotlib.pyplot as plt

    axes = [ax for number in plt.get_fignums() for ax in plt.figure(number).axes]
    return {mark for ax in axes for mark in (*ax.lines, *ax.collections, *ax.patches, *ax.images, *ax.texts)}


def grade_result(step, result):
    """The grade of a value or of printed lines against a recorded step, and the difference."""
    if step["kind"] == "value":
        problem = difference(step["value"], result, step["tolerance"])
        return ("failed", problem) if problem else ("exact", "")
    theirs = [line.rstrip() for line in step["text"]]
    if result == theirs:
        return "exact", ""
    diff = "\n".join(list(difflib.unified_diff(theirs, result, "R", "rflex", lineterm="", n=1))[:30])
    return "close" if is_close(result, theirs) else "failed", diff


def run_step(step, statement, path, names):
    line = step["python"]
    names.update({name: decode(value) for name, value in (step["inputs"] or {}).items()})
    if step["kind"] == "value":
        code = compile(ast.Expression(statement.value), path, "eval")
    else:
        code = compile(ast.Module([statement], []), path, "exec")
    printed = io.StringIO()
    marks_before = marks() if step["kind"] == "draws" else None
    try:
        with contextlib.redirect_stdout(printed):
            result = eval(code, names)
    except CLEAR_ERRORS as error:
        if step["kind"] == "fails" and step["word"].lower() in str(error).lower():
            return Outcome("exact", line)
        raise
    if step["kind"] == "fails":
        return Outcome("failed", line, f"should raise an error that says {step['word']!r}")
    if step["kind"] == "draws":
        return Outcome("failed", line, "drew nothing") if marks() <= marks_before else Outcome("exact", line)
    if step["kind"] == "text":
        result = [text.rstrip() for text in printed.getvalue().splitlines()]
    grade, problem = grade_result(step, result)
    return Outcome(grade, line, problem, result)


def run_steps(case):
    """Each step's outcome. A difference does not stop the case; an exception does."""
    source = "".join(step["python"] + "\n" for step in case["steps"])
    outcomes = []
    names = {"np": np, "R": R, "__name__": "__main__"}
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        # A real file, so that Call: lines can see their source as they do in a user's script.
        path = Path(folder, "case.py")
        path.write_text(source, encoding="utf-8")
        line = "from rflex import *; set_seed(20, sample_kind='Rejection')"
        try:
            exec(line, names)
            for step, statement in zip(case["steps"], ast.parse(source).body, strict=True):
                line = step["python"]
                outcomes.append(run_step(step, statement, str(path), names))
        except Exception:
            outcomes.append(Outcome("raised", line, traceback.format_exc(limit=-2)))
    return outcomes


def run_case(case):
    """The grade, "exact", "close" or "failed", and the first line that differs with its difference."""
    differing = [outcome for outcome in run_steps(case) if outcome.grade != "exact"]
    if failure := next((outcome for outcome in differing if outcome.grade != "close"), None):
        return "failed", failure.detail
    return ("close", differing[0].detail) if differing else ("exact", "")
