"""gam's way from a list of formulas and a general family to the model."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from rflex.additive.assembly import assemble
from rflex.additive.fitting.start import read_start
from rflex.additive.general.estimate import fit_general
from rflex.additive.general.formulas import joined, read_formulas, responses_of
from rflex.additive.general.model import GeneralGam
from rflex.additive.general.setup import set_up_jointly
from rflex.additive.general.state import GeneralState
from rflex.additive.general.task import GeneralTask
from rflex.additive.setup.links import GivenSp
from rflex.additive.setup.terms import RULES, set_up
from rflex.arguments import as_flag
from rflex.design.build import model_frame
from rflex.families.general.family import GeneralFamily
from rflex.formatting.named_list import NamedList
from rflex.hints import NaAction, Options, RowArgument, Subset, Table
from rflex.language.call import Call
from rflex.storage.manifest import fields_of


def general_task(
    call: Call,
    formula: str | Sequence[str] | None,
    data: Table | None,
    family: GeneralFamily,
    control: NamedList,
    *,
    weights: RowArgument | None,
    subset: Subset | None,
    na_action: NaAction | None,
    drop_unused_levels: bool,
    optimizer: str,
    gamma: float,
    select: bool,
    knots: Table | None,
    sp: GivenSp,
    para_pen: Options | None,
    in_out: Options | None,
    drop_intercept: bool | Sequence[bool] | None,
) -> GeneralTask:
    formulas = read_formulas(formula, data, family)
    _refuse_ignored(call, family, len(formulas))
    drops = [flag is not None and as_flag(flag, "drop_intercept") for flag in np.ravel(np.array(drop_intercept))]
    if len(drops) not in (1, len(formulas)):
        raise ValueError(f"drop_intercept needs one value, or one for each of the {len(formulas)} formulas")
    drops = [flag or not family.has_constant for flag in drops * (len(formulas) // len(drops))]
    rules = RULES._replace(drops_unused_levels=drop_unused_levels)
    frame = model_frame(rules, call.scope, joined(formulas), data, weights=weights, subset=subset, na_action=na_action)
    frame.require_complete("gam")
    y = family.read(responses_of(formulas, frame), frame.weights)
    options = {"scale_penalty": control["scalePenalty"], "id_links_bases": control["idLinksBases"]}
    set_up_one = partial(set_up, call, data=None, select=select, para_pen=para_pen, **options)
    task = GeneralTask(
        call, set_up_jointly(formulas, frame, family, set_up_one, knots, sp, drops), family, y, gamma, control
    )
    task.start = read_start(in_out, len(task.setup.links.names))
    task.optimizer = optimizer if optimizer == "efs" or family.optimizer == "newton" else family.optimizer
    return task


def _refuse_ignored(call: Call, family: GeneralFamily, n_formulas: int) -> None:
    """R silently ignores these arguments, or fails on them."""
    advice = {"offset": "; put offset() in a formula", "min_sp": "", "H": "", "G": ""}
    advice |= {} if family.takes_weights else {"weights": ""}
    advice |= {"paraPen": ""} if n_formulas > 1 else {}
    for name, remedy in advice.items():
        if call.arguments.get(name) is not None:
            raise ValueError(f"the {family.family} family cannot use {name}={remedy}")
    if not call.arguments.get("fit", True):
        raise NotImplementedError(f"fit=False is not implemented for the {family.family} family")
    if call.arguments.get("scale", 0) not in (0, 1):
        raise ValueError(f"the {family.family} family has no scale, so scale= cannot be used")


def general_model(task: GeneralTask) -> GeneralGam:
    found, log_likelihood = fit_general(task)
    state = assemble(task, task.run(lambda _: found), is_big=False)
    return GeneralGam(GeneralState(**fields_of(state), log_likelihood=log_likelihood))
