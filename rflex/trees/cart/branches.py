"""The conditions on a tree's branches, as text."""

import string
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, public, warn
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c
from rflex.trees.cart.abbreviation import shorten
from rflex.trees.cart.model import Rpart, as_tree
from rflex.trees.cart.pruning import node_positions
from rflex.trees.cart.tree import LEFT, RIGHT

LETTERS = string.ascii_letters


def level_names(levels: Sequence[str], length: int) -> list[str]:
    """A length of 1 gives the letters a, b, ... by position."""
    if length != 1:
        return shorten(levels, length)
    if len(levels) > len(LETTERS):
        warn(f"a factor has more than {len(LETTERS)} levels, so the later ones all show as Z")
    return [LETTERS[min(i, len(LETTERS) - 1)] for i in range(len(levels))]


def level_lists(fit: Rpart, length: int) -> dict[int, tuple[list[str], list[str]]]:
    """For the position of each node that splits on a factor, the levels that go left and those that go right."""
    positions, predictors = np.flatnonzero(fit.tree.is_inner), fit.tree.primaries()["predictor"].tolist()
    names = {j: level_names(fit.predictors.levels[j], length) for j in set(predictors) if fit.predictors.levels[j]}
    found = {}
    for position, split, j in zip(positions.tolist(), fit.tree.nodes["first_split"][positions].tolist(), predictors):
        if j in names:
            sides = list(zip(names[j], fit.tree.sides(split, len(names[j]))))
            found[position] = [n for n, side in sides if side == LEFT], [n for n, side in sides if side == RIGHT]
    return found


def conditions(fit: Rpart, digits: int, minlength: int) -> dict[int, tuple[str, str, str]]:
    """For each inner node's position: what begins both labels, and how the left and the right one go on."""
    levels, found = level_lists(fit, minlength), {}
    inner = np.flatnonzero(fit.tree.is_inner).tolist()
    for position, (_, cut, _, predictor, _, direction, _) in zip(inner, fit.tree.primaries().tolist()):
        name = fit.predictors.names[predictor]
        if position in levels:
            left, right = (("" if minlength == 1 else ",").join(side) for side in levels[position])
            found[position] = f"{name}=", left, right
        else:
            number = format_c(cut, digits, width=0)
            found[position] = (
                (name, f"< {number}", f">={number}") if direction < 0 else (name, f">={number}", f"< {number}")
            )
    return found


def branch_labels(fit: Rpart, digits: int, minlength: int) -> list[str]:
    """The condition that leads into each node."""
    texts, rights = ["root"] * len(fit.tree.nodes), fit.tree.nodes["right"].tolist()
    for position, (name, left, right) in conditions(fit, digits, minlength).items():
        texts[position + 1], texts[rights[position]] = name + left, name + right
    return texts


def level_length(minlength: Any, pretty: Any) -> int:
    """R's older `pretty` counts only if `minlength` is not given."""
    if minlength is not None:
        return as_count(minlength, "minlength")
    return 1 if pretty is None else 4 if pretty is True else 0 * as_count(pretty, "pretty")


@public
def labels(
    object: Rpart, digits: int = 4, minlength: int | None = None, pretty: Any = None, collapse: bool = True
) -> Any:
    """The condition on the branch into each node of a tree.

    Parameters
    ----------
    object : tree from `rpart`
    digits : int
    minlength : int, optional
        Levels show in full (0), as letters (1, the default), or abbreviated to this length.
    pretty : optional
        In place of `minlength`: 0 or False for full levels, and True for four characters.
    collapse : bool
        If False, return the conditions of each node's own two branches, without the predictor's name.

    Examples
    --------
    >>> labels(rpart("Sepal.Width ~ Species", data("iris")), pretty=0).tolist()[:2]
    ['root', 'Species=versicolor,virginica']
    """
    fit, length = as_tree(object, "labels"), level_length(minlength, pretty)
    digits = as_count(digits, "digits", maximum=22)
    if as_flag(collapse, "collapse"):
        return np.array(branch_labels(fit, digits, length), dtype="O")
    found, n_nodes = conditions(fit, digits, length), len(fit.tree.nodes)
    pairs = [found[position][1:] if position in found else ("<leaf>", "<leaf>") for position in range(n_nodes)]
    return pd.DataFrame(pairs, pd.RangeIndex(1, n_nodes + 1), ["ltemp", "rtemp"])


@public
def path_rpart(tree: Rpart, nodes: Any, pretty: Any = 0, print_it: bool = True) -> NamedList:
    """Print the conditions from the root down to some nodes, and return them under the nodes' numbers.

    Parameters
    ----------
    tree : tree from `rpart`
    nodes : int or list
        Node numbers, as printed.
    pretty : optional
        As for `labels`.
    print_it : bool

    Examples
    --------
    >>> path_rpart(rpart("Kyphosis ~ .", data("kyphosis")), 5, print_it=False)["5"].tolist()
    ['root', 'Start>=8.5', 'Start< 14.5']
    """
    fit, prints = as_tree(tree, "path_rpart"), as_flag(print_it, "print_it")
    texts, paths = np.array(branch_labels(fit, 4, level_length(None, pretty)), dtype=object), NamedList()
    for position in node_positions(fit, nodes, "nodes"):
        number = fit.tree.nodes["number"][position]
        paths[str(number)] = path = texts[fit.tree.path_to(position)]
        if prints:
            print(f"\n node number: {number} ", *(f"   {text}" for text in path), sep="\n")
    return paths
