"""The table of a search's moves, and the model that carries it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rflex.model import Model
from rflex.search_path import StepPath, StepSearch
from rflex.selection.trials import Fit
from rflex.state import ModelState


class Visit(NamedTuple):
    """All that the table needs of a model on the path, so that its rows need not stay in memory."""

    residual_df: float
    deviance: float
    aic: float


def path_heading(models: Sequence[Model[ModelState]], last_line: str) -> list[str]:
    formulas = f"\nInitial Model:\n{models[0].formula}\n\nFinal Model:\n{models[-1].formula}"
    return ["Stepwise Model Path \nAnalysis of Deviance Table", formulas, last_line]


def with_path(model: Fit, table: StepPath, heading: list[str], kept: list[object] | None) -> Fit:
    table.index += 1
    table.attrs["heading"] = heading
    return type(model)(replace(model["state"], search=StepSearch(table, kept)))
