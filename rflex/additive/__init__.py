"""mgcv's gam and bam."""

from rflex.additive.fit import bam, gam
from rflex.additive.fitting.control import gam_control
from rflex.additive.inference.basis_size import k_check
from rflex.additive.inference.curves import derivatives, difference_smooths, smooth_estimates
from rflex.additive.inference.overlap import concurvity
from rflex.additive.inference.posterior import fitted_samples, fitted_values, posterior_samples
from rflex.additive.inference.variance_components import gam_vcomp
from rflex.additive.plots.checks import gam_check, qq_gam
from rflex.additive.plots.smooths import plot_gam
from rflex.additive.plots.views import vis_gam
from rflex.additive.refit import bam_update
from rflex.additive.setup.bases.kinds import register_basis
from rflex.additive.simulate import gamSim
from rflex.additive.tools.construction import PredictMat, smoothCon
from rflex.additive.tools.geometry import exclude_too_far, in_out
from rflex.additive.tools.penalties import pen_edf, sp_vcov
from rflex.additive.tools.sampling import gam_mh, rmvn, rTweedie

__all__ = [
    "PredictMat",
    "smoothCon",
    "exclude_too_far",
    "in_out",
    "pen_edf",
    "sp_vcov",
    "gam_mh",
    "rmvn",
    "rTweedie",
    "bam_update",
    "bam",
    "concurvity",
    "derivatives",
    "difference_smooths",
    "fitted_samples",
    "fitted_values",
    "gam",
    "gamSim",
    "gam_check",
    "gam_control",
    "gam_vcomp",
    "k_check",
    "plot_gam",
    "posterior_samples",
    "qq_gam",
    "register_basis",
    "smooth_estimates",
    "vis_gam",
]
