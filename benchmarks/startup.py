"""What a user waits for before the first result: `python -m benchmarks.startup`."""

import os
import subprocess
import sys
import tempfile
import time

TIMED = "import numpy, pandas, time; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
IMPORTS = ("import rflex", "from rflex import gam", "from rflex import rpart", "from rflex import *")
FORMULA = "upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)"
PYTHON_SCRIPT = f"from rflex import *; print(summary(gam('{FORMULA}', data('ozone'))))"
R_SCRIPT = f"library(mgcv); data(ozone, package = 'gss'); print(summary(gam({FORMULA}, data = ozone)))"
RUNS = 7


def run(*command: str) -> tuple[float, str]:
    """The seconds that a command takes, and its output. It runs elsewhere, so that it finds the installed rflex."""
    start = time.perf_counter()
    done = subprocess.run(command, check=True, capture_output=True, text=True, cwd=tempfile.gettempdir())
    return time.perf_counter() - start, done.stdout


if __name__ == "__main__":
    for statement in IMPORTS:
        seconds = min(float(run(sys.executable, "-c", TIMED.format(statement))[1]) for _ in range(RUNS))
        print(f"{statement}, after numpy and pandas: {seconds * 1000:.0f} ms")
    ours = min(run(sys.executable, "-c", PYTHON_SCRIPT)[0] for _ in range(RUNS))
    theirs = min(run(os.environ.get("RSCRIPT", "Rscript"), "-e", R_SCRIPT)[0] for _ in range(RUNS))
    print(f"load ozone, fit and print the summary: rflex {ours:.2f} s, R {theirs:.2f} s")
