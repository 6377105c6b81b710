"""The grade of a trial, and of a run."""

from tests.compare.evidence import Difference
from tests.parity.checker import run_steps


def judge(trial, case, excuses):
    """The grade and its detail: "exact", "close", "failed", "refused" where R stopped, or the excuses that it took."""
    if isinstance(case, str):
        return "refused", case
    outcomes = run_steps(case)
    if outcomes[-1].grade == "raised":
        return "failed", outcomes[-1].detail
    excused = {}
    for position, (step, outcome) in enumerate(zip(case["steps"], outcomes, strict=True)):
        if outcome.grade == "failed":
            difference = Difference(trial, position, step, outcome)
            if not (name := next((name for name, applies in excuses.items() if applies(difference)), None)):
                return "failed", outcome.detail
            excused.setdefault(name, outcome.detail)
    if excused:
        return f"known ({'; '.join(excused)})", "\n".join(excused.values())
    return next((("close", outcome.detail) for outcome in outcomes if outcome.grade == "close"), ("exact", ""))


def is_mostly_refused(counts):
    """Such a run has compared too little to pass: R or the generator is broken."""
    return 2 * counts["refused"] > counts.total()
