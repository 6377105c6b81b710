"""The conditions on a tree's branches, as text."""

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, invisible
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c
from rflex.hints import Numbers
from rflex.trees.abbreviation import LETTERS, level_names
from rflex.trees.cart.state import RpartModel, RpartState, as_tree
from rflex.trees.cart.tree import LEFT, RIGHT


def level_lists(fit: RpartState, length: int) -> dict[int, tuple[list[str], list[str]]]:
    """For the position of each node that splits on a factor, the levels that go left and those that go right."""
    positions, predictors = np.flatnonzero(fit.tree.is_inner), fit.tree.primaries()["predictor"].tolist()
    names = {j: level_names(fit.predictors.levels[j], length) for j in set(predictors) if fit.predictors.levels[j]}
    found = {}
    for position, split, j in zip(positions.tolist(), fit.tree.nodes["first_split"][positions].tolist(), predictors):
        if j in names:
            sides = list(zip(names[j], fit.tree.sides(split, len(names[j]))))
            found[position] = [n for n, side in sides if side == LEFT], [n for n, side in sides if side == RIGHT]
    return found


def conditions(fit: RpartState, digits: int, minlength: int) -> dict[int, tuple[str, str, str]]:
    """For each inner node's position: what begins both labels, and how the left and the right one go on."""
    levels, found = level_lists(fit, minlength), {}
    inner = np.flatnonzero(fit.tree.is_inner).tolist()
    for position, (_, cut, _, predictor, _, direction, _) in zip(inner, fit.tree.primaries().tolist()):
        name = fit.predictors.names[predictor]
        if position in levels:
            is_lettered = minlength == 1 and len(fit.predictors.levels[predictor]) <= len(LETTERS)
            left, right = (("" if is_lettered else ",").join(side) for side in levels[position])
            found[position] = f"{name}=", left, right
        else:
            number = format_c(cut, digits, width=0)
            found[position] = (
                (name, f"< {number}", f">={number}") if direction < 0 else (name, f">={number}", f"< {number}")
            )
    return found


def branch_pairs(fit: RpartState, digits: int, minlength: int) -> dict[int, tuple[str, str]]:
    return {i: (name + left, name + right) for i, (name, left, right) in conditions(fit, digits, minlength).items()}


def branch_labels(fit: RpartState, digits: int, minlength: int) -> list[str]:
    """The condition that leads into each node."""
    return fit.tree.shape.entering_labels(branch_pairs(fit, digits, minlength))


def level_length(minlength: int | None, pretty: int | None) -> int:
    """R's older `pretty` counts only if `minlength` is not given."""
    if minlength is not None:
        return as_count(minlength, "minlength")
    return 1 if pretty is None else 4 if pretty is True else 0 * as_count(pretty, "pretty")


def condition_table(fit: RpartState, digits: int, length: int) -> pd.DataFrame:
    """Each node's own two branches, without the predictor's name."""
    found, n_nodes = conditions(fit, digits, length), len(fit.tree.nodes)
    pairs = [found[position][1:] if position in found else ("<leaf>", "<leaf>") for position in range(n_nodes)]
    return pd.DataFrame(pairs, pd.RangeIndex(1, n_nodes + 1), ["ltemp", "rtemp"])


@invisible
def path_rpart(tree: RpartModel, nodes: Numbers, pretty: int | None = 0, print_it: bool = True) -> NamedList:
    """Print the conditions from the root down to some nodes, and return them under the nodes' numbers.

    Parameters
    ----------
    tree : tree from `rpart`
    nodes : int or list
        Node numbers, as printed.
    pretty : optional
        As for `labels`.
    print_it : bool

    Returns
    -------
    NamedList
        The conditions of each node, under its number.

    Examples
    --------
    >>> path_rpart(rpart("Kyphosis ~ .", data("kyphosis")), 5, print_it=False)["5"].tolist()
    ['root', 'Start>=8.5', 'Start< 14.5']
    """
    fit, prints = as_tree(tree, "path_rpart"), as_flag(print_it, "print_it")
    texts, paths = np.array(branch_labels(fit, 4, level_length(None, pretty)), dtype=object), NamedList()
    for position in fit.tree.shape.positions_of(nodes, "nodes"):
        number = fit.tree.nodes["number"][position]
        paths[str(number)] = path = texts[fit.tree.shape.path_to(position)]
        if prints:
            print(f"\n node number: {number} ", *(f"   {text}" for text in path), sep="\n")
    return paths
