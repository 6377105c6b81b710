"""Fit random models in live R and in rflex, compare numbers and text, and shrink a difference to a small case.

    RSCRIPT=/path/to/Rscript python -m tests.compare rpart earth --fits 300 --shrink

Each file in models/ has `LIBRARIES`, the R packages to attach, and `draw(rng)`, which returns a `Trial`. It may have
`EXCUSES`, which maps the name of each known difference to a function that shows its cause in R: see evidence.py.
"""

import argparse
import importlib
import os
import sys
import zlib
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from tests.compare.live import record
from tests.compare.verdict import is_mostly_refused, judge

BATCH = 25
MODELS = sorted(path.stem for path in (Path(__file__).parent / "models").glob("*.py"))


def grades(model, trials):
    return (judge(trial, case, getattr(model, "EXCUSES", {})) for trial, case in zip(trials, record(trials)))


def draw(model, name, number):
    trial = model.draw(np.random.default_rng([zlib.crc32(name.encode()), number]))
    return replace(trial, libraries=tuple(model.LIBRARIES))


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
        trials = [draw(model, name, number) for number in batch]
        for number, trial, (grade, detail) in zip(batch, trials, grades(model, trials)):
            counts[grade] += 1
            if grade == "failed" and options.shrink:
                trial, detail = shrink(model, trial, detail)
            if grade == "failed" or options.verbose and grade != "exact":
                print(
                    f"{grade.upper()} {name} {number}, {len(trial.data)} rows: {trial.call()}\n{detail}\n", flush=True
                )
            if options.keep and (grade == "failed" or options.only):
                options.keep.mkdir(parents=True, exist_ok=True)
                (options.keep / f"{name}-{number}.R").write_text(trial.header() + trial.case(number), encoding="utf-8")
    print(f"{name:<14}" + ", ".join(f"{count} {grade}" for grade, count in counts.most_common()), flush=True)
    if is_mostly_refused(counts):
        print(f"FAILED {name}: R refused most trials; --verbose shows why", flush=True)
    return counts["failed"] + is_mostly_refused(counts)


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
