"""mgcv's gam and bam."""

from rflex.additive.control import gam_control
from rflex.additive.families import Tweedie, betar, nb, negbin, scat, tw
from rflex.additive.fit import bam, gam
from rflex.additive.variance_components import gam_vcomp

__all__ = ["Tweedie", "bam", "betar", "gam", "gam_control", "gam_vcomp", "nb", "negbin", "scat", "tw"]
