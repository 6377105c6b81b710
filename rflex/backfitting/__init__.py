"""Additive models by backfitting, as in R's package gam."""

from rflex.backfitting.fit import backfit
from rflex.backfitting.missing import na_gam_replace
from rflex.backfitting.parts import plot_Gam, preplot
from rflex.backfitting.stepwise import gam_scope, step_Gam

__all__ = ["backfit", "gam_scope", "na_gam_replace", "plot_Gam", "preplot", "step_Gam"]
