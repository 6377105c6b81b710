"""A list of formulas, and the one model frame that serves them all."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rflex.additive.setup.terms import RULES
from rflex.columns.column import Column
from rflex.columns.source import read_table
from rflex.design.build import predictors_of
from rflex.design.frame import ModelFrame
from rflex.design.terms import Formula, Terms, Variable, parse_formula, terms_of
from rflex.families.general.family import GeneralFamily
from rflex.hints import Table
from rflex.language.expression import Expr, chain_of, function_name, names_in


class GivenFormula(NamedTuple):
    shown: Formula
    terms: Terms  # without the numbers on the left of a shared formula
    predictors: tuple[int, ...]

    @property
    def smoothed(self) -> set[str]:
        """The names of the variables of its smooths."""
        calls = [(v.expr, RULES.specials.get(function_name(v.expr) or "")) for v in self.terms.variables]
        return {Variable.of(inner).name for expr, variables_of in calls if variables_of for inner in variables_of(expr)}


def read_formulas(formula: str | Sequence[str] | None, data: Table | None, family: GeneralFamily) -> list[GivenFormula]:
    trees = [parse_formula(text) for text in (formula if isinstance(formula, list | tuple) else [formula])]
    responses = {name for tree in trees for left in tree.args[:-1] for name in names_in(left)}
    columns = None if data is None else tuple(name for name in read_table(data).names if name not in responses)
    count = family.n_predictors
    numbers = [numbers_on_left(tree) for tree in trees]
    if (n_own := sum(not shared for shared in numbers)) != count:
        wanted = "one formula" if count == 1 else f"a list of {count} formulas, one for each linear predictor"
        raise ValueError(f"the {family.family} family needs {wanted}; got {n_own}")
    if any(numbers[:count]):
        raise ValueError("a shared formula, with numbers on its left, must come after those of the predictors")
    formulas: list[GivenFormula] = []
    for position, (tree, shared) in enumerate(zip(trees, numbers)):
        terms = terms_of(Expr("prefix", "~", tree.args[1:]) if shared else tree, columns)
        shown = terms._replace(expanded=tree).formula if shared else terms.formula
        if shared:
            _check_shared(shown, terms, shared, formulas[:count])
        elif terms.has_response != (not position or family.has_many_responses):
            rule = "must have nothing" if terms.has_response else "needs a response"
            raise ValueError(f"formula {position + 1} of the {family.family} family, {shown}, {rule} on its left")
        if terms.offsets and not family.takes_offsets:
            raise ValueError(f"the {family.family} family cannot use an offset; remove it from {shown}")
        formulas.append(GivenFormula(shown, terms, tuple(int(number) - 1 for number in shared) or (position,)))
    return formulas


def numbers_on_left(tree: Expr) -> list[float]:
    if len(tree.args) < 2:
        return []
    left = tree.args[0]
    operands = left.args if left.kind == "chain" and set(left.value) == {"+"} else (left,)
    return [x.value for x in operands] if all(x.kind in ("number", "integer") for x in operands) else []


def _check_shared(shown: Formula, terms: Terms, numbers: list[float], own: list[GivenFormula]) -> None:
    for number in numbers:
        if number not in range(1, len(own) + 1) or numbers.count(number) > 1:
            raise ValueError(f"{shown} names predictor {number:g}; it needs distinct numbers from 1 to {len(own)}")
    if terms.offsets:
        raise ValueError(f"a shared formula cannot have an offset; put that of {shown} in the predictors' own")
    if terms.intercept and all(own[int(number) - 1].terms.intercept for number in numbers):
        raise ValueError(f"the predictors of {shown} have intercepts already; add - 1 to it")


def joined(formulas: list[GivenFormula]) -> Expr:
    """One formula with the variables of all. Responses after the first stand on its right."""
    first, *others = (formula.terms for formula in formulas)
    if not others:
        return first.expanded
    sides = [Expr("group", None, (first.expanded.args[-1],))]
    for terms in others:
        sides += [Expr("group", None, (side,)) for side in terms.expanded.args]
    whole = first.expanded._replace(args=(first.expanded.args[0], chain_of(["+"] * (len(sides) - 1), sides)))
    if terms_of(whole).repeats_response:
        raise ValueError(f"the response {first.variables[0].label} is in another place too; remove it there")
    return whole


def responses_of(formulas: list[GivenFormula], frame: ModelFrame) -> list[Column]:
    return [frame[formula.terms.variables[0].expr] for formula in formulas if formula.terms.has_response]


def own_frame(formula: GivenFormula, frame: ModelFrame) -> ModelFrame:
    """The joint frame as that of one formula. They share their columns."""
    spec = replace(frame.spec, terms=formula.terms, predictors=tuple(predictors_of(RULES, formula.terms)))
    return replace(frame, spec=spec)


def kept_frame(formulas: list[GivenFormula], frame: ModelFrame) -> ModelFrame:
    """The joint frame as the model keeps it: it shows the first formula, and asks new data for no response."""
    needed = {variable for formula in formulas for variable in predictors_of(RULES, formula.terms)}
    spec = replace(
        frame.spec,
        terms=frame.terms._replace(expanded=formulas[0].terms.expanded),
        predictors=tuple(variable for variable in frame.spec.predictors if variable in needed),
    )
    return replace(frame, spec=spec)
