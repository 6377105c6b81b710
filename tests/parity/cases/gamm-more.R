library(mgcv)

## case: three-random-columns
given({
  d <- data.frame(id = gl(20, 12), u = runif(240), v = runif(240), x = runif(240))
  d$y <- sin(6 * d$x) + rnorm(20)[d$id] * (1 + d$u) + 2 * rnorm(20)[d$id] * d$v + rnorm(20)[d$id] + rnorm(240) / 4
})
fit <- gamm(y ~ s(x, k = 5), random = list(id = ~ u + v), data = d, method = "REML")
value(fit$lme$logLik, 1e-8)
value(ranef(fit$lme)$id, 1e-4)
value(intervals(fit$lme)$reStruct$id, 0.03)
value(as.numeric(fitted(fit$lme, level = 1)), 1e-4)
value(anova(fit$lme)[["F-value"]], 1e-4)

## case: no-smooth
given({
  d <- data.frame(id = gl(12, 10), x = runif(120), v = runif(120, 1, 3))
  d$y <- d$x + rnorm(12)[d$id] + rnorm(120) * sqrt(d$v) / 2
})
tight <- list(rel.tol = 1e-14, sing.tol = 1e-20, x.tol = 1e-12, msMaxIter = 500, niterEM = 0, returnObject = TRUE)
v <- varFixed(~v)
fit <- gamm(y ~ x, random = list(id = ~1), weights = v, correlation = corAR1(0.3, fixed = TRUE), data = d, control = tight)
print(fit$lme, digits = 5)
fit$gam
summary(fit$gam)
print(intervals(fit$lme), digits = 3)
value(coef(fit$lme), 1e-6)
value(ranef(fit$lme), 1e-6)
value(ACF(fit$lme)$ACF, 1e-6)

## case: diagonal-and-crossed-strata
given({
  d <- data.frame(id = gl(15, 16), u = runif(240), x = runif(240), k = gl(2, 1, 240, c("b", "a")), h = gl(2, 2, 240))
  d$y <- sin(6 * d$x) + rnorm(15)[d$id] + 2 * rnorm(15)[d$id] * d$u + rnorm(240) * as.numeric(d$k) / 4
})
v <- varIdent(form = ~ 1 | k * h)
fit <- gamm(y ~ s(x, k = 6), random = list(id = pdDiag(~u)), weights = v, data = d)
value(coef(fit$lme$modelStruct$varStruct, unconstrained = FALSE, allCoef = TRUE), 1e-4)
value(coef(fit$lme$modelStruct$varStruct), 1e-4)
value(intervals(fit$lme)$reStruct$id, 0.03)
print(fit$lme$modelStruct$varStruct, digits = 3)
logLik(fit$lme)

## case: exponential-variance
given({
  d <- data.frame(x = runif(200), year = runif(200, 10, 14))
  d$y <- sin(6 * d$x) + rnorm(200) * exp(0.4 * (d$year - 14))
})
v <- varExp(form = ~year)
fit <- gamm(y ~ s(x, k = 6), weights = v, data = d, method = "REML")
summary(fit$gam)
value(fit$gam$sp, 1e-3)
value(intervals(fit$lme)$varStruct, 0.03)
value(intervals(fit$lme)$sigma, 0.03)

## case: compound-symmetry
given({
  d <- data.frame(id = factor(sort(sample(20, 150, TRUE))), x = runif(150))
  d$y <- sin(6 * d$x) + rnorm(20)[d$id] / 3 + rnorm(150) / 2
})
fit <- gamm(y ~ s(x, k = 6), correlation = corCompSymm(form = ~ 1 | id), data = d)
summary(fit$gam)
print(fit$lme$modelStruct$corStruct, digits = 4)
value(coef(fit$lme$modelStruct$corStruct), 1e-4)
value(intervals(fit$lme)$corStruct, 0.03)
value(as.numeric(resid(fit$lme, type = "normalized")), 1e-4)

## case: times-out-of-order
given({
  d <- data.frame(id = gl(12, 12), t = c(replicate(12, sample(12))), x = runif(144))
  d$y <- sin(6 * d$x) + unsplit(lapply(split(d$t, d$id), function(t) arima.sim(list(ar = 0.6), 12)[t]), d$id) / 2
})
a <- gamm(y ~ s(x, k = 6), correlation = corAR1(form = ~ t | id), data = d)
b <- gamm(y ~ s(x, k = 6), correlation = corCAR1(form = ~ t | id), data = d)
value(coef(a$lme$modelStruct$corStruct, unconstrained = FALSE), 1e-4)
value(coef(b$lme$modelStruct$corStruct), 1e-4)
value(as.numeric(resid(a$lme, type = "normalized")), 1e-4)
value(ACF(a$lme, maxLag = 4)$ACF, 1e-4)

## case: autocorrelations
given({
  x <- as.numeric(arima.sim(list(ar = c(0.6, -0.2)), 150))
  holed <- replace(x, c(3, 40, 41), NA)
})
acf(x, plot = FALSE)
pacf(x, plot = FALSE)
acf(x, lag.max = 6, type = "covariance", demean = FALSE, plot = FALSE)
print(acf(x, lag.max = 4, type = "partial", plot = FALSE), digits = 5)
value(as.numeric(acf(holed, na.action = na.pass, plot = FALSE)$acf))
value(as.numeric(pacf(holed, na.action = na.pass, plot = FALSE)$acf))
value(as.numeric(acf(x, lag.max = 500, plot = FALSE)$acf))
draws(acf(x, ci.type = "ma"))
draws(pacf(x))
fails(acf(holed), "missing")
