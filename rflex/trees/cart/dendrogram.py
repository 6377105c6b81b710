"""rpart's heights and words for the plain drawing of a tree."""

import numpy as np

from rflex.arguments import as_flag, as_number
from rflex.formatting.named_list import NamedList
from rflex.graphics.pages import Panels
from rflex.graphics.style import Style
from rflex.trees.cart.state import RpartState
from rflex.trees.cart.tree import Tree
from rflex.trees.dendrogram import draw_branches
from rflex.trees.layout import across, hang


def _heights(tree: Tree, uniform: bool, minbranch: float) -> np.ndarray:
    shape, risks = tree.shape, tree.nodes["risk"]
    deepest = shape.depths.max()
    if uniform:
        return (1 + deepest - shape.depths) / max(deepest, 4)
    drops = shape.falls(risks)
    least = minbranch * np.ptp(hang(shape, risks[0], drops)) / deepest
    has_inner_child = shape.is_inner[shape.parents + 1] | shape.is_inner[shape.rights[shape.parents]]
    y = hang(shape, risks[0], np.where(has_inner_child, np.maximum(drops, least), drops))
    return y / y[0]


def plot_tree(
    tree: Tree,
    uniform: bool,
    branch: float,
    compress: bool,
    nspace: float | None,
    margin: float,
    minbranch: float,
    style: Style,
    ax: Panels,
) -> NamedList:
    branch = as_number(branch, "branch", minimum=0, maximum=1)
    margin, room = as_number(margin, "margin", above=-0.5), branch if nspace is None else as_number(nspace, "nspace")
    if len(tree.nodes) == 1:
        raise ValueError("this fit is just a root, with no branches to draw; lower cp or minsplit, or use rpart_plot")
    x = across(tree.shape, as_flag(compress, "compress") and room >= 0, room)
    y = _heights(tree, as_flag(uniform, "uniform"), as_number(minbranch, "minbranch", minimum=0))
    return NamedList(x=x.copy(), y=y.copy(), ax=draw_branches(tree.shape, x, y, style, ax, branch, margin))


def node_texts(fit: RpartState, digits: int, with_counts: bool, with_inner: bool) -> dict[int, str]:
    texts = fit.method.value_labels(fit.tree, digits)
    if with_counts:
        texts = [f"{value}\n{count}" for value, count in zip(texts, fit.method.count_labels(fit.tree, digits))]
    return {position: texts[position] for position in np.flatnonzero(~fit.tree.is_inner | with_inner).tolist()}
