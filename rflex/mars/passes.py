"""Both passes on arrays: what a fit, each of its folds and a variance model all run."""

from rflex.mars._forward import forward_pass, given_terms
from rflex.mars.outcome import Step
from rflex.mars.problem import Problem, Settings, effective_weights
from rflex.mars.pruning import prune
from rflex.mars.state import Mars
from rflex.mars.units import Units


def fit_mars(problem: Problem, settings: Settings, earlier: Mars | None = None) -> tuple[Mars, tuple[Step, ...] | None]:
    """The model and the forward pass's steps. With an `earlier` model, its terms are pruned anew."""
    problem = problem.counted()
    n_rows = problem.x.shape[1]
    weights = effective_weights(problem.weights, n_rows, settings.force_weights)
    if earlier is None:
        units = Units(problem.x, weights)
        terms = units.restored(forward_pass(units.converted(problem), units.weights, settings))
    else:
        terms = given_terms(problem, weights, earlier.dirs, earlier.cuts, earlier.termcond)
    return prune(terms, n_rows, problem.wp, settings), terms.steps
