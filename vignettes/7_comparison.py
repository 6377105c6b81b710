# %% [markdown]
# # All six on the ozone data
#
# Ten-fold cross-validation on the same folds, with a linear model as the baseline. The predictors are scaled, for the
# network's sake, and the response is the logarithm of the ozone level.
#
# ```r
# library(mgcv); library(earth); library(nnet); library(rpart); library(randomForest)
# data("ozone", package = "gss")
# d <- data.frame(scale(ozone[, -1]), y = log(ozone$upo3))
# models <- list(
#   lm = function(d) lm(y ~ ., data = d),
#   gam = function(d) gam(sfsmisc::wrapFormula(y ~ ., data = d, wrapString = "s(*)"), data = d),
#   earth = function(d) earth(y ~ ., data = d, degree = 2),
#   nnet = function(d) nnet(y ~ ., data = d, size = 3, decay = 0.1, linout = TRUE, skip = TRUE, trace = FALSE),
#   ppr = function(d) ppr(y ~ ., data = d, nterms = 2, max.terms = 4),
#   rpart = function(d) rpart(y ~ ., data = d),
#   randomForest = function(d) randomForest(y ~ ., data = d))
# set.seed(1)
# fold <- sample(rep(1:10, 33))
# errors <- sapply(models, function(model) sapply(1:10, function(k)
#   mean((d$y[fold == k] - predict(model(d[fold != k, ]), d[fold == k, ]))^2)))
# print(cbind(error = colMeans(errors), se = apply(errors, 2, sd) / sqrt(10)), digits = 3)
# ```

# %%
import math

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

ozone = data("ozone")
d = scale(ozone.drop(columns="upo3")).assign(y=ozone.upo3.map(math.log))
models = {
    "lm": lambda d: lm("y ~ .", d),
    "gam": lambda d: gam(wrapFormula("y ~ .", data=d, wrapString="s(*)"), d),
    "earth": lambda d: earth("y ~ .", d, degree=2),
    "nnet": lambda d: nnet("y ~ .", d, size=3, decay=0.1, linout=True, skip=True, trace=False),
    "ppr": lambda d: ppr("y ~ .", d, nterms=2, max_terms=4),
    "rpart": lambda d: rpart("y ~ .", d),
    "randomForest": lambda d: randomForest("y ~ .", d),
}
set_seed(1)
fold = sample(np.tile(range(1, 11), 33))


def error(model, k):
    test = d[fold == k]
    return np.mean((test.y - predict(model(d[fold != k]), test)) ** 2)


errors = pd.DataFrame({name: [error(model, k) for k in range(1, 11)] for name, model in models.items()})
rprint(pd.DataFrame({"error": errors.mean(), "se": errors.sem()}), digits=3)

# %% [markdown]
# Some folds are harder than others for every model, so differences within a fold say more than the standard errors
# above.

# %%
gains = errors.drop(columns="lm").sub(errors["lm"], axis=0)
gains.plot.box(ylabel="Mean squared error in a fold, less that of lm")
plt.axhline(0, color="0.6", linestyle=":")
plt.show()
