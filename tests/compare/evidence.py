"""One check's difference from R, and the experiments in live R by which an excuse shows its cause.

An excuse is a function of a `Difference`. It answers for that check alone, and never sees an exception.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from tests.compare.live import record
from tests.compare.spread import is_within_spread
from tests.compare.trial import Trial
from tests.compare.variants import after, reversed_rows, shaken
from tests.parity.checker import Outcome, grade_result, run_steps

AGREEING = ("exact", "close")


@dataclass
class Difference:
    """`step` is what R recorded at that position of the trial's statements, and `outcome` what rflex gave."""

    trial: Trial
    position: int
    step: dict
    outcome: Outcome

    def is_in(self, *words):
        """Whether the check's R code has one of these words."""
        return any(word in self.trial.statements()[self.position] for word in words)

    def steps_on(self, variants):
        return [case["steps"][self.position] for case in record(variants) if not isinstance(case, str)]

    def is_r_result_on(self, variant):
        """Whether R, on an equivalent trial, gives the result that rflex gave on this one."""
        return any(grade_result(step, self.outcome.result)[0] in AGREEING for step in self.steps_on([variant]))

    def is_within_spread_of(self, variants):
        """Whether R's result moves at least as far over these equivalent trials as rflex's lies from it."""
        steps, result = [], self.outcome.result
        # More trials only widen the spread, and the first few usually settle it.
        for some in (variants[:3], variants[3:]):
            steps += self.steps_on(some)
            if any(grade_result(step, result)[0] in AGREEING for step in steps):
                return True
            if steps and is_within_spread(result, self.step, steps):
                return True
        return False

    def is_near_r_result_on(self, variant):
        """As `is_r_result_on`, for a fit that magnifies the last bits in which the two forms of the data differ."""
        return any(replace(self, step=step).is_within_spread_of(shaken(variant)) for step in self.steps_on([variant]))

    def vanishes_on(self, variant):
        """Whether this check agrees when both run a trial without the cause.

        That does not bound the difference, so an excuse must also show that the cause is at work.
        """
        return any(outcome.grade in AGREEING for outcome in outcomes(variant)[self.position :][:1])


def outcomes(trial):
    """How each of the trial's statements goes in rflex; nothing where R stops."""
    (case,) = record([trial])
    return [] if isinstance(case, str) else run_steps(case)


def rflex_result(trial, check):
    return next((outcome.result for outcome in outcomes(replace(trial, checks=[check]))[-1:]), None)


def moves_with_last_bits(difference):
    return difference.is_within_spread_of(shaken(difference.trial))


def moves_with_row_order(difference):
    trial = difference.trial
    # With rows drawn at random or correlated errors, another order is another problem.
    if difference.is_in("k.check") or "max.knots" in trial.call() or "rho" in trial.arguments:
        return False
    return difference.is_within_spread_of(shaken(reversed_rows(trial), 6))


def counts_weightless_rows(difference):
    """Whether R gives rflex's result once the rows of weight 0 are gone. A result per row is compared on the rest."""
    trial = difference.trial
    if not {"w", "d$w"} & set(trial.arguments.values()) or (trial.data.w != 0).all():
        return False
    weightless = set((trial.data.w.to_numpy() == 0).nonzero()[0] + 1)

    def on_the_rest(result):
        if isinstance(result, Mapping):
            return {name: on_the_rest(part) for name, part in result.items()}
        is_per_row = isinstance(result, (pd.Series, pd.DataFrame)) and not difference.is_in("new")
        return result[~result.index.isin(weightless)] if is_per_row else result

    outcome = difference.outcome._replace(result=on_the_rest(difference.outcome.result))
    tidy = after(trial, "d <- d[d$w > 0, ]")
    return difference.is_r_result_on(tidy) or replace(difference, outcome=outcome).is_r_result_on(tidy)


ROUNDING = {"R moves as far with the data's last bits": moves_with_last_bits}
ROW_ORDER = {"R moves as far with the order of the rows": moves_with_row_order}
ZERO_WEIGHTS = {"R counts rows without weight": counts_weightless_rows}
