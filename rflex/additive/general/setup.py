"""Sets up each formula as a model of its own, and puts the models side by side."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from rflex.additive.general.formulas import GivenFormula, kept_frame, own_frame
from rflex.additive.general.terms import FormulaTerms, JointTerms, smooth_label, suffix
from rflex.additive.setup.links import GivenSp, Links, Penalty
from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.general.family import GeneralFamily
from rflex.hints import Table


class JointSetup(NamedTuple):
    """`blocks` holds each formula's model matrix, in the basis that is fitted."""

    setup: Setup
    terms: JointTerms
    blocks: list[np.ndarray]


def set_up_jointly(
    formulas: list[GivenFormula],
    frame: ModelFrame,
    family: GeneralFamily,
    set_up: Callable[..., Setup],
    knots: Table | None,
    sp: GivenSp,
    drop_intercept: Sequence[bool],
) -> JointSetup:
    """`set_up` takes one formula's frame, with `knots`, `sp` and `drop_intercept`."""
    parts: list[FormulaTerms] = []
    penalties: list[Penalty] = []
    blocks, links, reporting = [], [], []
    labelled = None
    if isinstance(sp, Mapping | pd.Series) and all("(" in str(label) for label, _ in sp.items()):
        labelled = pd.Series(sp)
    for number, (formula, drops) in enumerate(zip(formulas, drop_intercept)):
        own, start = own_frame(formula, frame), parts[-1].columns.stop if parts else 0
        offsets = tuple(formula.terms.variables[position].expr for position in formula.terms.offsets)
        if not formula.terms.terms and (drops or not formula.terms.intercept):
            empty = AdditiveTerms(Coding.of(own.spec, intercept=False), [])
            parts.append(FormulaTerms(formula.shown, empty, start, formula.predictors, offsets))
            blocks.append(np.empty((frame.n_rows, 0)))
            continue
        own_sp = sp if labelled is None else _own_sp(labelled, number)
        made = set_up(own, knots=_own_knots(knots, formula, formulas), sp=own_sp, drop_intercept=drops)
        part = FormulaTerms(formula.shown, made.terms, start, formula.predictors, offsets)
        n_smooths = sum(len(earlier.terms.smooths) for earlier in parts)
        penalties += [
            penalty._replace(
                columns=part.placed(penalty.columns),
                name=smooth_label(penalty.name, number),
                smooth=None if penalty.smooth is None else n_smooths + penalty.smooth,
            )
            for penalty in made.penalties
        ]
        parts.append(part)
        blocks.append(made.matrix.dense())
        links.append((number, made.links))
        reporting.append(np.eye(made.terms.n_columns) if made.reporting is None else made.reporting)
        if sp is not None:
            sp = np.ravel(list(sp.values()) if isinstance(sp, Mapping) else np.asarray(sp))[made.links.n_given :]
    if not links:
        raise ValueError("the formulas have neither terms nor an intercept")
    terms, frame = JointTerms.of(parts, family.extra_names), kept_frame(formulas, frame)
    is_reported = any(smooth.is_split for smooth in terms.smooths)
    whole = block_diag(*reporting, np.eye(len(family.extra_names))) if is_reported else None
    return JointSetup(Setup(frame, terms, terms.matrix_for(frame), penalties, _joined(links), whole), terms, blocks)


def _own_sp(sp: pd.Series, number: int) -> pd.Series:
    """Those whose labels are of this formula, under the labels that they would have in a model of its own."""
    is_own = [label.partition("(")[0].partition(".")[2] == suffix(number)[1:] for label in sp.index]
    return sp[is_own].rename(lambda label: label.replace(suffix(number) + "(", "(", 1))


def _own_knots(knots: Table | None, formula: GivenFormula, formulas: list[GivenFormula]) -> Table | None:
    """Less those that belong to other formulas alone."""
    if not isinstance(knots, Mapping | pd.DataFrame):
        return knots
    foreign = {name for other in formulas for name in other.smoothed} - formula.smoothed
    return {name: knots[name] for name in knots if name not in foreign}


def _joined(links: list[tuple[int, Links]]) -> Links:
    names = [smooth_label(name, number) for number, own in links for name in own.names]
    log_offset = np.concatenate([own.log_offset for _, own in links])
    if all(own.matrix is None for _, own in links):
        return Links(None, log_offset, names, None)
    matrix = block_diag(*(np.eye(len(own.names)) if own.matrix is None else own.matrix for _, own in links))
    full_names = [smooth_label(name, number) for number, own in links for name in own.full_names or own.names]
    return Links(matrix, log_offset, names, full_names)
