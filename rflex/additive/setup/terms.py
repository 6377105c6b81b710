"""From a formula and data to the model matrix and penalties of gam and bam."""

import copy
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pandas as pd

from rflex.additive.setup.bases.kinds import construct, kind_of
from rflex.additive.setup.bases.knots import given_regions
from rflex.additive.setup.discretising import rounding_groups, sample_frame, short_frame
from rflex.additive.setup.elimination import eliminated_terms, refuse_too_many_kept, with_whole_penalties
from rflex.additive.setup.finishing import Settings, Term, finish_term, place_smooths
from rflex.additive.setup.given_penalties import fixed_penalties, parametric_penalties
from rflex.additive.setup.links import GivenSp, Links, Penalty, link_penalties, list_penalties, without_void_penalties
from rflex.additive.setup.nesting import drop_cancelled_columns, impose_side_conditions
from rflex.additive.setup.size import refuse_absurd_size
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.columns import model_matrix, term_rows
from rflex.additive.smooths.distinct import sorted_distinct_rows
from rflex.additive.smooths.grouped import GroupedMatrix
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.rounding import Group, round_groups, rounded_terms
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.spec import PARAMETERS, SmoothSpec, read_smooth, variables_of
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.arguments import suggestion
from rflex.columns.column import Column
from rflex.columns.reading import is_partitioned
from rflex.design.build import Rules, model_frame
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.design.terms import Variable
from rflex.hints import Data, NaAction, Numbers, Options, RowArgument, Subset, Table
from rflex.language.call import Call
from rflex.language.expression import Expr, function_name
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

RULES = Rules("gam", drops_unused_levels=True, specials=dict.fromkeys(PARAMETERS, variables_of))
_HELD_BY_GAM = 2**31
_HELD_BY_BAM = 2**26
_HELD_IF_COSTLY = 2**29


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
    fixed_penalties: Sequence[Penalty] = ()
    altered_matrix: np.ndarray | None = None

    def without_elimination(self) -> "Setup":
        if not isinstance(self.matrix, GroupedMatrix):
            return self
        refuse_too_many_kept(self.terms.smooths)
        _require_room(self.matrix.n_columns)
        return self._replace(
            terms=replace(self.terms, smooths=with_whole_penalties(self.terms.smooths)),
            matrix=self.matrix.whole(),
            penalties=[penalty._replace(matrix=np.asarray(penalty.matrix)) for penalty in self.penalties],
        )


def _require_room(n_columns: int) -> None:
    require_memory(64 * n_columns**2, f"a model of {n_columns:,} coefficients")


def set_up(
    call: Call,
    formula: str | ModelFrame,
    data: Table | None,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    offset: RowArgument | None = None,
    na_action: NaAction | None = None,
    knots: Table | None = None,
    sp: GivenSp = None,
    para_pen: Options | None = None,
    min_sp: Numbers | None = None,
    H: Data | None = None,
    drop_intercept: bool = False,
    takes_infinite_response: bool = False,
    select: bool = False,
    drop_unused_levels: bool = True,
    scale_penalty: bool = True,
    id_links_bases: bool = True,
    chunk_size: int | None = None,
    discrete: bool | int = False,
    n_jobs: int | None = None,
    companions: tuple[Expr, ...] = (),
    eliminates: bool = False,
) -> Setup:
    """The set-up of gam, or with a `chunk_size` that of bam. Weights play no part in it.

    One of a list of formulas comes as its part of their joint frame. If it `eliminates`, large random effects are kept
    apart in the matrix.
    """
    rules = RULES._replace(model=call.function, drops_unused_levels=drop_unused_levels, companions=companions)
    rules = rules._replace(takes_infinite_response=takes_infinite_response)
    spread = None
    if isinstance(formula, ModelFrame):
        frame = formula
    elif chunk_size is not None and is_partitioned(data):
        from rflex.additive.setup.spread import GriddedTerms, SpreadMatrix, spread_sample, spread_short_frame
        from rflex.partitions.frame import spread_frame

        spread = spread_frame(
            rules, call, formula, data, weights=weights, subset=subset, offset=offset, na_action=na_action
        )
        frame = spread.some
    else:
        frame = model_frame(
            rules, call.scope, formula, data, weights=weights, subset=subset, offset=offset, na_action=na_action
        )
    specs = _read_specs(call, frame, knots)
    coding = Coding.of(frame.spec, intercept=drop_intercept or None, intercept_column=not drop_intercept)
    parametric = parametric_penalties(para_pen, coding)
    before = len(coding.names), sum(len(term.penalties) for term in parametric)
    refuse_absurd_size(specs, len(coding.names), replace(frame, n_rows=spread.n_rows) if spread else frame)
    groups = grid = None
    grids: dict[Group, list[tuple[float, float]] | None] = {}
    has_sums = any(frame.columns[spec.covariates[0]].values.ndim > 1 for spec in specs)
    drawn = None
    if chunk_size is not None and (has_sums or not discrete):
        drawn = spread_sample(spread, chunk_size) if spread else sample_frame(frame, chunk_size)
    if discrete:
        groups, grid = rounding_groups(specs, frame), None if discrete is True else discrete
        specs = [kind_of(spec).for_discrete_fit(spec, frame.columns) for spec in specs]
        if spread:
            sample, grids = spread_short_frame(spread, groups, grid, drawn)
        else:
            rounded = round_groups(frame, groups, grid)
            sample = short_frame(frame, rounded, grid, drawn)
    else:
        sample = frame if drawn is None else drawn

    is_big = chunk_size is not None
    settings = Settings(scale_penalty, select, sweeps=is_big and not discrete, fits_centred=is_big)
    terms = _build_terms(specs, sample, settings, id_links_bases and not discrete)
    drop_cancelled_columns(terms, coding, sample if spread else frame)
    impose_side_conditions(terms, coding, sample)
    smooths = place_smooths(terms, *before)
    n_columns = smooths[-1].last_para if smooths else len(coding.names)
    if not n_columns:
        raise ValueError("the formula has neither terms nor an intercept")
    eliminates &= not spread and min_sp is None and H is None and not any(term.reported_basis for term in terms)
    apart = eliminated_terms(smooths, n_columns, frame.columns) if eliminates else set()
    refuse_too_many_kept([smooth for smooth in smooths if smooth.term_number not in apart])
    _require_room(n_columns - sum(smooth.df for smooth in smooths if smooth.term_number in apart))
    for number, term in enumerate(terms):
        if number not in apart:
            term.smooths[:] = with_whole_penalties(term.smooths)
    smooths = [smooth for term in terms for smooth in term.smooths]

    held_bytes = _HELD_BY_BAM if is_big else _HELD_BY_GAM
    if spread:
        matrix = cast(ModelMatrix, SpreadMatrix(spread, GriddedTerms(coding, smooths, groups, grid, grids=grids)))
    elif discrete:
        matrix = model_matrix(coding, *rounded_terms(smooths, coding, frame, rounded), n_columns, held_bytes, n_jobs)
    else:
        known = dict(enumerate(term.rows for term in terms)) if sample is frame else _costly_rows(terms, frame)
        matrix = model_matrix(coding, frame, term_rows(smooths, frame.columns, known), n_columns, held_bytes, n_jobs)
    penalties = list_penalties(terms, parametric)
    links = link_penalties(terms, penalties, sp, matrix, parametric)
    fixed = fixed_penalties(penalties, min_sp, H, n_columns)
    if kept := without_void_penalties(terms, penalties, links, matrix):
        smooths = place_smooths(terms, *before)
        penalties, links = list_penalties(terms, parametric), kept
    smooths, reporting = _switch_to_reported(coding, smooths, terms, sample)
    means = None
    if sample is not frame:
        rows = {number: term.rows for number, term in enumerate(terms) if term.reported_basis is None}
        means = model_matrix(coding, sample, term_rows(smooths, sample.columns, rows), n_columns).column_means
    made = Setup(frame, AdditiveTerms(coding, smooths, groups, grid, means), matrix, penalties, links, reporting, fixed)
    # A random effect that has lost its penalty is a fixed one.
    return made if all(smooth.S for smooth in smooths if smooth.term_number in apart) else made.without_elimination()


def lone_term(
    call: Call, term: str, data: Table, knots: Table | None, settings: Settings
) -> tuple[ModelFrame, list[Smooth]]:
    """The smooths of one term, outside any model."""
    rules = RULES._replace(model=call.function, needs_response=False, na_action="na.fail", drops_unused_levels=False)
    frame = model_frame(rules, call.scope, f"~ {term}", data)
    specs = _read_specs(call, frame, knots)
    if len(specs) != 1 or len(frame.terms.terms) != 1:
        raise ValueError(f"{call.function}() takes one term of s(), te(), ti() or t2(); got {term!r}")
    refuse_absurd_size(specs, 0, frame)
    return frame, with_whole_penalties(_build_terms(specs, frame, settings, False)[0].smooths)


def _costly_rows(terms: list[Term], frame: ModelFrame) -> dict[int, np.ndarray | None]:
    """The rows of the bases that are slow to evaluate, for as many as fit in a fixed amount of memory."""
    known: dict[int, np.ndarray | None] = {}
    spare = _HELD_IF_COSTLY
    for number, term in enumerate(terms):
        (source,) = term_rows(term.smooths, frame.columns)
        n_bytes = 8 * frame.n_rows * source.basis.size
        if source.basis.is_costly and not source.basis.is_local and n_bytes <= spare:
            known[number] = values = np.empty((frame.n_rows, source.basis.size))
            spare -= n_bytes
            for rows in row_blocks(frame.n_rows, 2**14):
                values[rows] = source.basis.evaluate([column.take(rows) for column in source.covariates])
    return known


def _read_specs(call: Call, frame: ModelFrame, knots: Table | None) -> list[SmoothSpec]:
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
    specs = [spec.with_knots({name: knots[name] for name in knots}) for spec in specs]
    for spec in specs:
        _add_empty_regions(spec.margins or (spec,), specs, frame)
    return specs


def _add_empty_regions(parts: Sequence[SmoothSpec], specs: list[SmoothSpec], frame: ModelFrame) -> None:
    """Regions that only `knots` lists become levels, so that they can be predicted, unless other terms would change."""
    for spec in parts:
        expr = spec.covariates[0]
        if kind_of(spec).takes_empty_levels and frame.columns[expr].is_factor:
            users = [part for other in specs for part in other.margins or (other,) if expr in part.covariates]
            others = [*(variable.expr for variable in frame.terms.variables), *(other.by for other in specs)]
            if all(kind_of(part).takes_empty_levels for part in users) and expr not in others:
                column = frame.columns[expr]
                frame.columns[expr] = column.with_levels(list(dict.fromkeys([*column.levels, *given_regions(spec)])))
                frame.spec.types[expr] = frame.columns[expr].type


def _build_terms(specs: list[SmoothSpec], frame: ModelFrame, settings: Settings, id_links_bases: bool) -> list[Term]:
    families: dict[str | None, list[SmoothSpec]] = defaultdict(list)
    for spec in specs:
        _check_shapes(spec, frame.columns)
        if spec.id is not None and id_links_bases:
            families[spec.id].append(spec)
    terms, shared = [], {}
    for number, spec in enumerate(specs):
        family = families.get(spec.id, [spec])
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


def _switch_to_reported(
    coding: Coding, smooths: list[Smooth], terms: list[Term], frame: ModelFrame
) -> tuple[list[Smooth], np.ndarray | None]:
    """Give t2 smooths their centred basis, and find the coefficients there that make the same fit."""
    changed = [term for term in terms if term.reported_basis and all(smooth.kept is None for smooth in term.smooths)]
    if not changed:
        return smooths, None
    n_columns = smooths[-1].last_para
    fitted = model_matrix(coding, frame, term_rows(smooths, frame.columns), n_columns).dense()
    bases = {term.smooths[0].term_number: term.reported_basis for term in changed}
    smooths = [replace(smooth, basis=bases.get(smooth.term_number) or smooth.basis) for smooth in smooths]
    reported = model_matrix(coding, frame, term_rows(smooths, frame.columns), n_columns).dense()
    reporting = np.eye(n_columns)
    for smooth in smooths:
        if smooth.term_number in bases:
            sources = np.r_[: len(coding.names), smooth.columns]
            candidates, wanted = reported[:, sources], fitted[:, smooth.columns]
            lengths = np.maximum(np.linalg.norm(candidates, axis=0), 1e-300)
            solution = np.linalg.lstsq(candidates / lengths, wanted)[0] / lengths[:, None]
            if not math.isclose(np.abs(candidates @ solution - wanted).max(), 0, abs_tol=1e-6 * np.abs(wanted).max()):
                needed = "an intercept" if smooth.by_level is None else f"the term {smooth.by}"
                raise ValueError(f"{smooth.label} needs {needed} in the formula; add it, or use te()")
            reporting[sources, smooth.columns] = solution
    return smooths, reporting
