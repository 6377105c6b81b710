"""rpart: classification and regression trees."""

from rflex.trees.cart.boxed import prp, rpart_plot
from rflex.trees.cart.branches import path_rpart
from rflex.trees.cart.control import rpart_control
from rflex.trees.cart.fit import na_rpart, rpart
from rflex.trees.cart.partition import plot_partition
from rflex.trees.cart.plots import meanvar, plotcp, rsq_rpart
from rflex.trees.cart.presentation import post
from rflex.trees.cart.report import printcp
from rflex.trees.cart.rules import rpart_predict, rpart_rules
from rflex.trees.cart.subtrees import prune, prune_rpart, snip_rpart, xpred_rpart

__all__ = [
    "meanvar", "na_rpart", "path_rpart", "plot_partition", "plotcp", "printcp", "prp", "prune", "prune_rpart",
    "rpart", "rpart_control", "rpart_plot", "rpart_rules", "rsq_rpart", "snip_rpart", "xpred_rpart",
    "post", "rpart_predict",
]  # fmt: skip
