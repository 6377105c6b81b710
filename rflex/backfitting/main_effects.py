"""The main effects of a model, each with what it is plotted against."""

from rflex.arguments import positions_of, warn
from rflex.backfitting.state import BackfitState
from rflex.columns.column import Column
from rflex.design.alignment import horizontal_axis
from rflex.hints import Picks
from rflex.linear.state import RegressionState


def horizontal_axes(fit: RegressionState, terms: Picks) -> dict[str, list[Column]]:
    """The horizontal axes of each main effect among `terms`."""
    smooths = {term.expr: term.variables for term in fit.smooth_terms} if isinstance(fit, BackfitState) else {}
    labels, found = fit.coding.labels, {}
    for position in positions_of(terms, labels, "terms"):
        first, *others = fit.coding.parts[position]
        if others:
            warn(f"the interaction {labels[position]} is not plotted")
            continue
        columns = [horizontal_axis(fit, expr, keeps_factors=False) for expr in smooths.get(first.expr, [first.expr])]
        found[labels[position]] = [part for column in columns for part in _vectors(column)]
    return found


def _vectors(column: Column) -> list[Column]:
    if column.values.ndim == 1:
        return [column]
    names = column.type.column_names(column.name)
    return [Column(values, name=name) for values, name in zip(column.values.T, names)]


def is_bare(fit: RegressionState, label: str) -> bool:
    return fit.coding.parts[fit.coding.labels.index(label)][0].expr.kind == "name"


def y_label(fit: RegressionState, label: str) -> str:
    return f"partial for {label}" if is_bare(fit, label) else label
