"""What a Cox model gives beyond its coefficients: survival curves, and residuals for each coefficient.

The response has the columns time, stratum and event. The symbols are those of families/general/partial_likelihood.py.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rflex.additive.uncertainty import semidefinite_root
from rflex.families.general.partial_likelihood import RiskSets
from rflex.formatting.named_list import NamedList


def _runs(strata: np.ndarray) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *np.flatnonzero(np.diff(strata)) + 1, len(strata)])]


@dataclass(frozen=True, eq=False, kw_only=True)
class Baseline:
    """For each time of an event, by stratum and then from the latest, the sums up to it of d / R, d / R^2 and d m / R.

    The predictor of the baseline is `level`. `known_strata` includes those without events.
    """

    times: np.ndarray
    strata: np.ndarray
    known_strata: np.ndarray
    level: float
    hazards: np.ndarray
    variances: np.ndarray
    slopes: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, eta: np.ndarray, x: np.ndarray) -> "Baseline":
        sets = RiskSets(y)
        risks = sets.at(eta[sets.order])
        terms = np.column_stack([np.ones(len(sets.ends)), risks.shares, risks.mean(x[sets.order])])
        sums = sets.over_sets(terms, sets.counts * risks.shares)[sets.ends - 1]
        return cls(
            times=sets.times,
            strata=sets.strata,
            known_strata=np.unique(y[:, 1]),
            level=risks.top,
            hazards=sums[:, 0].copy(),
            variances=sums[:, 1].copy(),
            slopes=sums[:, 2:].copy(),
        )

    def _last_events(self, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the latest event of its stratum up to its time, and whether there is one."""
        # Complex numbers sort by their real part first.
        places = np.searchsorted(self.strata - 1j * self.times, y[:, 1] - 1j * y[:, 0])
        has_begun = np.append(self.strata, np.nan)[places] == y[:, 1]
        return np.where(has_begun, places, 0), has_begun

    def table(self, y: np.ndarray) -> NamedList:
        """R's `family$data`: the sums at a predictor of 0, for each distinct time of the fit's response `y`."""
        points = np.unique(y[:, 1::-1], axis=0)[::-1, ::-1]
        places, has_begun = self._last_events(points)
        rate, plain = np.exp(-self.level) * has_begun, Baseline.of(y, np.zeros(len(y)), np.empty((len(y), 0)))
        table = NamedList(
            tr=points[:, 0].copy(),
            h=self.hazards[places] * rate,
            q=self.variances[places] * rate**2,
            a=self.slopes[places].T * rate,
            nt=len(points),
            km=plain.hazards[places] * has_begun,
        )
        return NamedList(table, tr_strat=points[:, 1].copy()) if len(self.known_strata) > 1 else table

    def survival(
        self, y: np.ndarray, eta: np.ndarray, x: np.ndarray, covariance: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """The probability of surviving each row's time, and its standard error if there is a `covariance`."""
        if len(unseen := np.setdiff1d(y[:, 1], self.known_strata)):
            raise ValueError(f"newdata has the stratum {unseen[0]:g}, unseen at the fit")
        places, has_begun = self._last_events(y)
        rates, hazards = np.exp(eta - self.level) * has_begun, self.hazards[places]
        survival = np.exp(-hazards * rates)
        if covariance is None:
            return survival, None
        slopes = self.slopes[places] - hazards[:, None] * x
        variances = self.variances[places] + np.einsum("ij,ij->i", slopes @ covariance, slopes)
        return survival, rates * survival * np.sqrt(variances)


def schoenfeld_residuals(y: np.ndarray, eta: np.ndarray, x: np.ndarray) -> np.ndarray:
    """x - m for each event, and NaN for the other rows."""
    sets = RiskSets(y)
    means, result = sets.at(eta[sets.order]).mean(x[sets.order]), np.full(x.shape, np.nan)
    events = np.flatnonzero(sets.events)
    result[sets.order[events]] = x[sets.order[events]] - means[np.searchsorted(sets.ends, events, side="right")]
    return result


def score_residuals(
    y: np.ndarray, eta: np.ndarray, x: np.ndarray, covariance: np.ndarray, spans: list[slice]
) -> np.ndarray:
    """The running sums of the Schoenfeld residuals, tied down to end at zero, and standardised within each span."""
    order = RiskSets(y).order
    sums, events = np.nan_to_num(schoenfeld_residuals(y, eta, x)[order]), y[order, 2]
    for run in _runs(y[order, 1]):
        own, later = np.cumsum(sums[run][::-1], axis=0)[::-1], np.cumsum(events[run])
        sums[run] = own - (1 - np.maximum(later - 1, 0) / max(later[-1] - 1, 1))[:, None] * own[0]
    result = np.empty_like(sums)
    for span in spans:
        root = np.asarray(np.linalg.qr(semidefinite_root(covariance[span, span]), mode="r"))
        result[order, span] = sums[:, span] @ (root.T * np.where(np.diag(root) < 0, -1, 1))
    return result
