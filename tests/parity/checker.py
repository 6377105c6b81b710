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

import numpy as np

from tests.parity.rvalues import R, decode, difference

FOLDER = Path(__file__).parent
DECIMAL = re.compile(r"(-?\d+\.\d+(?:e[-+]?\d+)?|-?\d+e[-+]\d+)")
CLEAR_ERRORS = (ValueError, TypeError, KeyError, NotImplementedError)


class Mismatch(Exception):
    pass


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


def run_step(step, statement, path, names):
    """Return None if the step is exact and its diff if it is close; raise if it fails."""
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
            return None
        raise
    if step["kind"] == "fails":
        raise Mismatch(f"should raise an error that says {step['word']!r}")
    if step["kind"] == "value" and (problem := difference(step["value"], result, step["tolerance"])):
        raise Mismatch(problem)
    if step["kind"] == "draws" and marks() <= marks_before:
        raise Mismatch("drew nothing")
    if step["kind"] != "text":
        return None
    ours = [line.rstrip() for line in printed.getvalue().splitlines()]
    theirs = [line.rstrip() for line in step["text"]]
    if ours == theirs:
        return None
    diff = "\n".join(list(difflib.unified_diff(theirs, ours, "R", "rflex", lineterm="", n=1))[:30])
    if is_close(ours, theirs):
        return diff
    raise Mismatch(diff)


def run_case(case):
    """The grade, "exact", "close" or "failed", and the first line that differs with its difference."""
    source = "".join(step["python"] + "\n" for step in case["steps"])
    verdict = ("exact", "")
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
                if (diff := run_step(step, statement, str(path), names)) and verdict[0] == "exact":
                    verdict = ("close", f"{line}\n{diff}")
        except Mismatch as mismatch:
            return "failed", f"{line}\n{mismatch}"
        except Exception:
            return "failed", f"{line}\n{traceback.format_exc(limit=-2)}"
    return verdict
