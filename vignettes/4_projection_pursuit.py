# %% [markdown]
# # Projection pursuit
#
# Projection pursuit regression is an additive model in a few well-chosen directions:
# $g(x) = \mu + \sum_k f_k(\alpha_k^\top x)$. It differs from a neural network in that each ridge function $f_k$ is
# estimated, and not fixed as a sigmoid, so it needs fewer terms.
#
# A product is the simplest thing that an additive model cannot fit. Seen along either predictor alone, it has no trend
# at all.
#
# ```r
# set.seed(22)
# used <- runif(43)   # the course's network drew its 43 starting weights first
# d <- data.frame(x1 = runif(500, -1, 1), x2 = runif(500, -1, 1))
# d$y <- d$x1 * d$x2 + rnorm(500, 0, 0.005)
# ```

# %%
import math

import matplotlib.pyplot as plt
import pandas as pd

from rflex import *

set_seed(22)
used = runif(43)
d = pd.DataFrame({"x1": runif(500, -1, 1), "x2": runif(500, -1, 1)})
d["y"] = d.x1 * d.x2 + rnorm(500, 0, 0.005)


def scatter(ax, across, up, colour="y"):
    ax.scatter(d[across], d[up], c=d[colour], cmap="RdBu", vmin=-1, vmax=1, s=16, edgecolors="0.7", linewidths=0.3)
    ax.set(xlabel=across, ylabel=up)
    if up == "y":
        ax.plot(d[across].sort_values(), predict(loess(f"y ~ {across}", d.sort_values(across))), color="black")


_, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
scatter(left, "x1", "x2")
scatter(right, "x1", "y")
plt.show()

# %% [markdown]
# But $4 x_1 x_2 = (x_1 + x_2)^2 - (x_1 - x_2)^2$, so along the two diagonals the product is a sum of two parabolas.
# The last panel colours the points by the sum of two smooths, and looks like the data.
#
# ```r
# library(mgcv)
# d$along <- 0.7 * (d$x1 + d$x2)
# d$across <- -0.7 * (d$x1 - d$x2)
# d$fitted <- predict(gam(y ~ s(along), data = d)) + predict(gam(y ~ s(across), data = d))
# ```

# %%
d["along"] = 0.7 * (d.x1 + d.x2)
d["across"] = -0.7 * (d.x1 - d.x2)
d["fitted"] = predict(gam("y ~ s(along)", d)) + predict(gam("y ~ s(across)", d))

_, panels = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
scatter(panels[0, 0], "along", "across")
scatter(panels[0, 1], "along", "y")
scatter(panels[1, 0], "across", "y")
scatter(panels[1, 1], "x1", "x2", colour="fitted")
plt.show()

# %% [markdown]
# `ppr` finds such directions by itself. They need not be the diagonals, since any two that mirror each other will do.
#
# ```r
# fit <- ppr(y ~ x1 + x2, data = d, nterms = 2)
# fit$alpha
# plot(fit)
# ```

# %%
fit = ppr("y ~ x1 + x2", d, nterms=2)
rprint(fit.alpha)
plot(fit)
plt.show()

# %% [markdown]
# ## Reading the directions
#
# On scaled predictors, the directions read like the loadings of principal components. This is the ozone data without
# its one gale. The third term is almost wholly the day of the year, and `ibht` has little weight in any.
#
# ```r
# data("ozone", package = "gss")
# oz <- setNames(ozone, c("O3", "vdht", "wind", "humidity", "temp", "ibht", "dgpg", "ibtp", "vsty", "day"))
# oz <- oz[-which.max(oz$wind), ]
# oz <- data.frame(logO3 = log(oz$O3), scale(oz[, -1]))
# round(ppr(logO3 ~ ., data = oz, nterms = 4, max.terms = 7, sm.method = "spline", df = 6)$alpha, 2)
# ```

# %%
oz = data("ozone").rename(columns={"upo3": "O3", "wdsp": "wind", "hmdt": "humidity", "sbtp": "temp"})
oz = oz.drop(oz.wind.idxmax())
oz = scale(oz.drop(columns="O3")).assign(logO3=oz.O3.map(math.log))
rprint(ppr("logO3 ~ .", oz, nterms=4, max_terms=7, sm_method="spline", df=6).alpha.round(2))
