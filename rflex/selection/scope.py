"""Which terms may leave or enter a model. A term stays while another contains it, and waits for its own margins."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

from rflex.design.terms import Terms, parse_formula, terms_of, update_formula

Term: TypeAlias = frozenset[str]
Labelled: TypeAlias = dict[Term, str]
TermScope: TypeAlias = str | Sequence[str]


def labelled_terms(terms: Terms) -> Labelled:
    """Each term as the set of its variables, since a:b and b:a are one, with its label."""
    sets = (frozenset(terms.variables[position].label for position in term) for term in terms.terms)
    return dict(zip(sets, terms.labels))


def terms_in(model: Terms, formula: object) -> Labelled:
    """The terms of a formula, or of another model's, in which `.` stands for those of `model`."""
    tree = parse_formula(getattr(formula, "formula", formula))
    return labelled_terms(terms_of(update_formula(model.expanded, tree)))


def droppable(own: Labelled, lower: Labelled) -> Labelled:
    if absent := [label for term, label in lower.items() if term not in own]:
        raise ValueError(f"the lower scope has the term {absent[0]}, which is not in the model")
    free = [term for term in own if term not in lower]
    products = [term for term in free if len(term) > 1]
    return {term: own[term] for term in free if not any(term < other for other in products)}


def addable(own: Labelled, upper: Labelled) -> Labelled:
    if absent := [label for term, label in own.items() if term not in upper]:
        raise ValueError(f"the upper scope lacks the model's term {absent[0]}; write it as '~ . + more'")
    new = [term for term in upper if term not in own]
    return {term: upper[term] for term in new if len(term) == 1 or not any(other < term for other in new)}


def to_drop(model: Terms, scope: TermScope | None) -> Labelled:
    own = labelled_terms(model)
    if scope is None:
        return droppable(own, {})
    wanted = terms_in(model, scope) if _is_formula(scope) else _named(scope)
    if absent := [label for term, label in wanted.items() if term not in own]:
        raise ValueError(f"scope is not a subset of term labels: the model has no term {absent[0]}")
    return {term: own[term] for term in wanted}


def to_add(model: Terms, scope: TermScope) -> Labelled:
    wanted = addable(labelled_terms(model), terms_in(model, scope)) if _is_formula(scope) else _named(scope)
    if not wanted:
        raise ValueError("no terms in scope for adding to the model")
    return wanted


def _is_formula(scope: object) -> bool:
    return "~" in scope if isinstance(scope, str) else hasattr(scope, "formula")


def _named(scope: object) -> Labelled:
    labels = [scope] if isinstance(scope, str) else scope
    if isinstance(labels, Mapping) or not isinstance(labels, Iterable) or not all(isinstance(x, str) for x in labels):
        raise TypeError(f"scope must be a formula such as '~ . + x', or a list of terms; got {scope!r}")
    return {term: text for label in labels for term, text in labelled_terms(terms_of(f"~ {label}")).items()}
