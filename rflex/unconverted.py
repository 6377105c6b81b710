"""The bases of the models that do not yet have a state. Delete this file with the last of them."""
# ruff: noqa: E501

import dataclasses
import functools
import importlib
from typing import Any

from rflex import model
from rflex.numerics.aligned import realigned
from rflex.storage import format1


class Components(model.Components):
    is_unconverted = True
    __setattr__ = object.__setattr__  # type: ignore[assignment]
    __deepcopy__ = None  # type: ignore[assignment]

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        cached = functools.cached_property
        return {name: value for name, value in vars(self).items() if not isinstance(getattr(kind, name, None), cached)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(realigned(state))

    def __copy__(self) -> Any:
        duplicate = object.__new__(type(self))
        vars(duplicate).update(Components.__getstate__(self))
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:  # type: ignore[override]
        return object.__new__, (type(self),), self.__getstate__()


class _Attribute:
    def __get__(self, *_: Any) -> Any:
        raise AttributeError


class Model(Components, model.Model):  # type: ignore[misc]
    call: Any = _Attribute()
    spec: Any = _Attribute()
    rows: Any = _Attribute()
    __init__ = object.__init__


class SummaryOfFit(Components, model.SummaryOfFit):  # type: ignore[misc]
    def __init__(self, fit: Any) -> None:
        vars(self)["fit"] = fit


def mutable_dataclass(kind: Any) -> Any:
    fields = vars(model.Model)["__dataclass_fields__"]
    delattr(model.Model, "__dataclass_fields__")
    dataclasses.dataclass(kind, eq=False, repr=False)
    model.Model.__dataclass_fields__ = fields
    return kind


def _as_it_is(module: str, name: str) -> Any:
    return getattr(importlib.import_module(f"rflex.{module}"), name)


format1.UNCONVERTED.update({
    "additive.autocorrelation.Autocorrelation": functools.partial(_as_it_is, "additive.fitting.autocorrelation", "Autocorrelation"),
    "additive.families.beta.Beta": functools.partial(_as_it_is, "families.beta", "Beta"),
    "additive.families.negative_binomial.NegativeBinomial": functools.partial(_as_it_is, "families.negative_binomial", "NegativeBinomial"),
    "additive.families.scaled_t.ScaledT": functools.partial(_as_it_is, "families.scaled_t", "ScaledT"),
    "additive.families.tweedie.TweedieFamily": functools.partial(_as_it_is, "families.tweedie", "TweedieFamily"),
    "additive.model.Gam": functools.partial(_as_it_is, "additive.model", "Gam"),
    "additive.report.Table": functools.partial(_as_it_is, "additive.report", "Table"),
    "additive.setup.AdditiveTerms": functools.partial(_as_it_is, "additive.setup.terms", "AdditiveTerms"),
    "additive.smooths.basis.Mapped": functools.partial(_as_it_is, "additive.smooths.basis", "Mapped"),
    "additive.smooths.factor_smooth.Replicated": functools.partial(_as_it_is, "additive.smooths.factor_smooth", "Replicated"),
    "additive.smooths.pieces.LocalPieces": functools.partial(_as_it_is, "additive.smooths.pieces", "LocalPieces"),
    "additive.smooths.pieces.Pieces": functools.partial(_as_it_is, "additive.smooths.pieces", "Pieces"),
    "additive.smooths.radial.Kernel": functools.partial(_as_it_is, "additive.smooths.radial", "Kernel"),
    "additive.smooths.radial.Radial": functools.partial(_as_it_is, "additive.smooths.radial", "Radial"),
    "additive.smooths.random_effect.Indicators": functools.partial(_as_it_is, "additive.smooths.random_effect", "Indicators"),
    "additive.smooths.smooth.Smooth": functools.partial(_as_it_is, "additive.smooths.smooth", "Smooth"),
    "additive.smooths.tensor.Product": functools.partial(_as_it_is, "additive.smooths.tensor", "Product"),
    "additive.summary.GamAnova": functools.partial(_as_it_is, "additive.inference.summary", "GamAnova"),
    "additive.summary.GamSummary": functools.partial(_as_it_is, "additive.inference.summary", "GamSummary"),
    "additive.variance_components.VarianceComponents": functools.partial(_as_it_is, "additive.inference.variance_components", "VarianceComponents"),
    "backfitting.curves.JoinedPoints": functools.partial(_as_it_is, "backfitting.curves", "JoinedPoints"),
    "backfitting.curves.LocalSurface": functools.partial(_as_it_is, "backfitting.curves", "LocalSurface"),
    "backfitting.curves.SplineCurve": functools.partial(_as_it_is, "backfitting.curves", "SplineCurve"),
    "backfitting.model.Backfit": functools.partial(_as_it_is, "backfitting.model", "Backfit"),
    "backfitting.report.BackfitSummary": functools.partial(_as_it_is, "backfitting.report", "BackfitSummary"),
    "backfitting.stepwise.StepPath": functools.partial(_as_it_is, "backfitting.stepwise", "StepPath"),
    "backfitting.stepwise.SteppedBackfit": functools.partial(_as_it_is, "backfitting.stepwise", "SteppedBackfit"),
    "backfitting.terms.SmoothTerm": functools.partial(_as_it_is, "backfitting.terms", "SmoothTerm"),
    "cart.model.NodeTable": functools.partial(_as_it_is, "trees.cart.model", "NodeTable"),
    "cart.model.Rpart": functools.partial(_as_it_is, "trees.cart.model", "Rpart"),
    "cart.report.TreeSummary": functools.partial(_as_it_is, "trees.cart.report", "TreeSummary"),
    "cart.response.Response": functools.partial(_as_it_is, "trees.cart.response", "Response"),
    "cart.rules.RuleTable": functools.partial(_as_it_is, "trees.cart.rules", "RuleTable"),
    "cart.tree.Predictors": functools.partial(_as_it_is, "trees.cart.tree", "Predictors"),
    "cart.tree.Tree": functools.partial(_as_it_is, "trees.cart.tree", "Tree"),
    "forest.model.RandomForest": functools.partial(_as_it_is, "trees.forest.model", "RandomForest"),
    "forest.outcome.Margins": functools.partial(_as_it_is, "trees.forest.outcome", "Margins"),
    "forest.outcome.Outcome": functools.partial(_as_it_is, "trees.forest.outcome", "Outcome"),
    "forest.outcome.Votes": functools.partial(_as_it_is, "trees.forest.outcome", "Votes"),
    "forest.report.Contents": functools.partial(_as_it_is, "trees.forest.report", "Contents"),
    "forest.trees.Predictors": functools.partial(_as_it_is, "trees.forest.trees", "Predictors"),
    "forest.trees.Trees": functools.partial(_as_it_is, "trees.forest.trees", "Trees"),
    "linear.families.Family": functools.partial(_as_it_is, "families.exponential", "Family"),
    "linear.glm_model.Glm": functools.partial(_as_it_is, "linear.glm_model", "Glm"),
    "linear.irls.Control": functools.partial(_as_it_is, "linear.irls", "Control"),
    "linear.least_squares.Solution": functools.partial(_as_it_is, "linear.least_squares", "Solution"),
    "linear.links.Link": functools.partial(_as_it_is, "families.links", "Link"),
    "linear.lm_model.Lm": functools.partial(_as_it_is, "linear.lm_model", "Lm"),
    "linear.lm_model.MultipleLm": functools.partial(_as_it_is, "linear.lm_model", "MultipleLm"),
    "linear.summaries.GlmSummary": functools.partial(_as_it_is, "linear.summaries", "GlmSummary"),
    "linear.summaries.LmSummary": functools.partial(_as_it_is, "linear.summaries", "LmSummary"),
    "linear.summaries.SummaryList": functools.partial(_as_it_is, "linear.summaries", "SummaryList"),
    "mars.glms.GlmProblem": functools.partial(_as_it_is, "mars.glms", "GlmProblem"),
    "mars.glms.Glms": functools.partial(_as_it_is, "mars.glms", "Glms"),
    "mars.importance.Importance": functools.partial(_as_it_is, "mars.importance", "Importance"),
    "mars.model.Earth": functools.partial(_as_it_is, "mars.model", "Earth"),
    "mars.problem.Problem": functools.partial(_as_it_is, "mars.problem", "Problem"),
    "mars.pruning.Mars": functools.partial(_as_it_is, "mars.pruning", "Mars"),
    "mars.report.EarthSummary": functools.partial(_as_it_is, "mars.report", "EarthSummary"),
    "mars.validation.Fold": functools.partial(_as_it_is, "mars.validation", "Fold"),
    "mars.validation.Validation": functools.partial(_as_it_is, "mars.validation", "Validation"),
    "mars.variance.Variance": functools.partial(_as_it_is, "mars.variance", "Variance"),
    "mars.variance_report.Varmod": functools.partial(_as_it_is, "mars.variance_report", "Varmod"),
    "neural.inference.LikelihoodRatioTable": functools.partial(_as_it_is, "neural.inference", "LikelihoodRatioTable"),
    "neural.model.NeuralNet": functools.partial(_as_it_is, "neural.model", "NeuralNet"),
    "neural.model.NeuralNetSummary": functools.partial(_as_it_is, "neural.model", "NeuralNetSummary"),
    "neural.multinom_model.Multinom": functools.partial(_as_it_is, "neural.multinom_model", "Multinom"),
    "neural.multinom_model.MultinomSummary": functools.partial(_as_it_is, "neural.multinom_model", "MultinomSummary"),
    "neural.network.Layout": functools.partial(_as_it_is, "neural.network", "Layout"),
    "smoothers.local_regression.KdTree": functools.partial(_as_it_is, "smoothers.local_regression", "KdTree"),
    "smoothers.loess_model.Loess": functools.partial(_as_it_is, "smoothers.loess_model", "Loess"),
    "smoothers.loess_model.LoessSummary": functools.partial(_as_it_is, "smoothers.loess_model", "LoessSummary"),
    "smoothers.spline_model.SmoothSpline": functools.partial(_as_it_is, "smoothers.spline_model", "SmoothSpline"),
})  # fmt: skip
