"""The stable name under which each kind of record is stored, and the class that has it today.

A file names tags alone, so a class may move or be renamed: change its line here. A tag and the names of its fields are
the format. Once released they stay, except that a field may be added with a default.
"""

import functools
import importlib
from typing import Any

import pandas as pd

FORMAT = 2

# fmt: off
CLASSES = {
    # What all models share
    "absent": "state.Absent",
    "call": "language.call.Call",
    "expression": "language.expression.Expr",
    "column": "columns.column.Column",
    "column.type": "columns.column.ColumnType",
    "rows": "columns.rows.Rows",
    "formula": "design.terms.Formula",
    "formula.variable": "design.terms.Variable",
    "formula.terms": "design.terms.Terms",
    "formula.value": "design.context.CallersValue",
    "frame": "design.frame.ModelFrame",
    "frame.spec": "design.frame.FrameSpec",
    "coding": "design.matrix.Coding",
    "coding.part": "design.matrix.Part",
    "log_likelihood": "model.LogLik",
    "named_list": "formatting.named_list.NamedList",
    "named_vector": "columns.vectors.NamedVector",
    "step.path": "search_path.TermPath",
    "anova_table": "formatting.anova_table.AnovaTable",
    "labelled_array": "formatting.labelled_array.LabelledArray",

    # Families and links
    "link": "families.links.Link",
    "family.gaussian": "families.continuous.Gaussian",
    "family.gamma": "families.continuous.GammaFamily",
    "family.inverse_gaussian": "families.continuous.InverseGaussian",
    "family.binomial": "families.discrete.Binomial",
    "family.poisson": "families.discrete.Poisson",
    "family.quasibinomial": "families.discrete.QuasiBinomial",
    "family.quasipoisson": "families.discrete.QuasiPoisson",
    "family.quasi": "families.quasi_likelihood.Quasi",
    "family.betar": "families.beta.Beta",
    "family.clog": "families.censored.CensoredLogistic",
    "family.cnorm": "families.censored.CensoredNormal",
    "family.cpois": "families.censored.CensoredPoisson",
    "family.ocat": "families.ordinal.OrderedCategorical",
    "family.ziP": "families.zero_inflated.ZeroInflatedPoisson",
    "family.nb": "families.negative_binomial.ExtendedNegativeBinomial",
    "family.negbin": "families.negative_binomial.NegativeBinomial",
    "family.scat": "families.scaled_t.ScaledT",
    "family.tw": "families.tweedie.ExtendedTweedie",
    "family.tweedie": "families.tweedie.TweedieFamily",
    "family.gaulss": "families.general.location_scale.NormalScale",
    "family.gammals": "families.general.location_scale.GammaScale",
    "family.gumbls": "families.general.location_scale.GumbelScale",
    "family.gevlss": "families.general.shapes.ExtremeValue",
    "family.shash": "families.general.shapes.SinhArcsinh",
    "family.twlss": "families.general.shapes.TweedieScale",
    "family.multinom": "families.general.classes.Multinomial",
    "family.ziplss": "families.general.hurdle.PoissonHurdle",
    "family.mvn": "families.general.multivariate.MultivariateNormal",
    "family.cox_ph": "families.general.survival.ProportionalHazards",

    # lm and glm
    "lm": "linear.lm_model.Lm",
    "lm.state": "linear.state.LmState",
    "lm.rows": "linear.state.RegressionRows",
    "lm.totals": "linear.state.Totals",
    "lm.solution": "linear.least_squares.Solution",
    "lm.summary": "linear.summaries.LmSummary",
    "mlm": "linear.lm_model.MultipleLm",
    "mlm.state": "linear.state.MultipleLmState",
    "mlm.summary": "linear.summaries.SummaryList",
    "glm": "linear.glm_model.Glm",
    "glm.state": "linear.state.GlmState",
    "glm.rows": "linear.state.GlmRows",
    "glm.control": "linear.control.Control",
    "glm_nb": "linear.counts.model.NegBin",
    "glm_nb.state": "linear.counts.model.NegBinState",
    "glm_nb.summary": "linear.counts.model.NegBinSummary",
    "glm_nb.family": "families.known_negative_binomial.GlmNegativeBinomial",
    "glm.negative_binomial": "families.known_negative_binomial.KnownNegativeBinomial",
    "glm.profile": "linear.checks.profiles.Profile",
    "lm.influence_measures": "linear.checks.measures.InfluenceMeasures",
    "lm.influential_rows": "linear.checks.measures.InfluentialRows",
    "glm.summary": "linear.summaries.GlmSummary",

    # Smoothers
    "kd_tree": "smoothers.local_regression.KdTree",
    "loess": "smoothers.loess_model.Loess",
    "loess.summary": "smoothers.loess_model.LoessSummary",
    "loess.state": "smoothers.loess_state.LoessState",
    "loess.settings": "smoothers.loess_state.LoessSettings",
    "loess.points": "smoothers.loess_state.LoessPoints",
    "loess.surface": "smoothers.loess_state.LoessSurface",
    "loess.statistics": "smoothers.loess_state.LoessStatistics",
    "loess.rows": "smoothers.loess_state.LoessRows",
    "smooth_spline": "smoothers.spline_model.SmoothSpline",
    "smooth_spline.state": "smoothers.spline_state.SplineState",
    "smooth_spline.curve": "smoothers.spline_state.ScaledSpline",
    "smooth_spline.statistics": "smoothers.spline_state.SplineStatistics",
    "smooth_spline.distinct": "smoothers.spline_state.DistinctPoints",
    "smooth_spline.rows": "smoothers.spline_state.SplineRows",

    # gam and bam
    "gam": "additive.model.Gam",
    "gam.state": "additive.state.GamState",
    "gam.covariances": "additive.state.Covariances",
    "gam.factored": "additive.smooths.structured.Factored",
    "gam.smoothing": "additive.state.Smoothing",
    "gam.selection": "additive.state.Selection",
    "gam.information": "additive.state.Information",
    "gam.curvature": "additive.state.Curvature",
    "gam.conventions": "additive.state.Conventions",
    "gam.totals": "additive.state.Totals",
    "gam.rows": "additive.observations.GamRows",
    "gam.autocorrelation": "additive.fitting.autocorrelation.Autocorrelation",
    "gam.table": "additive.report.Table",
    "gam.summary": "additive.inference.summary.GamSummary",
    "gam.anova": "additive.inference.summary.GamAnova",
    "gam.variance_components": "additive.inference.variance_components.VarianceComponents",
    "gam.general": "additive.general.model.GeneralGam",
    "gam.general.state": "additive.general.state.GeneralState",
    "gam.general.terms": "additive.general.terms.JointTerms",
    "gam.general.formula": "additive.general.terms.FormulaTerms",
    "gam.general.baseline": "additive.general.baseline.Baseline",

    # The smooths of gam and bam
    "gam.terms": "additive.smooths.terms.AdditiveTerms",
    "gam.smooth": "additive.smooths.smooth.Smooth",
    "basis.mapped": "additive.smooths.basis.Mapped",
    "basis.pieces": "additive.smooths.pieces.Pieces",
    "basis.local_pieces": "additive.smooths.pieces.LocalPieces",
    "basis.radial": "additive.smooths.radial.Radial",
    "basis.radial.kernel": "additive.smooths.radial.Kernel",
    "basis.spherical": "additive.smooths.sphere.Spherical",
    "basis.spherical.kernel": "additive.smooths.sphere.SphereKernel",
    "basis.product": "additive.smooths.product.Product",
    "basis.indicators": "additive.smooths.levels.Indicators",
    "basis.replicated": "additive.smooths.levels.Replicated",

    # gamm, and acf
    "gamm": "additive.mixed.model.Gamm",
    "gamm.state": "additive.mixed.state.GammState",
    "gamm.gam": "additive.mixed.model.MixedGam",
    "gamm.gam.state": "additive.mixed.state.MixedGamState",
    "lme": "additive.mixed.lme.Lme",
    "lme.summary": "additive.mixed.lme.LmeSummary",
    "lme.state": "additive.mixed.state.LmeState",
    "lme.rows": "additive.mixed.state.LmeRows",
    "lme.fixed": "additive.mixed.state.FixedEffects",
    "lme.estimates": "additive.mixed.levels.Estimates",
    "lme.level": "additive.mixed.levels.Level",
    "lme.level.diagonal": "additive.mixed.levels.DiagonalLevel",
    "lme.level.smooth": "additive.mixed.levels.SmoothLevel",
    "lme.level.tensor": "additive.mixed.levels.TensorLevel",
    "lme.correlation": "additive.mixed.levels.FittedCorrelation",
    "lme.variance": "additive.mixed.levels.FittedVariance",
    "lme.random_terms": "additive.mixed.forms.RandomTerms",
    "lme.series": "additive.mixed.correlations.Series",
    "lme.intervals": "additive.mixed.tables.Intervals",
    "lme.anova": "additive.mixed.tables.LmeAnova",
    "lme.variance_table": "additive.mixed.tables.VarianceTable",
    "correlation.arma": "additive.mixed.correlations.Arma",
    "correlation.continuous_ar1": "additive.mixed.correlations.ContinuousAr1",
    "correlation.compound_symmetry": "additive.mixed.correlations.CompoundSymmetry",
    "correlation.exponential": "additive.mixed.correlations.Exponential",
    "correlation.gaussian": "additive.mixed.correlations.Gaussian",
    "variance.fixed": "additive.mixed.variances.Variance",
    "variance.power": "additive.mixed.variances.Power",
    "variance.exponent": "additive.mixed.variances.Exponent",
    "variance.strata": "additive.mixed.variances.Strata",
    "acf": "series.result.Acf",

    # backfit
    "backfit": "backfitting.model.Backfit",
    "backfit.stepped": "backfitting.model.SteppedBackfit",
    "backfit.summary": "backfitting.report.BackfitSummary",
    "backfit.state": "backfitting.state.BackfitState",
    "backfit.rows": "backfitting.state.BackfitRows",
    "backfit.totals": "backfitting.state.SmoothTotals",
    "backfit.control": "backfitting.state.ScoringControl",
    "backfit.history": "backfitting.state.History",
    "backfit.search": "search_path.StepSearch",
    "backfit.path": "search_path.StepPath",
    "backfit.term": "backfitting.terms.SmoothTerm",
    "backfit.spline": "backfitting.curves.SplineCurve",
    "backfit.surface": "backfitting.curves.LocalSurface",
    "backfit.points": "backfitting.curves.JoinedPoints",

    # earth
    "earth": "mars.model.Earth",
    "earth.summary": "mars.model.EarthSummary",
    "earth.varmod": "mars.model.Varmod",
    "earth.importance": "mars.importance.Importance",
    "earth.state": "mars.state.EarthState",
    "earth.rows": "mars.state.EarthRows",
    "earth.terms": "mars.state.Mars",
    "earth.glm": "mars.state.EarthGlm",
    "earth.glm.fits": "mars.state.Glms",
    "earth.validation": "mars.state.CrossValidation",
    "earth.fold": "mars.state.Fold",
    "earth.variance": "mars.state.VarianceModel",
    "earth.totals": "mars.state.EarthTotals",
    "earth.totals.intervals": "mars.state.IntervalTotals",
    "earth.spelling": "mars.names.Spelling",

    # nnet and multinom
    "network.layout": "neural.layout.Layout",
    "network.rows": "neural.state.NetworkRows",
    "nnet": "neural.model.NeuralNet",
    "nnet.summary": "neural.model.NeuralNetSummary",
    "nnet.state": "neural.state.NnetState",
    "multinom": "neural.multinom_model.Multinom",
    "multinom.summary": "neural.multinom_model.MultinomSummary",
    "multinom.state": "neural.state.MultinomState",
    "multinom.cases": "neural.state.MultinomCases",
    "multinom.totals": "neural.state.MultinomTotals",
    "multinom.anova": "neural.inference.LikelihoodRatioTable",

    # ppr
    "ppr": "pursuit.model.Ppr",
    "ppr.summary": "pursuit.model.PprSummary",
    "ppr.state": "pursuit.state.PprState",
    "ppr.ridges": "pursuit.state.Ridges",
    "ppr.rows": "pursuit.state.PprRows",

    # rpart
    "rpart": "trees.cart.model.Rpart",
    "rpart.summary": "trees.cart.model.RpartSummary",
    "rpart.state": "trees.cart.state.RpartState",
    "rpart.rows": "trees.cart.state.RpartRows",
    "rpart.row_facts": "trees.cart.state.RowFacts",
    "rpart.tree": "trees.cart.tree.Tree",
    "rpart.predictors": "trees.predictors.TreePredictors",
    "rpart.observed": "trees.cart.methods.scoring.Observed",
    "rpart.anova": "trees.cart.methods.means.Means",
    "rpart.class": "trees.cart.methods.classes.Classes",
    "rpart.poisson": "trees.cart.methods.rates.Rates",
    "rpart.exp": "trees.cart.methods.rates.Hazards",
    "rpart.frame": "trees.node_table.NodeTable",
    "rpart.rules": "trees.cart.rules.RuleTable",

    # randomForest
    "forest": "trees.forest.model.RandomForest",
    "forest.summary": "trees.forest.report.Contents",
    "forest.state": "trees.forest.state.ForestState",
    "forest.outcome": "trees.forest.state.Outcome",
    "forest.rows": "trees.forest.state.HeldOutRows",
    "forest.trees": "trees.forest.trees.Trees",
    "forest.votes": "trees.forest.tables.Votes",
    "forest.margins": "trees.forest.tables.Margins",

    # Models of caret and tidymodels, from R's files
    "wrapped.train": "rfiles.wrapped.model.Train",
    "wrapped.model_fit": "rfiles.wrapped.model.ModelFit",
    "wrapped.state": "rfiles.wrapped.state.WrappedState",
    "wrapped.preparation": "rfiles.wrapped.state.Preparation",
    "wrapped.rescale": "rfiles.wrapped.steps.Rescale",
    "wrapped.logarithm": "rfiles.wrapped.steps.Logarithm",
    "wrapped.fill": "rfiles.wrapped.steps.Fill",
    "wrapped.dummies": "rfiles.wrapped.steps.Dummies",

    # tree
    "tree": "trees.classic.model.ClassicTree",
    "tree.summary": "trees.classic.model.TreeSummary",
    "tree.sequence": "trees.classic.model.TreeSequence",
    "tree.state": "trees.classic.state.TreeState",
    "tree.rows": "trees.classic.state.TreeRows",
    "tree.totals": "trees.classic.state.TreeTotals",
    "tree.nodes": "trees.classic.nodes.Nodes",
    "tree.growth": "trees.classic.control.Growth",

    # gbm
    "gbm": "trees.boosting.model.Gbm",
    "gbm.state": "trees.boosting.state.GbmState",
    "gbm.settings": "trees.boosting.state.Settings",
    "gbm.rows": "trees.boosting.state.GbmRows",
    "gbm.sample": "trees.boosting.sample.Sample",
    "gbm.trees": "trees.boosting.trees.Trees",
}
# fmt: on
_TAGS = {f"rflex.{path}": tag for tag, path in CLASSES.items()}
_TAGS["rflex.state.Elsewhere"] = "absent"  # a file does not lead back to a Dask frame


def tag_of(kind: type) -> str | None:
    return _TAGS.get(f"{kind.__module__}.{kind.__qualname__}")


@functools.cache
def class_of(tag: str) -> Any:
    module, _, name = CLASSES[tag].rpartition(".")
    return getattr(importlib.import_module(f"rflex.{module}"), name)


def build(tag: str, /, **fields: object) -> Any:
    """A record from its stored fields. A class that is not built from just those has the method `from_stored`."""
    kind = class_of(tag)
    if list(fields) == ["content"]:
        return converted(fields["content"], kind)
    return getattr(kind, "from_stored", kind)(**fields)


def converted(container: object, kind: type) -> object:
    """A table, a dict or a string as another class of the same, with its attributes."""
    result = kind(container)
    if isinstance(container, pd.Series | pd.DataFrame):
        result.attrs = container.attrs
    return result
