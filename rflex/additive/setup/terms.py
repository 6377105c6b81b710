"""From a formula and data to the model matrix and penalties of gam and bam."""

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rflex.additive.setup.columns import TermRows, model_matrix, parametric_spans, term_rows
from rflex.additive.setup.discretising import (
    Group,
    reordered,
    round_groups,
    rounded_terms,
    rounding_groups,
    sample_frame,
    short_frame,
)
from rflex.additive.setup.links import Links, Penalty, link_penalties, list_penalties, without_void_penalties
from rflex.additive.setup.matrix import ModelMatrix
from rflex.additive.setup.nesting import drop_cancelled_columns, impose_side_conditions
from rflex.additive.setup.size import refuse_absurd_size
from rflex.additive.smooths.basis import Covariates, construct
from rflex.additive.smooths.knots import sorted_distinct_rows
from rflex.additive.smooths.markov_field import given_regions
from rflex.additive.smooths.smooth import Settings, Smooth, Term, finish_term
from rflex.additive.smooths.spec import PARAMETERS, SmoothSpec, read_smooth, variables_of
from rflex.arguments import suggestion
from rflex.columns.column import Column
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.design.terms import Variable
from rflex.language.call import Call
from rflex.language.expression import Expr, function_name
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

_RULES = Rules("gam", drops_unused_levels=True, specials=dict.fromkeys(PARAMETERS, variables_of))
_HELD_BY_GAM = 2**31
_HELD_BY_BAM = 2**26
_HELD_IF_COSTLY = 2**29


@dataclass(eq=False)
class AdditiveTerms:
    """What a fitted model keeps of its set-up: enough to give the model matrix on any rows.

    `groups` lists the variables that a discrete fit rounds together, to `grid` values or to R's default number.
    """

    coding: Coding
    smooths: list[Smooth]
    groups: list[Group] | None = None
    grid: int | None = None
    sample_means: np.ndarray | None = None

    @property
    def n_parametric(self) -> int:
        return len(self.coding.names)

    @property
    def n_columns(self) -> int:
        return self.smooths[-1].last_para if self.smooths else self.n_parametric

    @property
    def has_intercept(self) -> bool:
        return self.coding.has_intercept

    @property
    def names(self) -> list[str]:
        return self.coding.names + [f"{smooth.label}.{j + 1}" for smooth in self.smooths for j in range(smooth.df)]

    @property
    def parametric_columns(self) -> dict[str, slice]:
        """The columns of each parametric term, by its label."""
        return dict(zip(self.coding.labels, parametric_spans(self.coding)))

    def on(self, frame: ModelFrame, rounds: bool = True, grid: int | None = None) -> tuple[ModelFrame, list[TermRows]]:
        """The frame for the parametric part, and the smooth terms on its rows. R predicts with the default `grid`."""
        if self.groups is None or not rounds or not frame.n_rows:
            return frame, term_rows(self.smooths, frame.columns)
        groups = [group for group in self.groups if all(expr in frame.columns for expr in group)]
        return rounded_terms(self.smooths, self.coding, frame, round_groups(frame, groups, grid))

    def matrix_for(self, frame: ModelFrame) -> ModelMatrix:
        """The model matrix as it was fitted, in the basis that is reported."""
        return model_matrix(self.coding, *self.on(frame, grid=self.grid), self.n_columns)

    def column_means(self, frame: ModelFrame) -> np.ndarray:
        """R's cmX: the means on the fit's frame, or on the sample of it that bam built its bases on."""
        return self.matrix_for(frame).column_means if self.sample_means is None else self.sample_means


class Setup(NamedTuple):
    """`matrix` and `penalties` are in the basis that is fitted, and `terms` in the one that is reported.

    Only t2 terms make these differ, and then the reported coefficients are `reporting` times the fitted ones.
    """

    frame: ModelFrame
    terms: AdditiveTerms
    matrix: ModelMatrix
    penalties: list[Penalty]
    links: Links
    reporting: np.ndarray | None


def set_up(
    call: Call,
    formula: Any,
    data: Any,
    *,
    weights: Any = None,
    subset: Any = None,
    offset: Any = None,
    na_action: Any = None,
    knots: Any = None,
    sp: Any = None,
    select: bool = False,
    drop_unused_levels: bool = True,
    scale_penalty: bool = True,
    id_links_bases: bool = True,
    chunk_size: int | None = None,
    discrete: bool | int = False,
    n_jobs: int | None = None,
) -> Setup:
    """The set-up of gam, or with a `chunk_size` that of bam. Weights play no part in it."""
    rules = _RULES._replace(model=call.function, drops_unused_levels=drop_unused_levels)
    frame = model_frame(
        rules, call.scope, formula, data, weights=weights, subset=subset, offset=offset, na_action=na_action
    )
    specs = _read_specs(call, frame, knots)
    coding = Coding.of(frame.spec)
    refuse_absurd_size(specs, len(coding.names), frame)
    kept = AdditiveTerms(coding, [])
    if discrete:
        kept.groups, kept.grid = rounding_groups(specs, frame), None if discrete is True else discrete
        specs = [reordered(spec, frame) for spec in specs]
        rounded = round_groups(frame, kept.groups, kept.grid)
        sample = short_frame(frame, rounded, kept.grid)
    else:
        sample = frame if chunk_size is None else sample_frame(frame, chunk_size)

    is_big = chunk_size is not None
    settings = Settings(scale_penalty, select, sweeps=is_big and not discrete, fits_centred=is_big)
    terms = _build_terms(specs, sample, settings, id_links_bases and not discrete)
    drop_cancelled_columns(terms, coding, frame)
    impose_side_conditions(terms, coding, sample)
    kept.smooths = [smooth for term in terms for smooth in term.smooths]
    n_columns = len(coding.names)
    for smooth in kept.smooths:
        smooth.first_para = n_columns + 1
        n_columns += smooth.df
    if not n_columns:
        raise ValueError("the formula has neither terms nor an intercept")
    require_memory(64 * n_columns**2, f"a model of {n_columns:,} coefficients")

    if discrete:
        sources = rounded_terms(kept.smooths, coding, frame, rounded)
    else:
        known = dict(enumerate(term.rows for term in terms)) if sample is frame else _costly_rows(terms, frame)
        sources = frame, term_rows(kept.smooths, frame.columns, known)
    matrix = model_matrix(coding, *sources, n_columns, _HELD_BY_GAM if chunk_size is None else _HELD_BY_BAM, n_jobs)
    penalties = list_penalties(terms)
    links = link_penalties(terms, penalties, sp, matrix)
    penalties, links = without_void_penalties(terms, penalties, links, matrix)
    reporting = _switch_to_reported(kept, terms, sample)
    if sample is not frame:
        rows = {number: term.rows for number, term in enumerate(terms) if term.reported_basis is None}
        kept.sample_means = model_matrix(
            coding, sample, term_rows(kept.smooths, sample.columns, rows), n_columns
        ).column_means
    return Setup(frame, kept, matrix, penalties, links, reporting)


def _costly_rows(terms: list[Term], frame: ModelFrame) -> dict[int, Any]:
    """The rows of the bases that are slow to evaluate, for as many as fit in a fixed amount of memory."""
    known, spare = {}, _HELD_IF_COSTLY
    for number, term in enumerate(terms):
        (source,) = term_rows(term.smooths, frame.columns)
        n_bytes = 8 * frame.n_rows * source.basis.size
        if source.basis.is_costly and not source.basis.is_local and n_bytes <= spare:
            known[number], spare = np.empty((frame.n_rows, source.basis.size)), spare - n_bytes
            for rows in row_blocks(frame.n_rows, 2**14):
                known[number][rows] = source.basis.evaluate([column.take(rows) for column in source.covariates])
    return known


def _read_specs(call: Call, frame: ModelFrame, knots: Any) -> list[SmoothSpec]:
    terms = frame.terms
    if terms.repeats_response:
        raise ValueError(f"the response {terms.variables[0].label} is on the right-hand side too; remove it there")
    frame.require_complete(call.function)
    specs = []
    for term, label in zip(terms.terms, terms.labels):
        calls = [terms.variables[i].expr for i in term if function_name(terms.variables[i].expr) in PARAMETERS]
        if calls and len(term) > 1:
            raise ValueError(f"a smooth cannot be part of the interaction {label}; use by=, as in s(x, by=g), or te()")
        specs += [read_smooth(expr, call.scope) for expr in calls]
    if knots is None:
        return specs
    if not isinstance(knots, Mapping | pd.DataFrame):
        raise TypeError(f"knots must be a dict from covariate names to values; got a {type(knots).__name__}")
    known = [Variable.of(expr).name for spec in specs for expr in spec.covariates]
    for name in knots:
        if name not in known:
            raise ValueError(f"knots names {name!r}, which is no covariate of a smooth{suggestion(str(name), known)}")
    specs = [spec.with_knots(knots) for spec in specs]
    for spec in specs:
        _add_empty_regions(spec.margins or (spec,), specs, frame)
    return specs


def _add_empty_regions(parts: Sequence[SmoothSpec], specs: list[SmoothSpec], frame: ModelFrame) -> None:
    """Regions that only `knots` lists become levels, so that they can be predicted, unless other terms would change."""
    for spec in parts:
        expr = spec.covariates[0]
        if spec.bs == "mrf" and frame.columns[expr].is_factor:
            users = [part.bs for other in specs for part in other.margins or (other,) if expr in part.covariates]
            others = [*(variable.expr for variable in frame.terms.variables), *(other.by for other in specs)]
            if set(users) == {"mrf"} and expr not in others:
                column = frame.columns[expr]
                frame.columns[expr] = column.with_levels(list(dict.fromkeys([*column.levels, *given_regions(spec)])))
                frame.spec.types[expr] = frame.columns[expr].type


def _build_terms(specs: list[SmoothSpec], frame: ModelFrame, settings: Settings, id_links_bases: bool) -> list[Term]:
    families = defaultdict(list)
    for spec in specs:
        _check_shapes(spec, frame.columns)
        if spec.id is not None and id_links_bases:
            families[spec.id].append(spec)
    terms, shared = [], {}
    for number, spec in enumerate(specs):
        family = families.get(spec.id or "", [spec])
        key = spec.id if len(family) > 1 else number
        if key not in shared:
            covariates = _pooled(family, frame.columns)
            shared[key] = construct(family[0], covariates), covariates
        made, covariates = shared[key] if len(family) > 1 else shared.pop(key)
        if len(family) > 1:
            made, spec = copy.copy(made), spec._replace(bs=family[0].bs, fx=family[0].fx)
        terms.append(finish_term(spec, number, made, covariates, frame.columns, settings))
    return terms


def _check_shapes(spec: SmoothSpec, columns: Mapping[Expr, Column]) -> None:
    shapes = {columns[expr].values.shape for expr in (*spec.covariates, spec.by) if expr is not None}
    if len(shapes) > 1:
        raise ValueError(f"{spec.label}: if one covariate or by is a matrix, all must be matrices of the same shape")


def _pooled(family: list[SmoothSpec], columns: Mapping[Expr, Column]) -> Covariates:
    """The covariates of terms that share a basis, end to end, with matrices flattened."""
    first = [columns[expr] for expr in family[0].covariates]
    if len(family) == 1 and first[0].values.ndim == 1:
        return first
    for spec in family:
        kinds = [(columns[expr].type.kind, columns[expr].levels) for expr in spec.covariates]
        if kinds != [(column.type.kind, column.levels) for column in first]:
            raise ValueError(f"{spec.label} and {family[0].label} share an id, so their covariates must be alike")
    stacks = [
        np.concatenate([columns[spec.covariates[position]].values.ravel("F") for spec in family])
        for position in range(len(first))
    ]
    distinct = sorted_distinct_rows(stacks)[0]
    rows = distinct if len(distinct) < 0.9 * len(stacks[0]) else slice(None)
    return [Column(stack[rows], column.type._replace(names=())) for stack, column in zip(stacks, first)]


def _switch_to_reported(kept: AdditiveTerms, terms: list[Term], frame: ModelFrame) -> np.ndarray | None:
    """Give t2 smooths their centred basis, and find the coefficients there that make the same fit."""
    changed = [term for term in terms if term.reported_basis and all(smooth.kept is None for smooth in term.smooths)]
    if not changed:
        return None
    fitted = model_matrix(kept.coding, *kept.on(frame, rounds=False), kept.n_columns).dense()
    bases = {term.smooths[0].term_number: term.reported_basis for term in changed}
    kept.smooths = [replace(smooth, basis=bases.get(smooth.term_number) or smooth.basis) for smooth in kept.smooths]
    reported = model_matrix(kept.coding, *kept.on(frame, rounds=False), kept.n_columns).dense()
    reporting = np.eye(kept.n_columns)
    for smooth in kept.smooths:
        if smooth.term_number in bases:
            sources = np.r_[: kept.n_parametric, smooth.columns]
            candidates, wanted = reported[:, sources], fitted[:, smooth.columns]
            lengths = np.maximum(np.linalg.norm(candidates, axis=0), 1e-300)
            solution = np.linalg.lstsq(candidates / lengths, wanted)[0] / lengths[:, None]
            if not math.isclose(np.abs(candidates @ solution - wanted).max(), 0, abs_tol=1e-6 * np.abs(wanted).max()):
                needed = "an intercept" if smooth.by_level is None else f"the term {smooth.by}"
                raise ValueError(f"{smooth.label} needs {needed} in the formula; add it, or use te()")
            reporting[sources, smooth.columns] = solution
    return reporting
