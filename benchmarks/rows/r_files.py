"""Opening R's files. R makes each once, in the temporary folder, so these rows always need it."""

import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.row import Row
from rflex import readRDS

LIBRARIES: list[str] = []
ROWS_IN_R = """
set.seed(1)
d <- data.frame(x = runif(n), z = runif(n), u = runif(n), g = factor(sample(letters[1:5], n, TRUE)))
d$y <- sin(6 * d$x) + d$z * d$u + rnorm(n)
"""


def opening(name: str, file: str, n: int, model: str) -> Row:
    path = Path(tempfile.gettempdir(), f"rflex-benchmark-{file}.rds").as_posix()

    def saved() -> dict[str, pd.DataFrame]:
        if not Path(path).exists():
            script = f'n <- {n}{ROWS_IN_R}saveRDS({model}, "{path}")'
            subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-"], input=script, text=True, check=True)
        return {}

    return Row(f"readRDS, {name}", 0.67, saved, lambda _: readRDS(path), f'readRDS("{path}")')


ROWS = [
    opening("a forest of 80 MB", "forest", 7_600, "randomForest::randomForest(y ~ ., d, mtry = 1)"),
    opening(
        "a bam of 1,000,000 rows", "bam", 10**6, "mgcv::bam(y ~ g + s(x) + s(z) + s(u), data = d, discrete = TRUE)"
    ),
]
