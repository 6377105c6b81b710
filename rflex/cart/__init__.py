"""rpart: classification and regression trees."""

from rflex.cart.branches import labels, path_rpart
from rflex.cart.control import rpart_control
from rflex.cart.fit import na_rpart, rpart
from rflex.cart.pruning import prune, prune_rpart, snip_rpart, xpred_rpart
from rflex.cart.report import printcp

__all__ = [
    "labels", "na_rpart", "path_rpart", "printcp", "prune", "prune_rpart", "rpart", "rpart_control", "snip_rpart",
    "xpred_rpart",
]  # fmt: skip
