"""From the estimates, in the coordinates of the search, to the fitted model in R's."""

import numpy as np

from rflex.additive.fitting.task import Estimate, Task
from rflex.additive.model import Gam


def assemble(task: Task, found: Estimate) -> Gam:
    setup, basis, fit = task.setup, task.basis, Gam()
    forward, backward = basis.forward, basis.backward
    if found.transform is not None:
        forward, backward = forward @ found.transform, np.linalg.solve(found.transform, backward)
    shrinkage = found.inverse @ found.gram
    # The unpenalised coordinates are exactly unshrunk, and their rounding would be magnified on the way back.
    shrinkage[:, basis.n_penalised :] = 0
    shrinkage.reshape(-1)[:: len(shrinkage) + 1][basis.n_penalised :] = 1
    gram = found.gram
    if found.final_gram is not None:
        gram, shrinkage = found.final_gram, shrinkage + found.inverse @ (found.final_gram - gram)
    shrunk = forward @ shrinkage
    fit.edf_values = np.einsum("ij,ji->i", shrunk, backward)
    fit.edf1_values = 2 * fit.edf_values - np.einsum("ij,ji->i", shrunk @ shrinkage, backward)
    fit.working_gram, fit.working_map, fit.reporting = gram, backward, setup.reporting
    fit.jacobian = None if found.slopes is None else found.slopes.jacobian @ forward.T
    if setup.reporting is not None:
        forward, shrunk = setup.reporting @ forward, setup.reporting @ shrunk
    least = task.least_scale
    fit.sig2 = max(float(found.scale), least)
    fit.covariance_scale = fit.sig2 if found.covariance_scale is None else max(found.covariance_scale, least)
    half = (found.inverse @ forward.T) * (fit.covariance_scale / 2)
    bayesian, frequentist = forward @ half, shrunk @ half
    fit.beta, fit.Vp, fit.Ve = forward @ found.beta, bayesian + bayesian.T, frequentist + frequentist.T
    fit.beta[0] += task.origin

    fit.call, fit.frame, fit.additive_terms, fit.control = task.call, setup.frame, setup.terms, task.control
    family = found.rows.family
    fit.family = family.named()
    rows = found.rows.unmasked()
    fit.response_values, fit.prior_values, fit.eta, fit.mu = task.response.y, task.prior, rows.eta, rows.mu
    fit.trials = task.response.trials if setup.frame.response.values.ndim > 1 else None
    fit.sp_values, fit.sp_names = np.exp(found.rho), tuple(setup.links.names)
    fit.full_sp_values, fit.full_sp_names, fit.sp_owners = (
        basis.strengths(found.rho),
        setup.links.full_names,
        basis.owner,
    )
    # R's bam tests the terms of every extended family as if it had estimated a scale.
    fit.scale_estimated = not task.scale or (fit.is_bam and family.needs_likelihood)
    fit.reml_scale, fit.gcv_ubre = found.reml_scale, float(found.score)
    fit.method, fit.optimizer, fit.rank = found.method, found.optimizer, len(found.beta)
    if fit.method == "UBRE" and fit.scale_estimated:
        fit.method = "GCV"
    fit.errors = task.errors
    fit.mgcv_conv, fit.outer_info = found.mgcv_conv, found.outer_info
    fit.iter, fit.converged = found.steps, found.converged
    return fit
