"""The Cox proportional hazards family. Its response has the columns time, stratum and event."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import public, warn
from rflex.columns.column import Column
from rflex.families.calculus import Term
from rflex.families.general.family import GeneralFamily, Regressions, read_links
from rflex.families.general.likelihood import Design, Likelihood
from rflex.families.general.partial_likelihood import PartialLikelihood, RiskSets


def cumulative_hazards(y: np.ndarray, eta: np.ndarray) -> np.ndarray:
    """Each row's, at its own time."""
    sets, hazards = RiskSets(y), np.empty(len(y))
    hazards[sets.order] = sets.at(eta[sets.order]).hazards()
    return hazards


def times_and_strata(values: np.ndarray) -> np.ndarray:
    return values if values.ndim > 1 else np.column_stack([values, np.zeros(len(values))])


@dataclass(frozen=True, repr=False)
class ProportionalHazards(GeneralFamily):
    residual_types = ("deviance", "martingale", "score", "schoenfeld")
    takes_weights = True
    has_constant = False
    has_row_scores = False
    has_baseline = True

    def read(self, responses: Sequence[Column], weights: np.ndarray | None) -> np.ndarray:
        times, label = self._numbers(responses[0])
        if times.ndim > 1 and (times.shape[1] > 2 or responses[0].name.startswith("Surv(")):
            raise ValueError(
                f"{label} must be the time, or cbind(time, stratum), for cox_ph; give the event indicator as weights="
            )
        if weights is None and times.ndim > 1 and np.isin(times[:, 1], (0, 1)).all():
            warn(f"in {label} the second column is the stratum, and no row is censored; weights= marks the events")
        events = np.ones(len(times)) if weights is None else weights
        self._require(events, (events == 0) | (events == 1), "weights", "mark the events, and must be 0 or 1")
        if not events.any():
            raise ValueError("weights mark the events for cox_ph, and there are none")
        return np.column_stack([times_and_strata(times), events])

    def likelihood(self, design: Design, y: np.ndarray) -> Likelihood:
        return PartialLikelihood(design, y)

    def felt(self, block: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Each stratum has its own baseline, which takes the place of its means."""
        from scipy.sparse import csr_array

        _, firsts, strata, sizes = np.unique(y[:, 1], return_index=True, return_inverse=True, return_counts=True)
        if len(sizes) == 1:
            block = block - block[0]
            block -= block.mean(axis=0)
            return block
        # Differences come first, so that a column that is constant in each stratum leaves exact zeros.
        block = block - block[firsts[strata]]
        return block - (csr_array((1 / sizes[strata], (strata, np.arange(len(y))))) @ block)[strata]

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        """At zero."""

    def fitted_values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.exp(-cumulative_hazards(y, eta[:, 0]))[:, None]

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        events, hazards = y[:, 2], cumulative_hazards(y, eta)
        martingale = events - hazards
        if kind == "martingale":
            return martingale
        squares = -2 * (martingale + np.log(np.where(events, hazards, 1)))
        return np.sign(martingale) * np.sqrt(np.maximum(squares, 0))

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return float(np.square(self.residuals("deviance", y, eta[0], np.zeros(len(y)))).sum())


@public
def cox_ph(link: str = "identity") -> ProportionalHazards:
    """The Cox proportional hazards family for `gam`, with Breslow's treatment of ties.

    The response is the time, or `cbind(time, stratum)`. `weights` is 1 for an event and 0 for a censored row. Fitted
    values and `predict(type="response")` are probabilities of survival.

    Parameters
    ----------
    link : str
        Only the default.

    Returns
    -------
    family

    Examples
    --------
    >>> fit = gam("upo3 ~ s(sbtp)", data("ozone"), family=cox_ph(), weights="vsty > 50")
    >>> predict(fit, {"upo3": [5, 15], "sbtp": [60, 60]}, type="response").shape
    (2,)

    References
    ----------
    Cox (1972). Regression models and life-tables. JRSS B 34, 187.
    """
    return ProportionalHazards("Cox PH", read_links([link], "cox_ph", ("identity",)))
