"""caret's `train`, parsnip's `model_fit` and a fitted `workflow`."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from rflex.columns.column import LOGICAL, NUMERIC, Column, ColumnType
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.matrix import Coding
from rflex.formatting.named_list import NamedList
from rflex.language.scope import Scope
from rflex.model import Model
from rflex.rfiles.calls import read_call
from rflex.rfiles.formulas import formula_spec, read_coding, read_levels, read_spec, xy_spec
from rflex.rfiles.frames import factor_type
from rflex.rfiles.models.catalogue import class_of, read_model
from rflex.rfiles.models.preprocessing import caret_steps, recipe_steps, syntactic
from rflex.rfiles.objects import RObject, require
from rflex.rfiles.values import python_value
from rflex.rfiles.wrapped.model import ModelFit, Train
from rflex.rfiles.wrapped.state import Preparation, WrappedState
from rflex.rfiles.wrapped.steps import Step
from rflex.state import ModelState

# Others may hold such a model too, but predict from it by code of their own.
_CARET_METHODS = (
    "lm", "glm", "gam", "bam", "earth", "gcvEarth", "nnet", "multinom", "ppr", "rpart", "rpart1SE", "rpart2", "rf",
    "parRF", "gbm",
)  # fmt: skip
_ENGINES = ("lm", "glm", "mgcv", "earth", "nnet", "rpart", "randomForest")
# The inner model's `type` for means, for probabilities, and for classes that need not be the likeliest.
_TYPES: dict[str, tuple[str | None, str | None, str | None]] = {
    **dict.fromkeys(("glm", "gam", "bam", "earth", "gbm"), ("response", "response", None)),
    "multinom": (None, "probs", None),
    "rpart": (None, "prob", "class"),
    "randomForest": (None, "prob", "class"),
}


def _wrapped(
    outer: RObject,
    function: str,
    saved: RObject,
    levels: RObject,
    caller: Scope,
    prepare: Callable[[Model[ModelState]], tuple[FrameSpec, Preparation | None]],
) -> WrappedState:
    inner = read_model(saved, caller)
    assert isinstance(inner, Model)
    spec, preparation = prepare(inner)
    for_means, for_probabilities, for_classes = _TYPES.get(class_of(saved), (None, None, None))
    is_classifier = levels.kind == "character"
    kind = for_probabilities if is_classifier else for_means
    is_ordered = outer.get("ordered").flag() or levels.attribute("ordered").flag()
    return WrappedState(
        call=read_call(outer, function, spec),
        spec=spec,
        rows=inner.rows,
        inner=inner,
        preparation=preparation,
        arguments={"type": kind} if kind else {},
        classes=ColumnType("factor", tuple(levels.strings()), is_ordered) if is_classifier else None,
        event=1,
        class_type=for_classes,
        components=NamedList(),
    )


def _preparation(
    spec: FrameSpec, coding: Coding | None, steps: list[Step], inner: Model[ModelState], in_order: Sequence[str]
) -> Preparation:
    """`in_order` are the columns that the inner model was given. It may have changed their names, or kept none."""
    if spec.offsets:
        raise ValueError("rflex does not pass an offset on to a wrapped model; in R, save the model inside it")
    empty = {}
    for variable in spec.predictors:
        kind = spec.types[variable.expr]
        values = np.empty((0, len(kind.names)) if kind.names else 0, np.int32 if kind.kind == "factor" else np.float64)
        empty[variable.expr] = Column(values, kind, variable.name)
    frame = ModelFrame(spec, empty, Rows.of(None, 0), 0)
    made = Preparation(coding, steps, {}).columns(frame)
    needed = inner.spec.data_columns()
    given = [name.replace("`", "") for name in in_order if name != "(Intercept)" or name in needed]
    spellings = {spelt: name for name in given for spelt in (syntactic(name), f"`{name}`")}
    spellings |= {name: name for name in given} if inner.spec.has_names else dict(zip(needed, given, strict=True))
    inputs = {spellings.get(name, name): name for name in needed}
    if absent := [name for name in inputs if name not in made]:
        raise ValueError(f"rflex cannot make the column {absent[0]!r} that the model inside it needs")
    require(len(inputs) == len(needed), "columns")
    is_coded = not inputs.keys() <= Preparation(None, steps, {}).columns(frame).keys()
    return Preparation(coding if is_coded else None, steps, inputs)


def _column_spec(prototype: RObject, text_levels: dict[str, list[str]]) -> FrameSpec:
    """The spec of a frame that is taken as it is."""
    types = {}
    for name, column in prototype.pairs():
        if column.kind == "character":
            types[name] = ColumnType("factor", tuple(text_levels[name]), is_text=True)
        else:
            types[name] = factor_type(column) if "factor" in column.classes else NUMERIC
        types[name] = LOGICAL if column.kind == "logical" else types[name]
    return xy_spec(types, None)


def read_train(model: RObject, caller: Scope) -> Train:
    method, saved = model["method"].string(), model["finalModel"]
    if method not in _CARET_METHODS:
        raise ValueError(f"rflex cannot open caret's method {method!r}; it opens {', '.join(_CARET_METHODS)}")

    def prepare(inner: Model[ModelState]) -> tuple[FrameSpec, Preparation]:
        names, coding = model.get("coefnames").strings(), None
        steps = recipe_steps(model["recipe"]) if model.has("recipe") else caret_steps(model.get("preProcess"))
        if model.has("recipe"):
            spec = _recipe_spec(model["recipe"], model["recipe"]["ptype"])
        elif model.has("terms"):
            spec = formula_spec(model, caller, names)
            coding = read_coding(spec, model.get("contrasts"), names, intercept_column=False)
        elif model.has("ptype"):
            spec = _column_spec(model["ptype"], inner.spec.xlevels)
        else:
            spec = xy_spec(dict.fromkeys(saved["xNames"].strings(), NUMERIC), None)
        return spec, _preparation(spec, coding, steps, inner, saved["xNames"].strings())

    state = _wrapped(model, "train", saved, model.get("levels"), caller, prepare)
    tables = {name: python_value(model.get(name), lambda _: None) for name in ("bestTune", "results")}
    state = replace(state, components=NamedList(method=method, **tables))
    if method == "gbm":
        # caret codes the first class as 1 for gbm.
        state = replace(state, event=0, arguments=state.arguments | {"n_trees": model["bestTune"]["n.trees"].integer()})
    return Train(state)


def _engine_fit(model: RObject) -> RObject:
    if (engine := model["spec"]["engine"].string()) not in _ENGINES:
        raise ValueError(f"rflex cannot open parsnip's engine {engine!r}; it opens {', '.join(_ENGINES)}")
    return model["fit"]


def _formula_coding(spec: FrameSpec, indicators: RObject) -> Coding | None:
    if indicators.strings() == ["one_hot"] and spec.xlevels:
        raise ValueError("rflex does not code factors as indicators = 'one_hot'; in R, use a recipe with step_dummy()")
    return Coding.of(spec) if all(len(levels) > 1 for levels in spec.xlevels.values()) else None


def read_model_fit(model: RObject, caller: Scope) -> ModelFit:
    before = model.get("preproc")

    def prepare(inner: Model[ModelState]) -> tuple[FrameSpec, Preparation | None]:
        if not before.has("terms"):
            return inner.spec, None
        spec = formula_spec(before, caller)
        coding = _formula_coding(spec, before["options"].get("indicators"))
        names = [*(coding.names if coding else ()), *(variable.name for variable in spec.predictors)]
        return spec, _preparation(spec, coding, [], inner, names)

    return ModelFit(_wrapped(model, "parsnip", _engine_fit(model), model.get("lvl"), caller, prepare))


def _recipe_spec(recipe: RObject, prototype: RObject) -> FrameSpec:
    roles = recipe["var_info"]
    names = {name for name, role in zip(roles["variable"].strings(), roles["role"].strings()) if role == "predictor"}
    chosen = {name: column for name, column in prototype.pairs() if name in names}
    levels = {name: saved["values"].strings() for name, saved in recipe.get("orig_lvls").pairs() if saved.has("factor")}
    return _column_spec(RObject("pairlist", list(chosen.values()), list(chosen)), levels)


def read_workflow(model: RObject, caller: Scope) -> ModelFit:
    if not model.get("trained").flag():
        raise ValueError("the workflow has not been fitted; in R, save the result of fit()")
    if actions := model.get("post").get("actions").names:
        raise ValueError(f"rflex does not apply its post-processing, {actions[0]!r}; in R, save it without that")
    fitted, mold = model["fit"]["fit"], model["pre"]["mold"]
    blueprint = mold["blueprint"]
    prototype, kind = blueprint["ptypes"]["predictors"], blueprint.classes[0]
    if kind not in ("default_formula_blueprint", "default_recipe_blueprint", "default_xy_blueprint"):
        raise ValueError(f"rflex does not apply its blueprint of the class {kind!r}")
    if fitted.get("preproc").has("terms"):
        raise ValueError("rflex does not apply both a workflow's preparation and a formula of parsnip's own")

    def prepare(inner: Model[ModelState]) -> tuple[FrameSpec, Preparation]:
        coding, steps, names = None, recipe_steps(blueprint.get("recipe")), mold.get("predictors").names
        if kind == "default_formula_blueprint":
            levels = {name: list(factor_type(column).levels) for name, column in prototype.pairs()}
            levels = inner.spec.xlevels | {name: found for name, found in levels.items() if found}
            spec = read_spec(
                blueprint["terms"]["predictors"], levels | read_levels(blueprint.get("levels")), caller, names
            )
            # Factors that are to stay whole have been subtracted from the formula.
            whole = [v for v in spec.terms.variables if v not in spec.predictors and v.expr.kind == "name"]
            kinds = _column_spec(prototype, levels).types
            spec = replace(spec, predictors=(*spec.predictors, *(v for v in whole if v.name in names)))
            spec.types.update({variable.expr: kinds[variable.expr] for variable in whole if variable.name in names})
            coding = _formula_coding(spec, blueprint.get("indicators"))
        elif kind == "default_recipe_blueprint":
            spec = _recipe_spec(blueprint["recipe"], prototype)
        else:
            spec = _column_spec(prototype, inner.spec.xlevels)
        return spec, _preparation(spec, coding, steps, inner, names)

    return ModelFit(_wrapped(fitted, "workflow", _engine_fit(fitted), fitted.get("lvl"), caller, prepare))
