"""The contrasts of an ordered factor with R's last bits, on which a chaotic fit such as nnet's depends."""

import numpy as np

from rflex.design._reflections import norm, reflect
from rflex.numerics._elementary import power
from rflex.numerics.sums import column_sums


def polynomial_contrasts(count: int) -> np.ndarray:
    """Orthonormal polynomials of the centred scores, from a Householder QR of their powers in LINPACK's order."""
    scores = np.arange(count) - (count - 1) / 2
    columns = np.array(power(scores[:, None], np.arange(float(count))).T, order="C")
    reflectors = []
    for j in range(count - 1):
        length = np.copysign(norm(columns[j, j:]), columns[j, j] or 1)
        reflectors.append(columns[j, j:] * (1 / length))
        reflectors[j][0] += 1
        for later in columns[j + 1 :]:
            reflect(reflectors[j], later[j:])
        columns[j, j] = -length
    polynomials = np.diag(np.diag(columns))[1:]
    for polynomial in polynomials:
        for j in reversed(range(count - 1)):
            reflect(reflectors[j], polynomial[j:])
    return polynomials.T / np.sqrt(column_sums(polynomials.T**2))
