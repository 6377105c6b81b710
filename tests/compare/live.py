"""Runs trials, and experiments on them, in live R."""

import functools
import os
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

from tests.parity.checker import FOLDER, load_cases

RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def record(trials):
    """For each trial, its recorded case, or R's message where R stopped."""
    return _record(trials[0].header(), tuple(trial.case("") for trial in trials)) if trials else []


# The checks of one trial ask for the same experiments.
@functools.lru_cache(maxsize=16)
def _record(header, texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases", "trial.R")
        path.parent.mkdir()
        numbered = (text.replace("## case: ", f"## case: {i}", 1) for i, text in enumerate(texts))
        path.write_text(header + "".join(numbered), encoding="utf-8")
        command = [RSCRIPT, FOLDER / "record.R", path]
        try:
            errors = subprocess.run(command, capture_output=True, text=True, timeout=60 + 15 * len(texts)).stderr
        except subprocess.TimeoutExpired:
            errors = "R did not finish"
        recording = Path(folder, "recorded", "trial.json.gz")
        cases = {case["name"]: case for case in load_cases(recording)} if recording.exists() else {}
        if not recording.exists() and len(texts) > 1:
            # R crashed or hung on one of them.
            return _record(header, texts[: len(texts) // 2]) + _record(header, texts[len(texts) // 2 :])
    return [
        cases.get(f"trial/{i}") or errors.partition(f"ERROR in trial/{i}: ")[2].partition("\n")[0] or errors[-300:]
        for i in range(len(texts))
    ]


def holds(trial, condition):
    """Whether the condition is TRUE in R. It sees the trial's `fit`, and `refit(d, ...)`."""
    fitting = f"set.seed({trial.seed}); {trial.call()}"
    refit = f"refit <- function(d, ...) {{ {fitting[:-1]}, ...) }}"
    # Inside given(), since the recorder translates only a little of R.
    given = [*trial.given, refit, f"verdict <- isTRUE(local({{ fit <- {{ {fitting} }}\n{condition} }}))"]
    (case,) = record([replace(trial, given=given, checks=["value(verdict)"])])
    return not isinstance(case, str) and case["steps"][-1]["value"]["data"] == [1]
