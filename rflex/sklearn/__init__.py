"""scikit-learn estimators for the models. They need the `sklearn` extra."""

from rflex.sklearn.estimators import (
    EarthClassifier,
    EarthRegressor,
    GamClassifier,
    GamRegressor,
    GbmClassifier,
    GbmRegressor,
    NnetClassifier,
    NnetRegressor,
    PprRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    RpartClassifier,
    RpartRegressor,
)

__all__ = [
    "EarthClassifier", "EarthRegressor", "GamClassifier", "GamRegressor", "GbmClassifier", "GbmRegressor",
    "NnetClassifier", "NnetRegressor", "PprRegressor", "RandomForestClassifier", "RandomForestRegressor",
    "RpartClassifier", "RpartRegressor",
]  # fmt: skip
