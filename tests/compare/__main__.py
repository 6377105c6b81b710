"""Fit random models in live R and in rflex, compare numbers and text, and shrink a difference to a small case.

    RSCRIPT=/path/to/Rscript python -m tests.compare rpart earth --fits 300 --shrink

Each file in models/ has `LIBRARIES`, the R packages to attach, and `draw(rng)`, which returns a `Trial`. It may have
`explain(trial, detail)`, which names the known accident behind a difference, or returns None.
"""

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
import zlib
from collections import Counter
from pathlib import Path

import numpy as np

from tests.parity.checker import FOLDER, load_cases, run_case

BATCH = 100
MODELS = sorted(path.stem for path in (Path(__file__).parent / "models").glob("*.py"))


def header(model):
    return "".join(f"library({library})\n" for library in model.LIBRARIES or ["stats"])


def grades(model, trials):
    """Each trial's grade and detail. The grade is "refused" where R itself stopped."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "cases", "trial.R")
        path.parent.mkdir()
        path.write_text(header(model) + "".join(trial.case(i) for i, trial in enumerate(trials)), encoding="utf-8")
        command = [os.environ.get("RSCRIPT", "Rscript"), FOLDER / "record.R", path]
        try:
            errors = subprocess.run(command, capture_output=True, text=True, timeout=20 + 2 * len(trials)).stderr
        except subprocess.TimeoutExpired:
            errors = "R did not finish"
        recording = Path(folder, "recorded", "trial.json.gz")
        cases = {case["name"]: case for case in load_cases(recording)} if recording.exists() else None
    if cases is None and len(trials) > 1:
        # R crashed or hung on one of them.
        yield from (
            grade for half in (trials[: len(trials) // 2], trials[len(trials) // 2 :]) for grade in grades(model, half)
        )
        return
    for i in range(len(trials)):
        case = (cases or {}).get(f"trial/{i}")
        reason = errors.partition(f"ERROR in trial/{i}: ")[2].partition("\n")[0] or errors[-300:]
        yield run_case(case) if case else ("refused", reason)


def shrink(model, trial, detail):
    """Drop parts for as long as the same line still differs."""
    line = detail.partition("\n")[0]
    while True:
        candidates = list(trial.simpler())
        for candidate, (grade, found) in zip(candidates, grades(model, candidates)):
            if grade == "failed" and (
                found.startswith(line) or found.startswith("fit = ") and line.startswith("fit = ")
            ):
                trial, detail = candidate, found
                break
        else:
            return trial, detail


def compare(name, options):
    model = importlib.import_module(f"tests.compare.models.{name}")
    numbers = options.only or range(options.start, options.start + options.fits)
    counts = Counter()
    for first in range(0, len(numbers), BATCH):
        batch = numbers[first : first + BATCH]
        trials = [model.draw(np.random.default_rng([zlib.crc32(name.encode()), number])) for number in batch]
        for number, trial, (grade, detail) in zip(batch, trials, grades(model, trials)):
            if grade == "failed" and (accident := getattr(model, "explain", lambda *_: None)(trial, detail)):
                grade = accident
            counts[grade] += 1
            if grade == "failed" and options.shrink:
                trial, detail = shrink(model, trial, detail)
            if grade == "failed" or options.verbose and grade != "exact":
                print(
                    f"{grade.upper()} {name} {number}, {len(trial.data)} rows: {trial.call()}\n{detail}\n", flush=True
                )
            if options.keep and (grade == "failed" or options.only):
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{name}-{number}.R").write_text(header(model) + trial.case(number), encoding="utf-8")
    print(f"{name:<14}" + ", ".join(f"{count} {grade}" for grade, count in counts.most_common()), flush=True)
    return counts["failed"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=MODELS, help=f"any of {', '.join(MODELS)}; all by default")
    parser.add_argument("--fits", type=int, default=100, help="trials for each model")
    parser.add_argument("--start", type=int, default=0, help="the first trial's number, which is its seed")
    parser.add_argument("--only", type=int, nargs="+", help="run just these trials")
    parser.add_argument("--shrink", action="store_true", help="reduce each failure to a small case")
    parser.add_argument(
        "--keep", type=Path, help="write the failed trials, or those of --only, to this folder as cases"
    )
    parser.add_argument("--verbose", action="store_true", help="also show close, explained and refused trials")
    options = parser.parse_args()
    os.environ.setdefault("MPLBACKEND", "Agg")
    sys.exit(int(sum(compare(name, options) for name in options.models) > 0))


if __name__ == "__main__":
    main()
