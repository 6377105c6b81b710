# %% [markdown]
# # Trees and pruning
#
# A tree cuts the space of predictors into boxes, one greedy split at a time, and predicts a constant in each: the mean,
# or the commonest class. Here the question is whether a child's spine is deformed after surgery. Age matters only for
# some values of `Start`, which is an interaction.
#
# ```r
# library(rpart)
# spine <- rpart(Kyphosis ~ Age + Start, data = kyphosis)
# spine
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

kyphosis = data("kyphosis")
spine = rpart("Kyphosis ~ Age + Start", kyphosis)
print(spine)
plot_partition(spine)
plt.show()

# %% [markdown]
# Every cut is parallel to an axis, so a slanted boundary takes a staircase of them.

# %%
set_seed(1)
slanted = pd.DataFrame({"x1": runif(300), "x2": runif(300)})
slanted["side"] = np.where(slanted.x1 > slanted.x2, "below", "above")
plot_partition(rpart("side ~ x1 + x2", slanted, minsplit=5))
plt.show()

# %% [markdown]
# ## Pruning
#
# Grow a tree that is too large, and then charge `cp` for each leaf. As the charge rises, the best subtree shrinks
# through a nested sequence.
#
# ```r
# data("ozone", package = "gss")
# set.seed(1)
# tree <- rpart(upo3 ~ ., data = ozone, control = list(minsplit = 20, cp = 0.003))
# rpart.plot::prp(prune(tree, cp = 0.05), extra = 1,
#                 box.col = c("pink", "palegreen3", "lightsteelblue 2", "lightgoldenrod 1"))
# ```

# %%
ozone = data("ozone")
set_seed(1)
tree = rpart("upo3 ~ .", ozone, control={"minsplit": 20, "cp": 0.003})
prp(prune(tree, cp=0.05), extra=1, box_col=["pink", "palegreen3", "lightsteelblue 2", "lightgoldenrod 1"])
plt.show()

# %% [markdown]
# `rpart` has already cross-validated each subtree of the sequence. The dotted line is one standard error above the
# lowest error.
#
# ```r
# printcp(tree)
# plotcp(tree)
# ```

# %%
printcp(tree)
plotcp(tree)
plt.show()

# %% [markdown]
# The one-standard-error rule takes the smallest tree under that line. R needs a few lines for it, and rflex has it as a
# value of `cp`.
#
# ```r
# errors <- tree$cptable[, "xerror"]
# limit <- min(errors) + tree$cptable[which.min(errors), "xstd"]
# prune(tree, cp = tree$cptable[which.max(errors <= limit), "CP"])
# ```

# %%
print(prune(tree, cp="1se"))

# %% [markdown]
# ## Missing values
#
# For each split a tree also keeps surrogates: splits on other predictors that send most rows the same way. A row that
# lacks the split's own predictor follows them.
#
# ```r
# predict(tree, transform(ozone[1:3, ], sbtp = NA_real_))
# ```

# %%
rprint(predict(tree, ozone.head(3).assign(sbtp=np.nan)))
