"""The other generators' models, fitted and saved in R, and opened by `readRDS`. Their numbers must be R's own."""

import atexit
import hashlib
import importlib
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tests.compare.draws import pick
from tests.compare.trial import Trial

SOURCES = "linear gam_smooths gam_families earth nnet multinom ppr rpart randomforest smoothers tree gbm"
LIBRARIES = ["splines", "mgcv", "earth", "nnet", "rpart", "randomForest", "tree", "gbm"]
FOLDER = Path(tempfile.mkdtemp())
atexit.register(shutil.rmtree, FOLDER)


@dataclass
class Saved(Trial):
    """R fits and saves among the givens, and `fit` is what the file holds."""

    def path(self):
        digest = hashlib.sha256(f"{self.data.to_csv()}{self.given}{self.call()}{self.seed}".encode()).hexdigest()
        return (FOLDER / f"{digest[:16]}.rds").as_posix()

    def statements(self):
        return [f"set.seed({self.seed})", f'fit <- readRDS("{self.path()}")', *self.checks]

    def case(self, name):
        saving = f'set.seed({self.seed}); capture.output(saveRDS({self.call()}, "{self.path()}"))'
        return Trial.case(self, name).replace("\n})\nset.seed(", f"\n  {saving}\n}})\nset.seed(", 1)


def draw(rng):
    source = importlib.import_module(f"tests.compare.models.{pick(rng, *SOURCES.split())}")
    trial = source.draw(rng)
    while trial.response is None and trial.function != "smooth.spline":
        trial = source.draw(rng)
    # A tolerance that allows for another fit is not needed.
    calls = (re.match(r"value\((predict\(fit, new.*\))(, [\de.-]+)?\)$", check) for check in trial.checks)
    checks = [f"value({call[1]}, 1e-8)" for call in calls if call]
    return Saved(**vars(replace(trial, checks=["print(fit)", *checks])))
