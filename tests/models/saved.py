"""One saved model of each kind, for later releases to open.

`python -m tests.models.saved` adds those that the current format's folder lacks. It never replaces one.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import rflex
from rflex.model import FORMAT
from tests.models.catalogue import COMPANIONS, SIX, fit, frame

FOLDER = Path(__file__).parent / "saved_models"
D = frame(60)
CLASSES = D.assign(y=pd.cut(D.y, 3, labels=["low", "mid", "top"], ordered=False))
COUNTS = D.assign(y=np.round(np.exp(D.y)), w=frame(60, seed=3).x)
SMOOTHS = "s(x, bs='cr', by=g, k=4) + s(z, bs='ps', k=5) + ti(x, z, k=3) + s(g, bs='re') + s(w, bs='cc', k=4)"
MAKERS = {
    **{model: lambda model=model: fit(model, D) for model in SIX + COMPANIONS},
    **{
        f"{model}-classes": lambda model=model: fit(model, CLASSES, linout=None)
        for model in ("nnet", "rpart", "randomForest")
    },
    "earth-glm": lambda: fit("earth", D, "I(y > 1) ~ x + z", glm={"family": "binomial"}, nfold=3),
    "earth-intervals": lambda: fit("earth", D, nfold=3, ncross=3, varmod_method="lm"),
    "gam-smooths": lambda: fit("gam", COUNTS, f"y ~ {SMOOTHS}", family=rflex.nb(), method="REML"),
    "gam-surfaces": lambda: fit("gam", COUNTS, "y ~ s(x, z, k=8) + t2(z, w, k=3) + s(x, g, bs='fs', k=3)"),
    "bam-discrete": lambda: fit("bam", COUNTS, family="poisson", discrete=True),
    "backfit-lo": lambda: fit("backfit", D, "y ~ lo(x) + s(z, 3)"),
    "lm-transforms": lambda: fit("lm", D, "y ~ poly(x, 2) + ns(z, 2) + cut(x, 2) + scale(x^3) + factor(g) + bs(x * z)"),
    "multinom": lambda: fit("multinom", CLASSES, trace=False),
    "loess": lambda: fit("loess", D, "y ~ x + z"),
    "smooth_spline": lambda: rflex.smooth_spline(D.x, D.y),
}


def outputs(model):
    """The printed text and the predictions, as plain data."""
    if hasattr(model, "spar"):
        return str(model), np.asarray(rflex.predict(model, D.x[:8]).y).tolist()
    text = f"{model}\n{rflex.summary(model)}"
    kind = {"type": "probs"} if model.call.function == "multinom" else {}
    predicted = rflex.predict(model, COUNTS[:8], **kind)
    is_class = isinstance(getattr(predicted, "dtype", None), pd.CategoricalDtype)
    return text, np.asarray(predicted.cat.codes if is_class else predicted).tolist()


if __name__ == "__main__":
    folder = FOLDER / f"format-{FORMAT}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in MAKERS.items():
        if not (path := folder / f"{name}.pickle.gz").exists():
            model = make()
            path.write_bytes(gzip.compress(pickle.dumps((model, outputs(model))), mtime=0))
