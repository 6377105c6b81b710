"""Local scoring around backfitting (Hastie and Tibshirani, 1990, chapters 4 to 6).

Neither loop is run to its limit, so R's digits need these very steps and sweeps, and its stopping rules.
"""

import contextlib
import math
from collections.abc import Callable, Sequence

import numpy as np

from rflex.arguments import warn
from rflex.backfitting.smoothers import Smoother
from rflex.backfitting.state import History, ScoringControl
from rflex.families.family import Family, Response
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round
from rflex.linear.least_squares import Solution, least_squares, linear_predictor
from rflex.linear.points import Baseline


def _squares(weights: np.ndarray, values: np.ndarray) -> float:
    """Not a dot product, for which BLAS would wake its threads: that can take longer than a whole sweep."""
    return float(np.add.reduce(weights * values * values))


class LocalScoring:
    """The state of one fit. `method` is R's name for the kind of model, on which a few rules depend."""

    solution: Solution
    weights: np.ndarray  # of the last step
    target: np.ndarray  # its working response less the linear part
    lagging_residuals: np.ndarray | None = None  # before the last sweep's smooths, where R reports those

    def __init__(self, x: np.ndarray, smoothers: Sequence[Smoother], method: str, control: ScoringControl) -> None:
        self.x, self.smoothers, self.method, self.control = x, smoothers, method, control
        self.total = np.zeros(len(x))  # of the smooths
        self.history = History()
        self.steps, self.converged, self.sweeps_converged = 0, False, True
        self.rose = False  # some step raised the deviance

    def run(self, response: Response, family: Family, offset: np.ndarray | None, eta: np.ndarray) -> None:
        y, prior, control, null = response.y, response.weights, self.control, Baseline.of(response, family)
        shift = 0.0 if offset is None else offset
        used = slice(None) if prior.all() else prior > 0
        mu = family.linkinv(eta)
        self.deviance = float(family.dev_resids(y, mu, prior)[used].sum())
        while not self.converged and self.steps < control.maxit:
            self.steps += 1
            if self.steps == 1 or not family.is_least_squares:
                with np.errstate(all="ignore"):
                    slope = family.mu_eta(eta)
                    self.weights = np.where(prior > 0, prior * slope * slope / family.variance(mu), 0)
                    working = eta - shift + np.where(self.weights > 0, (y - mu) / slope, 0)
                if not (math.isfinite(_squares(self.weights, working)) and self.weights.min() >= 0):
                    raise self._divergence(family)
                for smoother in self.smoothers:
                    smoother.set_weights(self.weights)
            self._backfit(working)
            eta = linear_predictor(self.x, self.solution.coefficients, self.total + shift)
            mu, old_deviance = family.linkinv(eta), self.deviance
            self.deviance = float(family.dev_resids(y, mu, prior)[used].sum())
            if not math.isfinite(self.deviance):
                raise self._divergence(family)
            if control.trace:
                shown = number_text(r_round(self.deviance, 1 - math.log10(control.epsilon)), 7)
                print(f"GAM {self.method} loop {self.steps}: deviance = {shown} ")
            self.rose |= self.steps > 1 and self.deviance > 1.01 * old_deviance
            self.converged = null.has_settled(old_deviance, self.deviance, control.epsilon)
        self.eta, self.mu = eta, mu

    def warn_of_trouble(self) -> None:
        control = self.control
        if not self.sweeps_converged:
            warn(f"{self.method} convergence not obtained in {control.bf_maxit} iterations; raise bf_maxit")
        elif not self.converged:
            warn(f"local scoring did not converge in {control.maxit} steps; raise maxit")

    def _divergence(self, family: Family) -> ValueError:
        return ValueError(
            f"local scoring left the range of the {family.family} family with the {family.link} link in step "
            f"{self.steps}; try another link, such as 'log', or give mustart="
        )

    def _backfit(self, working: np.ndarray) -> None:
        x, weights, total, history = self.x, self.weights, self.total, self.history
        solution = self.solution = least_squares(x, working - total, weights)
        self.target = working - linear_predictor(x, solution.coefficients)
        if not self.smoothers:
            return
        is_traced = self.control.trace and self.method == "general.wam"
        if is_traced:
            print("\nWAM   iter   rss/n     term")
        history.spreads.append([smoother.line.triangle[1:, 1:-1] for smoother in self.smoothers])
        total_weight, negligible = weights.sum(), 1e-26 * _squares(weights, working)
        # R divides a mean square by a sum of squares, so weights far from 1 would change what the tolerance means.
        mean_weight = total_weight / len(weights)
        total_weight *= min(max(mean_weight, 1e-2), 1e4) / mean_weight
        for sweep in range(1, self.control.bf_maxit + 1):
            if sweep > 1:
                self._refit_linear_part()
            if self.method == "general.wam":
                self.lagging_residuals = self.target - total
            if is_traced:
                self._trace(f"\n{sweep:10}", "Parametric -- lm.wfit")
            for smoother in self.smoothers:
                if sweep <= 2:
                    smoother.begin_sweep(uses_best=sweep == 2 and self.method == "s.wam")
                updater = smoother.updater
                updater.replace(smoother.smooth(updater.partial_residuals(self.target, total)), total)
                if is_traced:
                    self._trace(f"{sweep:10}", f"Nonparametric -- {smoother.term.label}")
            changes, size = [smoother.updater.change for smoother in self.smoothers], _squares(weights, total)
            criterion = math.sqrt(sum(changes) / total_weight / size) if size > negligible else 0.0
            history.steps.append(self.steps)
            history.criteria.append(criterion)
            history.coefficients.append(solution.coefficients.copy())
            history.changes.append(changes)
            history.sizes.append([smoother.updater.size for smoother in self.smoothers])
            if is_traced:
                print(f"Relative change in functions: {number_text(r_round(criterion, 8), 7)} ")
            self.sweeps_converged = criterion <= self.control.bf_epsilon
            if self.sweeps_converged:
                break
        if is_traced:
            print()

    def _refit_linear_part(self) -> None:
        """Regress the present residuals, which are small, so that the first sweep's factorisation serves."""
        solution, root = self.solution, self.solution.inverse_root
        effects = (self.weights * (self.target - self.total)).dot(self.x).dot(root)
        change = root.dot(effects)
        solution.effects[:] += effects
        solution.coefficients[:] += change
        self.target -= self.x.dot(change)

    def _trace(self, lead: str, what: str) -> None:
        mean_square = _squares(self.weights, self.target - self.total) / self.weights.sum()
        print(f"{lead}   {number_text(r_round(mean_square, 8), 7)}  {what}")


def score(
    fresh: Callable[[], LocalScoring],
    response: Response,
    family: Family,
    offset: np.ndarray | None,
    eta: np.ndarray | None,
) -> LocalScoring:
    """Run from `eta`, or else from R's start, and if the steps stray from that one, from a cautious one too."""
    scoring, null = fresh(), Baseline.of(response, family)
    may_restart = eta is None and not family.is_least_squares and scoring.control.maxit >= ScoringControl().maxit
    try:
        scoring.run(response, family, offset, family.linkfun(response.mustart) if eta is None else eta)
    except ValueError:
        if not may_restart:
            raise
        scoring, may_restart = fresh(), False
        scoring.run(response, family, offset, null.cautious_start().start(response))
    if may_restart and (scoring.rose or not scoring.converged):
        with contextlib.suppress(ValueError):
            again = fresh()
            again.run(response, family, offset, null.cautious_start().start(response))
            if null.is_better(again.deviance, scoring.deviance):
                scoring = again
    scoring.warn_of_trouble()
    return scoring
