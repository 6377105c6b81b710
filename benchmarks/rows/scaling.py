"""Each model at three sizes, with little enough work for R to finish a million rows."""

import rflex
from benchmarks.row import Row, Step, simulated

LIBRARIES = ["mgcv", "earth", "nnet", "rpart", "randomForest"]
SMOOTHS = "y ~ s(x1) + s(x2) + s(x3) + s(x4)"
SIZES = (10_000, 100_000, 1_000_000)
MODELS: dict[str, tuple[Step, str]] = {
    "gam": (lambda v: rflex.gam(SMOOTHS, v.d), f"gam({SMOOTHS}, data = d)"),
    "earth": (lambda v: rflex.earth("y ~ .", v.d, degree=2, nk=15), "earth(y ~ ., d, degree = 2, nk = 15)"),
    "nnet": (
        lambda v: (rflex.set_seed(1), rflex.nnet("y ~ .", v.d, size=3, linout=True, maxit=10, trace=False)),
        "set.seed(1); nnet(y ~ ., d, size = 3, linout = TRUE, maxit = 10, trace = FALSE)",
    ),
    "ppr": (lambda v: rflex.ppr("y ~ .", v.d, nterms=2), "ppr(y ~ ., data = d, nterms = 2)"),
    "rpart": (lambda v: rflex.rpart("y ~ .", v.d, xval=3), "rpart(y ~ ., d, xval = 3)"),
    "randomForest": (
        lambda v: (rflex.set_seed(1), rflex.randomForest("y ~ .", v.d, ntree=4, nodesize=100)),
        "set.seed(1); randomForest(y ~ ., d, ntree = 4, nodesize = 100)",
    ),
}

ROWS = [
    Row(f"{model}, {n:,} × 6", 2, lambda n=n: {"d": simulated(n, 6)}, step, code)
    for model, (step, code) in MODELS.items()
    for n in SIZES
]
