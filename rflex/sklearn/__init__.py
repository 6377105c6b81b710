"""scikit-learn estimators for the six models. They need the `sklearn` extra."""

from rflex.sklearn.estimators import (
    EarthClassifier,
    EarthRegressor,
    GamClassifier,
    GamRegressor,
    NnetClassifier,
    NnetRegressor,
    PprRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RpartClassifier,
    RpartRegressor,
)

__all__ = [
    "EarthClassifier", "EarthRegressor", "GamClassifier", "GamRegressor", "NnetClassifier", "NnetRegressor",
    "PprRegressor", "RandomForestClassifier", "RandomForestRegressor", "RpartClassifier", "RpartRegressor",
]  # fmt: skip
