# %% [markdown]
# # Grouped and serial data
#
# `gam` takes its rows to be independent. Where they are not, it mistakes runs of like errors for signal, and its
# intervals are too narrow. `gamm` models the dependence too.
#
# ## A season and a trend
#
# Here are twenty years of monthly temperatures at Nottingham. A cyclic smooth takes the season, with knots that join
# December to January, and a second smooth takes the trend.
#
# ```r
# library(mgcv)
# d <- data.frame(temp = as.numeric(nottem), month = rep(1:12, 20), time = 1:240)
# model <- temp ~ s(month, bs = "cc", k = 12) + s(time, bs = "cr")
# plain <- gamm(model, data = d, knots = list(month = c(0.5, 12.5)), method = "REML")
# serial <- gamm(model, data = d, knots = list(month = c(0.5, 12.5)), method = "REML",
#                correlation = corAR1(form = ~ time))
# anova(plain$lme, serial$lme)
# ```

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from rflex import *

d = pd.DataFrame({"temp": np.ravel(data("nottem")), "month": np.tile(range(1, 13), 20), "time": range(1, 241)})
model = "temp ~ s(month, bs='cc', k=12) + s(time, bs='cr')"
plain = gamm(model, d, knots={"month": [0.5, 12.5]}, method="REML")
serial = update(plain, correlation=corAR1(form="~ time"))
print(anova(plain.lme, serial.lme))

# %% [markdown]
# A fit has two parts. `lme` has the likelihood, which prefers AR(1) errors, and the residuals with the fitted
# correlation taken out. The bar at lag 1 shows what the first model missed.
#
# ```r
# acf(resid(plain$lme, type = "normalized"))
# acf(resid(serial$lme, type = "normalized"))
# intervals(serial$lme, which = "var-cov")$corStruct
# ```

# %%
_, (left, right) = plt.subplots(1, 2, figsize=(9, 3.5), layout="constrained")
acf(resid(plain.lme, type="normalized"), main="Independent errors", ax=left)
acf(resid(serial.lme, type="normalized"), main="AR(1) errors", ax=right)
plt.show()
rprint(intervals(serial.lme, which="var-cov").corStruct, digits=2)

# %% [markdown]
# `gam` has the curves and their tests, which now allow for the correlation.
#
# ```r
# summary(serial$gam)
# plot(serial$gam, pages = 1, scale = 0)
# ```

# %%
print(summary(serial.gam))
plot(serial.gam, pages=1, scale=0)
plt.show()

# %% [markdown]
# ## A curve for each diet, and a line for each chick
#
# Fifty chicks on four diets were weighed up to twelve times. Each diet gets a curve, and each chick its own level and
# rate of growth. A chick that is ahead of its line one day is still ahead two days later, so the errors are correlated
# in continuous time.
#
# ```r
# chicks <- gamm(log(weight) ~ Diet + s(Time, by = Diet, k = 6), random = list(Chick = ~ Time),
#                data = ChickWeight, method = "REML")
# lasting <- gamm(log(weight) ~ Diet + s(Time, by = Diet, k = 6), random = list(Chick = ~ Time - 1),
#                 correlation = corCAR1(form = ~ Time), data = ChickWeight, method = "REML")
# AIC(chicks$lme, lasting$lme)
# ```

# %%
weights = data("ChickWeight")
chicks = gamm("log(weight) ~ Diet + s(Time, by=Diet, k=6)", weights, random={"Chick": "~ Time"}, method="REML")
lasting = update(chicks, random={"Chick": "~ Time - 1"}, correlation=corCAR1(form="~ Time"))
rprint(AIC(chicks.lme, lasting.lme))

# %% [markdown]
# The second model does far better, and needs no level for each chick, since all hatch at much the same weight.
# `predict` on the part `gam` leaves out the random effects, so it gives the curve of a typical chick on each diet.
#
# ```r
# days <- data.frame(Time = 0:21, Diet = "1")
# predict(lasting$gam, days, se.fit = TRUE)
# ```

# %%
_, panels = plt.subplots(1, 4, figsize=(10, 3.2), sharey=True, layout="constrained")
for panel, (diet, rows) in zip(panels, weights.groupby("Diet", observed=True)):
    for _, chick in rows.groupby("Chick", observed=True):
        panel.plot(chick.Time, chick.weight, color="0.8", linewidth=0.7)
    days = pd.DataFrame({"Time": range(22), "Diet": diet})
    curve = predict(lasting.gam, days, se_fit=True)
    lower, upper = np.exp(curve.fit - 2 * curve.se_fit), np.exp(curve.fit + 2 * curve.se_fit)
    panel.fill_between(days.Time, lower, upper, alpha=0.4, zorder=2)
    panel.plot(days.Time, np.exp(curve.fit), color="black")
    panel.set(title=f"Diet {diet}", xlabel="Day")
panels[0].set_ylabel("Weight (g)")
plt.show()
