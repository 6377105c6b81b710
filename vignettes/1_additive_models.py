# %% [markdown]
# # Additive models and backfitting
#
# An additive model gives each predictor a smooth function of its own, and adds them up:
# $g(x) = \mu + g_1(x_1) + \dots + g_p(x_p)$. Each function is as easy to estimate as a curve in one dimension. The
# price is that predictors cannot interact.
#
# The data are 330 days of ozone readings in Los Angeles, with the weather on each day.
#
# ```r
# library(mgcv)
# data("ozone", package = "gss")
# fit <- gam(upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp), data = ozone)
# summary(fit)
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np

from rflex import *

ozone = data("ozone")
fit = gam("upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)", ozone)
print(summary(fit))

# %% [markdown]
# An `edf` of 1 is a straight line, which is what cross-validation chose for `vdht`. The temperature `sbtp` hardly
# matters on cold days and matters much on warm ones.
#
# ```r
# plot(fit, pages = 1)
# ```

# %%
plot(fit, pages=1)
plt.show()

# %% [markdown]
# ## Backfitting
#
# `gam` solves for all the functions at once. Backfitting is the older way, and works with any smoother: take out what
# the other functions explain, smooth what is left against one predictor, centre the result, and go round until nothing
# moves. Here it is in full, with a smoothing spline of five degrees of freedom.

# %%
predictors = ["vdht", "wdsp", "hmdt", "sbtp"]
centred = ozone.upo3.to_numpy() - ozone.upo3.mean()
parts = {name: np.zeros(len(ozone)) for name in predictors}
for _ in range(50):
    for name in predictors:
        partial_residuals = centred - sum(part for other, part in parts.items() if other != name)
        smooth = predict(smooth_spline(ozone[name], partial_residuals, df=5), ozone[name]).y
        parts[name] = np.asarray(smooth) - np.mean(smooth)
print(f"Residual sum of squares: {np.sum((centred - sum(parts.values())) ** 2):.0f}")

# %% [markdown]
# `backfit` is R's other `gam`, from the package of that name. Its `s(x, 4)` does not count the constant, so this is the
# same model.
#
# ```r
# gam::gam(upo3 ~ s(vdht, 4) + s(wdsp, 4) + s(hmdt, 4) + s(sbtp, 4), data = ozone)
# ```

# %%
print(backfit("upo3 ~ s(vdht, 4) + s(wdsp, 4) + s(hmdt, 4) + s(sbtp, 4)", ozone))

# %% [markdown]
# Unlike R's, it also takes a smoother of your own, and records how much each sweep changed each function.


# %%
def kernel_average(x, y, share=0.1):
    closeness = np.exp(-0.5 * (np.subtract.outer(x, x) / (share * np.ptp(x))) ** 2)
    return closeness @ y / closeness.sum(axis=1)


own = backfit("upo3 ~ k(vdht) + k(wdsp) + k(hmdt) + k(sbtp)", ozone, smoothers={"k": kernel_average})
own.plot_sweeps()
plt.show()
