"""A `gam` of a general family, which may have several formulas."""

from dataclasses import replace

from rflex.additive.general.formulas import numbers_on_left
from rflex.additive.general.model import GeneralGam
from rflex.additive.general.state import GeneralState
from rflex.additive.general.terms import FormulaTerms, JointTerms
from rflex.additive.observations import GamRows
from rflex.design.frame import FrameSpec
from rflex.families.general.classes import multinomial
from rflex.families.general.family import GeneralFamily
from rflex.families.general.hurdle import ziplss
from rflex.families.general.location_scale import gammals, gaulss, gumbls
from rflex.families.general.multivariate import mvn
from rflex.families.general.shapes import gevlss, shash, twlss
from rflex.families.general.survival import cox_ph
from rflex.language.scope import Scope
from rflex.rfiles.expressions import expression
from rflex.rfiles.formulas import read_terms
from rflex.rfiles.frames import STRIPPED, checked_rows, read_frame, read_rows, require_agreement, saved_column
from rflex.rfiles.models.additive import TOLERANCE, read_state
from rflex.rfiles.models.smooths import additive_spec, formula_terms, one_or_several
from rflex.rfiles.objects import RObject, require
from rflex.state import Absent
from rflex.storage.manifest import fields_of


def read_general(model: RObject, caller: Scope) -> GeneralGam:
    family, spec = _family(model["family"]), additive_spec(model, caller)
    terms = _joint_terms(model, spec, family)
    if terms.extra_names:
        family = replace(family, extras=tuple(model["coefficients"].numbers(-1)[-len(terms.extra_names) :].tolist()))  # type: ignore[call-arg]
    per_row = _rows(model, spec, family, terms)
    state = read_state(model, spec, family, terms, per_row)
    assert state.totals is not None
    parts = fields_of(state)
    if not model.has("null.deviance"):
        parts["totals"] = replace(state.totals, null_deviance=None)  # type: ignore[arg-type]
    return GeneralGam(GeneralState(**parts, log_likelihood=float(state.edf.sum()) - state.totals.aic / 2))


def _family(saved: RObject) -> GeneralFamily:
    name, listed = saved["family"].string(), saved.get("link")
    links = [link.string() for link in listed.items] if listed.kind == "list" else listed.strings()

    def setting(variable: str) -> float:
        return saved["ll"].variable(variable).number()

    makers = {
        "gaulss": lambda: gaulss(links, setting("b")),
        "gammals": lambda: gammals(links, setting("b")),
        "gumbls": lambda: gumbls(links, setting("b")),
        "gevlss": lambda: gevlss(links),
        "shash": lambda: shash(links, setting("b"), setting("phiPen")),
        "twlss": lambda: twlss(links, setting(".a"), setting(".b")),
        "ziplss": lambda: ziplss(links),
        "multinom": lambda: multinomial(min(saved["nlp"].integer(), 1000)),
        "Multivariate normal": lambda: mvn(min(saved["nlp"].integer(), 1000)),
        "Cox PH": cox_ph,
    }
    if name not in makers:
        raise ValueError(f"rflex cannot open a model of the family {name!r}")
    return makers[name]()


def _joint_terms(model: RObject, spec: FrameSpec, family: GeneralFamily) -> JointTerms:
    formulas = list(map(expression, one_or_several(model["formula"])))
    width = len(model["coefficients"]) - len(family.extra_names)
    starts = (model["nsdf"].attribute("pstart").integers(len(formulas)) - 1).tolist() if len(formulas) > 1 else [0]
    require(starts[0] == 0, "coefficients")
    parts = []
    for number, (start, stop) in enumerate(zip(starts, [*starts[1:], width])):
        own = read_terms(one_or_several(model["pterms"])[number])._replace(expanded=formulas[number])
        offsets = tuple(own.variables[position].expr for position in own.offsets)
        terms = formula_terms(model, spec, number, slice(start, stop))
        predictors = tuple(int(shared) - 1 for shared in numbers_on_left(formulas[number])) or (number,)
        require(all(0 <= predictor < family.n_predictors for predictor in predictors), "formulas")
        parts.append(FormulaTerms(own.formula, terms, start, predictors, offsets))
    return JointTerms.of(parts, family.extra_names)


def _rows(model: RObject, spec: FrameSpec, family: GeneralFamily, terms: JointTerms) -> GamRows | Absent:
    if not model.has("model", "linear.predictors", "fitted.values"):
        return STRIPPED
    saved, n = model["model"], model["linear.predictors"].shape[0]
    frame = read_frame(saved, spec, read_rows(model, n, saved.attribute("row.names")))
    assert frame.response is not None
    others = one_or_several(model["pterms"])[1 : family.n_predictors if family.has_many_responses else 1]
    names = [read_terms(own).variables[0].name for own in others]
    y = family.read([frame.response, *(saved_column(saved[name], name) for name in names)], frame.weights)
    eta = model["linear.predictors"].numbers(n, family.n_predictors)
    some = frame.take(checked_rows(n))
    x, coefficients = terms.matrix_for(some).dense(), model["coefficients"].numbers(-1)
    for columns, offset, theirs in zip(terms.predictor_columns, terms.offsets(some), eta[checked_rows(n)].T):
        ours = x[:, columns] @ coefficients[columns] + (0 if offset is None else offset)
        require_agreement(ours, theirs, tolerance=TOLERANCE)
    mu = model["fitted.values"].numbers(*eta.shape)
    require_agreement(family.fitted_values(y, eta), mu)
    eta, mu = (eta, mu) if family.n_predictors > 1 else (eta[:, 0], mu[:, 0])
    return GamRows(frame=frame, response=y, prior_weights=None, trials=None, eta=eta, mu=mu, autocorrelation=None)
