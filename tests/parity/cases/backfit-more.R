library(gam)

## case: traces
both <- gam(Ozone ~ s(Wind) + lo(Temp) + Day, data = airquality, trace = TRUE, maxit = 2, bf.maxit = 3)
value(both$bf.iter)
logLik(both)
splines <- gam(am ~ s(wt, 2) + hp:factor(vs), family = binomial, data = mtcars, trace = TRUE, maxit = 2)
summary(splines)
value(predict(splines, type = "terms"), 1e-6)
plain <- gam(mpg ~ wt, data = mtcars, trace = TRUE)
fails(gam(mpg ~ s(wt) * am, data = mtcars), "interaction")

## case: known-dispersion
fit <- gam(mpg ~ s(wt, 3) + hp, data = mtcars)
summary(fit, dispersion = 3)
summary(fit, dispersion = 0)
line <- gam(mpg ~ wt + hp, data = mtcars)
anova(line, fit, test = "Cp")
anova(lm(mpg ~ wt + hp, data = mtcars), fit)
anova(glm(mpg ~ wt + hp, data = mtcars), fit)
AIC(line, fit)
value(fit$effects[1:3], 1e-6)
value(summary(fit)$df, 1e-6)

## case: few-distinct-values
given(d <- data.frame(x = rep(0:7, 6), z = rnorm(48), y = rnorm(48)))
fit <- gam(y ~ lo(x) + z + I(2 * z), data = d)
fit
value(coef(fit))
value(fit$var)

## case: search-path
given(air <- na.omit(airquality))
start <- gam(Ozone ~ Wind + Day, data = air)
best <- step.Gam(start, list(~1 + Wind + s(Wind, 3), ~1 + Solar.R + lo(Solar.R), ~1 + Temp), trace = 2)
best$anova
print(best$anova, digits = 4)
best
step.Gam(best, list(~1 + Day, ~1 + Wind + s(Wind, 3)), direction = "backward")

## case: plots-and-the-stream
fit <- gam(mpg ~ s(log(wt)) + factor(cyl) + I(am == 1) + hp + poly(disp, 2), data = mtcars)
parts <- preplot(fit)
value(parts, 1e-6)
draws(plot(fit, se = TRUE))
value(runif(1), 0)
draws(plot(fit, rugplot = FALSE))
value(runif(1), 0)

## case: residuals-before-the-last-sweep
fit <- gam(Volume ~ lo(Height, span = 0.8) + s(Girth), data = trees, bf.maxit = 2)
value(residuals(fit, "working"), 1e-7)
value(fit$nl.chisq, 1e-7)

## case: filled-gaps
given({
  air <- transform(airquality, Month = factor(Month), Level = cut(Day, 3, ordered_result = TRUE))
  air$Wind[c(2, 9, 30)] <- NA
  air$Month[c(1, 12, 40)] <- NA
  air$Level[c(3, 13)] <- NA
})
fit <- gam(Ozone ~ s(Solar.R) + s(Wind, 3) + Month + Level, data = air, na.action = na.gam.replace)
fit
summary(fit)
value(coef(fit), 1e-6)
value(fitted(fit), 1e-6)
value(predict(fit, type = "terms", se.fit = TRUE)$se.fit, 1e-6)
draws(plot(fit, se = TRUE))
local <- gam(Ozone ~ lo(Solar.R) + lo(Wind, Temp), data = air, weights = Day, na.action = na.gam.replace)
summary(local)
value(fitted(local), 1e-6)
mixed <- gam(Ozone ~ s(Solar.R) + lo(Temp) + Wind, family = poisson, data = air, na.action = na.gam.replace)
mixed
value(fitted(mixed), 1e-6)

## case: table-of-the-linear-part
summary.glm(gam(mpg ~ s(wt, 2) + hp + factor(am), data = mtcars))
value(coef(summary.glm(gam(carb ~ lo(hp, span = 0.8) + s(wt, 2) + am, family = poisson, data = mtcars))), 1e-6)

## case: scope-of-all-columns
given(motors <- transform(mtcars[c("mpg", "wt", "hp", "am")], am = factor(am)))
scope <- gam.scope(motors, arg = c("df=2", "df=4"))
value(gam.scope(motors, 2, "lo", "span=0.7", form = FALSE))
best <- step.Gam(gam(mpg ~ wt, data = motors), scope, parallel = TRUE)
best$anova

## case: termplot-of-smooths
fit <- gam(mpg ~ s(log(wt), 3) + lo(hp) + qsec, data = mtcars)
value(termplot(fit, plot = FALSE, se = TRUE), 1e-6)
