"""mgcv's gam and bam."""

from rflex.additive.basis_size import k_check
from rflex.additive.checks import gam_check, qq_gam
from rflex.additive.control import gam_control
from rflex.additive.families import Tweedie, betar, nb, negbin, scat, tw
from rflex.additive.fit import bam, gam
from rflex.additive.overlap import concurvity
from rflex.additive.plots import plot_gam
from rflex.additive.simulate import gamSim
from rflex.additive.smooths import register_basis
from rflex.additive.variance_components import gam_vcomp
from rflex.additive.views import vis_gam

__all__ = [
    "Tweedie",
    "bam",
    "betar",
    "concurvity",
    "gam",
    "gamSim",
    "gam_check",
    "gam_control",
    "gam_vcomp",
    "k_check",
    "nb",
    "negbin",
    "plot_gam",
    "qq_gam",
    "register_basis",
    "scat",
    "tw",
    "vis_gam",
]
