# The list of exports. Type checkers read it, and so does __init__.py.

from .additive.fit import bam as bam, gam as gam
from .additive.fitting.control import gam_control as gam_control
from .additive.inference.basis_size import k_check as k_check
from .additive.inference.curves import (
    derivatives as derivatives,
    difference_smooths as difference_smooths,
    smooth_estimates as smooth_estimates,
)
from .additive.inference.overlap import concurvity as concurvity
from .additive.inference.posterior import (
    fitted_samples as fitted_samples,
    fitted_values as fitted_values,
    posterior_samples as posterior_samples,
)
from .additive.inference.variance_components import gam_vcomp as gam_vcomp
from .additive.mixed.control import lmeControl as lmeControl
from .additive.mixed.fit import gamm as gamm
from .additive.mixed.forms import pdDiag as pdDiag
from .additive.mixed.functions import (
    ACF as ACF,
    VarCorr as VarCorr,
    fixef as fixef,
    intervals as intervals,
    ranef as ranef,
)
from .additive.mixed.structures import (
    corAR1 as corAR1,
    corARMA as corARMA,
    corCAR1 as corCAR1,
    corCompSymm as corCompSymm,
    corExp as corExp,
    corGaus as corGaus,
    varExp as varExp,
    varFixed as varFixed,
    varIdent as varIdent,
    varPower as varPower,
)
from .additive.plots.checks import gam_check as gam_check, qq_gam as qq_gam
from .additive.plots.smooths import plot_gam as plot_gam
from .additive.plots.views import vis_gam as vis_gam
from .additive.refit import bam_update as bam_update
from .additive.setup.bases.kinds import register_basis as register_basis
from .additive.simulate import gamSim as gamSim
from .additive.tools.construction import PredictMat as PredictMat, smoothCon as smoothCon
from .additive.tools.geometry import exclude_too_far as exclude_too_far, in_out as in_out
from .additive.tools.penalties import pen_edf as pen_edf, sp_vcov as sp_vcov
from .additive.tools.sampling import gam_mh as gam_mh, rmvn as rmvn, rTweedie as rTweedie
from .backfitting.fit import backfit as backfit
from .backfitting.missing import na_gam_replace as na_gam_replace
from .backfitting.parts import plot_Gam as plot_Gam, preplot as preplot
from .backfitting.stepwise import gam_scope as gam_scope, step_Gam as step_Gam
from .base.distributions import (
    rbinom as rbinom,
    rchisq as rchisq,
    rexp as rexp,
    rgamma as rgamma,
    rnorm as rnorm,
    rpois as rpois,
    rt as rt,
    runif as runif,
)
from .base.factors import cut as cut, factor as factor
from .base.printing import rprint as rprint
from .base.random import RNGkind as RNGkind, RNGversion as RNGversion, set_seed as set_seed
from .base.sampling import sample as sample
from .base.scaling import scale as scale
from .base.tables import table as table
from .datasets.loading import data as data
from .design.bases import bs as bs, ns as ns, poly as poly
from .design.missing import na_exclude as na_exclude, na_fail as na_fail, na_omit as na_omit, na_pass as na_pass
from .design.wrap_formula import wrapFormula as wrapFormula
from .effects.class_densities import plotd as plotd
from .effects.plotmo import plotmo as plotmo
from .effects.residuals import plotres as plotres
from .effects.termplot import termplot as termplot
from .families.beta import betar as betar
from .families.censored import clog as clog, cnorm as cnorm, cpois as cpois
from .families.exponential import (
    Gamma as Gamma,
    binomial as binomial,
    gaussian as gaussian,
    inverse_gaussian as inverse_gaussian,
    poisson as poisson,
    quasi as quasi,
    quasibinomial as quasibinomial,
    quasipoisson as quasipoisson,
)
from .families.general.family import GeneralFamily as GeneralFamily
from .families.general.hurdle import ziplss as ziplss
from .families.general.location_scale import gammals as gammals, gaulss as gaulss, gumbls as gumbls
from .families.general.multivariate import mvn as mvn
from .families.general.shapes import gevlss as gevlss, shash as shash, twlss as twlss
from .families.general.survival import cox_ph as cox_ph
from .families.known_negative_binomial import negative_binomial as negative_binomial
from .families.links import power as power
from .families.negative_binomial import nb as nb, negbin as negbin
from .families.ordinal import ocat as ocat
from .families.scaled_t import scat as scat
from .families.tweedie import Tweedie as Tweedie, tw as tw
from .families.zero_inflated import ziP as ziP
from .generics import (
    AIC as AIC,
    BIC as BIC,
    anova as anova,
    anova_gam as anova_gam,
    coef as coef,
    coefficients as coefficients,
    confint as confint,
    cooks_distance as cooks_distance,
    deviance as deviance,
    df_residual as df_residual,
    fitted as fitted,
    formula as formula,
    hatvalues as hatvalues,
    influence as influence,
    labels as labels,
    logLik as logLik,
    model_matrix as model_matrix,
    nobs as nobs,
    plot as plot,
    predict as predict,
    predict_gam as predict_gam,
    predict_glm as predict_glm,
    predict_lm as predict_lm,
    resid as resid,
    residuals as residuals,
    summary as summary,
    summary_gam as summary_gam,
    summary_glm as summary_glm,
    summary_lm as summary_lm,
    text as text,
    update as update,
    vcov as vcov,
)
from .linear.checks.diagnostics import (
    confint_default as confint_default,
    dfbeta as dfbeta,
    dfbetas as dfbetas,
    dffits as dffits,
    glm_diag as glm_diag,
    influence_measures as influence_measures,
    lm_influence as lm_influence,
    sigma as sigma,
    studres as studres,
)
from .linear.checks.frames import model_frame as model_frame
from .linear.checks.profiles import profile as profile
from .linear.checks.simulation import simulate as simulate
from .linear.control import glm_control as glm_control
from .linear.counts.fit import glm_nb as glm_nb
from .linear.fit import glm as glm, lm as lm, rstandard as rstandard, rstudent as rstudent
from .mars.fit import earth as earth
from .mars.importance import evimp as evimp
from .neural.classes import class_ind as class_ind, which_is_max as which_is_max
from .neural.fit import nnet as nnet, nnetHess as nnetHess
from .neural.multinom_fit import multinom as multinom
from .pursuit.fit import ppr as ppr
from .rfiles.opening import load as load, readRDS as readRDS
from .saving import load_model as load_model, save_model as save_model
from .selection.cross_validation import cv_glm as cv_glm
from .selection.single_terms import add1 as add1, addterm as addterm, drop1 as drop1, dropterm as dropterm
from .selection.stepwise import step as step, stepAIC as stepAIC
from .selection.trials import extractAIC as extractAIC
from .series.fit import acf as acf, pacf as pacf
from .smoothers.curves import ksmooth as ksmooth, lowess as lowess, supsmu as supsmu
from .smoothers.loess_fit import loess as loess, loess_control as loess_control
from .smoothers.spline_fit import smooth_spline as smooth_spline
from .trees.boosting.dependence import interact_gbm as interact_gbm
from .trees.boosting.dependence_plots import plot_gbm as plot_gbm
from .trees.boosting.fit import gbm as gbm, gbm_fit as gbm_fit
from .trees.boosting.hazard import basehaz_gbm as basehaz_gbm
from .trees.boosting.influence import (
    permutation_test_gbm as permutation_test_gbm,
    relative_influence as relative_influence,
)
from .trees.boosting.more import gbm_more as gbm_more
from .trees.boosting.performance import gbm_perf as gbm_perf
from .trees.boosting.report import pretty_gbm_tree as pretty_gbm_tree
from .trees.cart.boxed import prp as prp, rpart_plot as rpart_plot
from .trees.cart.branches import path_rpart as path_rpart
from .trees.cart.control import rpart_control as rpart_control
from .trees.cart.fit import na_rpart as na_rpart, rpart as rpart
from .trees.cart.partition import plot_partition as plot_partition
from .trees.cart.plots import meanvar as meanvar, plotcp as plotcp, rsq_rpart as rsq_rpart
from .trees.cart.presentation import post as post
from .trees.cart.report import printcp as printcp
from .trees.cart.rules import rpart_predict as rpart_predict, rpart_rules as rpart_rules
from .trees.cart.subtrees import (
    prune as prune,
    prune_rpart as prune_rpart,
    snip_rpart as snip_rpart,
    xpred_rpart as xpred_rpart,
)
from .trees.classic.control import tree_control as tree_control
from .trees.classic.fit import tree as tree
from .trees.classic.missing import na_tree_replace as na_tree_replace
from .trees.classic.model import misclass_tree as misclass_tree
from .trees.classic.plots import partition_tree as partition_tree, tile_tree as tile_tree, tree_screens as tree_screens
from .trees.classic.subtrees import (
    cv_tree as cv_tree,
    prune_misclass as prune_misclass,
    prune_tree as prune_tree,
    snip_tree as snip_tree,
)
from .trees.forest.combining import combine as combine, grow as grow
from .trees.forest.dependence import partialPlot as partialPlot
from .trees.forest.diagnostics import classCenter as classCenter, margin as margin, outlier as outlier
from .trees.forest.fit import randomForest as randomForest
from .trees.forest.importances import importance as importance, varImpPlot as varImpPlot
from .trees.forest.imputation import rfImpute as rfImpute
from .trees.forest.roughfix import na_roughfix as na_roughfix
from .trees.forest.scaling import MDSplot as MDSplot
from .trees.forest.tree_tables import getTree as getTree, treesize as treesize, varUsed as varUsed
from .trees.forest.tuning import tuneRF as tuneRF
from .trees.forest.validation import rfcv as rfcv

__version__: str
