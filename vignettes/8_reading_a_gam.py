# %% [markdown]
# # Reading a GAM
#
# A summary says that a smooth matters. It does not say where the curve rises, whether two curves differ, or where the
# peak is. All of these are functions of the coefficients, so the coefficients' covariance says how sure they are.
#
# The data are the acceleration of a crash-test dummy's head, in the milliseconds after an impact.

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

set_seed(1)
mcycle = data("mcycle")
fit = gam("accel ~ s(times, k=20)", mcycle, method="REML")
print(smooth_estimates(fit, n=5).round(2))

# %% [markdown]
# ## Bands for a whole curve
#
# A 95% interval at each point holds the truth at about 95% of the points, and so misses it somewhere far more often
# than one time in twenty. A simultaneous band is widened until 95% of whole curves, drawn from the posterior, lie
# inside it. Use it whenever you scan a curve for a feature.

# %%
figure, axes = plt.subplots(1, 2, figsize=(9, 3.4), sharey=True, layout="constrained")
for panel, interval in zip(axes, ("confidence", "simultaneous")):
    plot(smooth_estimates(fit, interval=interval), ax=panel, main=interval)

# %% [markdown]
# ## Where does it rise?
#
# It rises where the band of its derivative lies above zero, in red, and falls where the band lies below, in blue. In R
# the derivative comes from two model matrices:
#
# ```r
# X <- (predict(fit, grid + h, type = "lpmatrix") - predict(fit, grid - h, type = "lpmatrix")) / (2 * h)
# slope <- X %*% coef(fit)
# se <- sqrt(rowSums((X %*% vcov(fit)) * X))
# ```

# %%
slopes = derivatives(fit, interval="simultaneous")
plot(slopes)
rising = slopes.times[slopes.lower_ci > 0]
print(f"It rises from {rising.min():.1f} to {rising.max():.1f} ms.")

# %% [markdown]
# ## Where is the lowest point?
#
# Each column of `fitted_samples` is a whole curve from the posterior. Take quantiles of their lowest points.

# %%
grid = pd.DataFrame({"times": np.linspace(2.4, 57.6, 553)})
curves = fitted_samples(fit, 1000, data=grid)
print(grid.times[curves.idxmin()].quantile([0.025, 0.5, 0.975]).round(1).tolist())

# %% [markdown]
# `posterior_samples` adds the noise of a new observation, which makes it a check of the model. Here it shows a fault:
# the model has one variance, and the data are far quieter before the impact than after it.

# %%
lower, upper = posterior_samples(fit, 1000, data=grid).quantile([0.025, 0.975], axis=1).to_numpy()
panel = plot(fitted_values(fit, grid), ylab="accel")
panel.fill_between(grid.times, lower, upper, color="C0", alpha=0.12, linewidth=0)
panel.scatter(mcycle.times, mcycle.accel, s=8, color="0.3")
plt.show()

# %% [markdown]
# ## Do two curves differ?
#
# With a factor as `by`, each level has its own curve. Bands that overlap do not show that two curves agree: look at the
# band of their difference. The curves are centred, so comparing their heights needs `group_means=True`.

# %%
wages = gam("wage ~ jobclass + s(age, by=jobclass)", data("Wage"), method="REML")
gap = difference_smooths(wages, "s(age)", group_means=True, interval="simultaneous")
plot(gap)
print(gap.age[gap.upper_ci < 0].agg(["min", "max"]).round().tolist())

# %% [markdown]
# Industrial workers earn less between those ages. Among the youngest and the oldest the data cannot tell.
