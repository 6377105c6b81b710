"""A user's own basis and functions. Saved models name them, so they must keep this module and these names."""

import numpy as np

from rflex import register_basis
from rflex.additive.smooths import Basis, Construction


class Hinges(Basis):
    def __init__(self, knots):
        self.knots, self.size = knots, len(knots) + 2

    def evaluate(self, covariates):
        x = covariates[0].values[:, None]
        return np.hstack([np.ones_like(x), x, np.maximum(x - self.knots, 0)])


def construct_hinges(spec, covariates):
    k = spec.size(default=10, minimum=3)
    knots = np.quantile(covariates[0].values, np.linspace(0, 1, k)[1:-1])
    return Construction(Hinges(knots), penalties=[np.diag([0, 0] + [1] * (k - 2))], ranks=[k - 2], null_dim=2)


def squash(x):
    return x / (1 + np.abs(x))


def kernel(x, y, width=1):
    nearness = np.exp(-0.5 * ((x[:, None] - x) / width) ** 2)
    return nearness @ y / nearness.sum(axis=1)


def first_stays_additive(degree, pred, parents):
    return degree < 2 or (pred != 1 and not parents[0])


register_basis("saved_hinge", construct_hinges)
