"""tree: the classification and regression trees of S."""

from rflex.trees.classic.control import tree_control
from rflex.trees.classic.fit import tree
from rflex.trees.classic.missing import na_tree_replace
from rflex.trees.classic.model import misclass_tree
from rflex.trees.classic.plots import partition_tree, tile_tree, tree_screens
from rflex.trees.classic.subtrees import cv_tree, prune_misclass, prune_tree, snip_tree

__all__ = [
    "cv_tree", "misclass_tree", "na_tree_replace", "partition_tree", "prune_misclass", "prune_tree", "snip_tree",
    "tile_tree", "tree", "tree_control", "tree_screens",
]  # fmt: skip
