library(mgcv)
# R's own start for a general family depends on rounding.
# Where the path or the last digits would show that, a case gives the start by in.out=.

## case: gaulss-mcycle
given(new <- data.frame(times = c(3, 14, 21, 32, 55)))
fit <- gam(list(accel ~ s(times, k = 20), ~ s(times)), family = gaulss(), data = mcycle)
fit
summary(fit)
value(update(fit, in.out = list(sp = c(0.001, 1), scale = 1))$outer.info$score.hist, 1e-7)
value(log(fit$sp), 1e-3)
value(fitted(fit), 1e-4)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)
logLik(fit)

## case: gaulss-parametric-terms
given({
  d <- data.frame(x = runif(220), z = runif(220), g = factor(sample(c("a", "b", "c"), 220, TRUE)))
  d$y <- sin(5 * d$x) + as.numeric(d$g) / 2 + rnorm(220) * exp(-1.2 + sin(4 * d$z) / 2 + (d$g == "c") / 2)
  new <- d[1:4, ]
})
fit <- gam(list(y ~ g + s(x, bs = "cr"), ~ g + x + s(z, bs = "cr", k = 6)), family = gaulss, data = d)
summary(fit)
anova(fit)
value(coef(fit), 1e-4)
value(fit$edf, 1e-4)
value(predict(fit, new, type = "terms", se.fit = TRUE), 1e-4)
value(predict(fit, new, type = "lpmatrix"), 1e-9)
value(predict(fit, new, exclude = "s.1(z)"), 1e-4)
value(fit$nsdf)

## case: gaulss-log-link
given({
  d <- data.frame(x = runif(160), z = runif(160))
  d$y <- exp(2.5 + sin(6 * d$x) / 2) + rnorm(160) * (0.5 + exp(cos(6 * d$z)))
})
fit <- gam(list(y ~ s(x, bs = "cr"), ~ s(z, bs = "cr", k = 6)), family = gaulss(link = list("log", "logb"), b = 0.5), data = d)
summary(fit)
value(residuals(fit), 1e-4)
value(residuals(fit, type = "response"), 1e-4)
value(deviance(fit), 1e-5)
value(fit$null.deviance, 1e-4)

## case: gaulss-offsets-and-missing
given({
  d <- data.frame(x = runif(160), base = rnorm(160), size = runif(160, 0.5, 3))
  d$y <- d$base + cos(5 * d$x) + rnorm(160) * d$size * exp(sin(5 * d$x)) / 5
  d$x[c(4, 30)] <- NA; d$size[77] <- NA
  new <- data.frame(x = c(0.1, NA, 0.8), base = c(0, 1, 2), size = c(1, 1, 2))
})
fit <- gam(list(y ~ s(x) + offset(base), ~ s(x, k = 6) + offset(log(size))), family = gaulss(), data = d, na.action = na.exclude)
fit
value(summary(fit)$p.table, 1e-4)
value(residuals(fit), 1e-4)
value(predict(fit, new, type = "response"), 1e-4)

## case: gaulss-tensor-select
given({
  d <- data.frame(x = runif(300), z = runif(300), u = runif(300))
  d$y <- 2 * exp(-8 * (d$x - 0.4)^2 - 6 * (d$z - 0.6)^2) + rnorm(300) * exp(-1.5 + sin(5 * d$u) / 1.5)
  new <- d[1:5, ]
})
fit <- gam(list(y ~ te(x, z), ~ s(u)), family = gaulss(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(1, 1, 1), scale = 1))$outer.info$score.hist, 1e-7)
value(predict(fit, new, se.fit = TRUE), 1e-4)
picked <- gam(list(y ~ te(x, z), ~ s(u) + s(x, k = 5)), family = gaulss(), data = d, select = TRUE)
value(names(picked$sp))
value(predict(picked, new), 1e-4)
value(picked$gcv.ubre, 1e-6)

## case: gaulss-random-effects
given({
  d <- data.frame(x = runif(240), site = factor(rep(letters[1:12], 20)))
  d$y <- sin(6 * d$x) + rnorm(12, sd = 0.6)[d$site] + rnorm(240) * exp(-1 + rnorm(12, sd = 0.4)[d$site])
})
fit <- gam(list(y ~ s(x) + s(site, bs = "re"), ~ s(site, bs = "re")), family = gaulss(), data = d)
summary(fit)
value(log(fit$sp), 1e-3)
value(sp.vcov(fit), 1e-4)

## case: gaulss-fixed-and-linked
given({
  d <- data.frame(x = runif(200), z = runif(200))
  d$y <- sin(6 * d$x) + cos(5 * d$z) + rnorm(200) * exp(-1 + sin(6 * d$x) / 2)
})
fixed <- gam(list(y ~ s(x) + s(z), ~ s(x, k = 6)), family = gaulss(), data = d, sp = c(0.05, -1, 0.3))
fixed
value(fixed$full.sp, 1e-4)
linked <- gam(list(y ~ s(x, id = 1) + s(z, id = 1), ~ s(x, k = 6)), family = gaulss(), data = d)
linked
value(summary(linked)$s.table, 1e-3)
value(linked$sp, 1e-4)
gam(list(y ~ s(x) + s(z), ~ s(x, k = 6)), family = gaulss(), data = d, sp = c(0.05, 0.2, 0.3))
gam(list(y ~ s(x) + s(z), ~ s(x, k = 6)), family = gaulss(), data = d, gamma = 1.5)

## case: gaulss-no-smooths
fit <- gam(list(dist ~ speed, ~ speed), family = gaulss(), data = cars)
fit
value(coef(fit), 1e-4)
value(vcov(fit), 1e-4)
value(logLik(fit), 1e-8)

## case: gaulss-comparison
given(d <- Boston[seq(1, 506, 2), c("medv", "lstat", "rm")])
constant <- gam(list(medv ~ s(lstat) + s(rm), ~ 1), family = gaulss(), data = d, in.out = list(sp = c(0.1, 0.1), scale = 1))
varying <- gam(list(medv ~ s(lstat) + s(rm), ~ s(lstat)), family = gaulss(), data = d, in.out = list(sp = c(0.1, 0.1, 1), scale = 1))
constant
value(AIC(constant, varying), 1e-4)
anova(constant, varying, test = "Chisq")

## case: gaulss-covariances
given({
  d <- data.frame(x = runif(150))
  d$y <- sin(6 * d$x) + rt(150, 8) * exp(-1.3 + cos(5 * d$x) / 1.5)
  new <- data.frame(x = c(0.1, 0.5, 0.9))
})
fit <- gam(list(y ~ s(x, bs = "cr", k = 6), ~ s(x, bs = "cr", k = 5)), family = gaulss(), data = d)
value(vcov(fit), 1e-4)
value(vcov(fit, freq = TRUE), 1e-4)
value(vcov(fit, unconditional = TRUE), 1e-4)
value(vcov(fit, sandwich = TRUE), 1e-4)
value(fit$edf1, 1e-4)
value(sum(fit$edf2), 1e-4)
value(fit$outer.info$hess, 1e-4)
value(predict(fit, new, se.fit = TRUE, unconditional = TRUE), 1e-4)

## case: gaulss-checks-and-plots
given({
  d <- data.frame(x = runif(150), z = runif(150))
  d$y <- sin(6 * d$x) + d$z + rnorm(150) * exp(-1.3 + cos(5 * d$z) / 1.5)
})
fit <- gam(list(y ~ z + s(x), ~ s(z)), family = gaulss(), data = d)
set.seed(4)
value(k.check(fit), 1e-4)
draws(plot(fit, pages = 1, all.terms = TRUE, seWithMean = TRUE))
set.seed(5)
draws(qq.gam(fit))
value(runif(1))
draws(gam.check(fit))

## case: gaulss-efs
given(new <- data.frame(times = c(3, 14, 21, 32, 55)))
fit <- gam(list(accel ~ s(times, k = 15), ~ s(times, k = 8)), family = gaulss(), data = mcycle, optimizer = "efs", in.out = list(sp = c(0.0001, 0.01), scale = 1))
summary(fit)
value(fit$outer.info$score.hist, 1e-6)
value(log(fit$sp), 1e-4)
value(predict(fit, new), 1e-5)
value(predict(update(fit, in.out = NULL), new), 5e-3)

## case: multinom-three-classes
given({
  d <- data.frame(x = runif(400), z = runif(400))
  p <- cbind(1, exp(2 * sin(5 * d$x)), exp(3 * cos(4 * d$z) - d$x))
  d$y <- apply(p, 1, function(row) sample(0:2, 1, prob = row))
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x) + s(z), ~ s(x) + s(z)), family = multinom(K = 2), data = d)
fit
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1, 0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(predict(fit, new, type = "response"), 1e-4)
value(residuals(fit), 1e-4)

## case: multinom-shared-term
given({
  d <- data.frame(x = runif(400), z = runif(400), g = factor(sample(c("u", "v"), 400, TRUE)))
  common <- 1.5 * sin(6 * d$z)
  p <- cbind(1, exp(common + 2 * cos(5 * d$x)), exp(common + (d$g == "v")), exp(2 * d$x - 1))
  d$y <- apply(p, 1, function(row) sample(0:3, 1, prob = row))
  new <- d[1:4, c("x", "z", "g")]
})
fit <- gam(list(y ~ s(x), ~ g, ~ x, 1 + 2 ~ s(z) - 1), family = multinom(K = 3), data = d)
summary(fit)
value(fit$sp, 1e-4)
value(predict(fit, new), 1e-4)
value(predict(fit, new, type = "response"), 1e-4)

## case: multinom-two-classes
given({ d <- MASS::Pima.tr[, c("glu", "age", "bmi")]; d$y <- as.numeric(MASS::Pima.tr$type == "Yes") })
fit <- gam(list(y ~ glu + s(age, bs = "cr") + s(bmi, bs = "cr")), family = multinom(K = 1), data = d)
summary(fit)
value(coef(fit), 1e-4)

## case: multinom-wage
given({
  d <- ISLR::Wage[1:700, c("age", "wage")]
  d$y <- c(0, 1, 2, 2, 2)[ISLR::Wage$maritl[1:700]]
  new <- data.frame(age = c(22, 40, 65), wage = c(60, 110, 150))
})
fit <- gam(list(y ~ s(age) + s(wage, k = 6), ~ s(age) + wage), family = multinom(K = 2), data = d)
summary(fit)
anova(fit)
value(predict(fit, new, type = "response"), 1e-4)
draws(plot(fit, pages = 1))

## case: cox-veteran
given({
  d <- survival::veteran[, c("time", "status", "karno", "age", "celltype")]
  new <- data.frame(time = c(0.5, 30, 100, 250, 1200), karno = c(60, 40, 70, 90, 80), age = 60, celltype = d$celltype[c(1, 20, 50, 60, 1)])
})
fit <- gam(time ~ celltype + s(karno, bs = "cr", k = 6) + s(age, bs = "cr", k = 6), family = cox.ph(), weights = status, data = d, in.out = list(sp = c(100, 100), scale = 1))
fit
summary(fit)
value(fit$outer.info$score.hist, 1e-7)
value(fitted(update(fit, in.out = NULL)), 2e-3)
value(fitted(fit), 1e-4)
value(fit$linear.predictors, 1e-4)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)
logLik(fit)

## case: cox-strata
given({
  d <- data.frame(x = runif(240), z = runif(240), stratum = rep(1:3, 80))
  life <- rweibull(240, d$stratum / 2 + 0.5, exp(-sin(6 * d$x) - d$z)); end <- runif(240, 0.3, 4)
  d$time <- round(pmin(life, end), 2) + 0.01; d$status <- as.numeric(life < end)
  new <- data.frame(time = c(0.2, 0.6, 0.6, 1.5), stratum = c(1, 2, 3, 1), x = c(0.2, 0.5, 0.7, 0.9), z = 0.5)
})
fit <- gam(cbind(time, stratum) ~ s(x) + z, family = cox.ph, weights = status, data = d)
fit
anova(fit)
value(fit$linear.predictors, 1e-4)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)

## case: cox-residuals
given({
  d <- data.frame(x = runif(90), z = rnorm(90))
  life <- rexp(90, exp(1.5 * cos(5 * d$x) + d$z / 2)); end <- rexp(90, 0.3)
  d$time <- pmin(life, end); d$status <- as.numeric(life < end)
})
fit <- gam(time ~ z + s(x, bs = "cr", k = 5), family = cox.ph(), weights = status, data = d)
value(residuals(fit), 1e-4)
value(residuals(fit, type = "martingale"), 1e-4)
value(residuals(fit, type = "schoenfeld"), 1e-4)
value(residuals(fit, type = "score"), 1e-4)
value(fit$null.deviance, 1e-7)
draws(plot(fit))

## case: cox-linear-with-ties
given({ d <- MASS::gehan; d$status <- d$cens })
fit <- gam(time ~ treat, family = cox.ph(), weights = status, data = d)
value(coef(fit), 1e-6)
value(vcov(fit), 1e-6)
value(logLik(fit), 1e-8)

## case: cox-frailty
given({
  d <- na.omit(survival::lung[, c("time", "status", "age", "sex", "inst", "wt.loss")])
  d$status <- d$status - 1; d$inst <- factor(d$inst)
  d$time <- round(d$time * exp(rnorm(nlevels(d$inst), sd = 0.6)[d$inst])) + 1
})
fit <- gam(time ~ sex + age + s(inst, bs = "re"), family = cox.ph(), weights = status, data = d)
summary(fit)
value(coef(fit), 1e-4)

## case: ziplss
given({
  d <- data.frame(x = runif(350), z = runif(350))
  rate <- exp(1 + sin(5 * d$x))
  d$y <- rbinom(350, 1, 1 - exp(-exp(1.2 * cos(5 * d$z)))) * qpois(runif(350, dpois(0, rate), 1), rate)
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x), ~ s(z)), family = ziplss(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(predict(fit, new, type = "response"), 1e-4)
value(residuals(fit), 1e-4)

## case: gammals
given({
  d <- data.frame(x = runif(250), z = runif(250))
  shape <- exp(1.5 + sin(5 * d$z)); d$y <- rgamma(250, shape, shape / exp(1 + cos(6 * d$x)))
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x), ~ s(z)), family = gammals(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(fitted(fit)[1:5, ], 1e-4)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)
value(residuals(fit, type = "pearson"), 1e-4)

## case: gevlss
given({
  d <- data.frame(x = runif(350), z = runif(350))
  d$y <- 2 * sin(5 * d$x) + exp(-0.5 + cos(5 * d$z) / 2) * ((-log(runif(350)))^-0.15 - 1) / 0.15
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x), ~ s(z), ~ 1), family = gevlss(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)
value(residuals(fit), 1e-4)

## case: gumbls
given({
  d <- data.frame(x = runif(220), z = runif(220))
  d$y <- 3 + 2 * sin(5 * d$x) - exp(-0.5 + cos(5 * d$z) / 1.5) * log(-log(runif(220)))
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x), ~ s(z)), family = gumbls(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(fitted(fit)[1:5, ], 1e-4)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(residuals(fit), 1e-4)

## case: twlss
given({
  d <- data.frame(x = runif(250), z = runif(250))
  d$y <- rTweedie(exp(1 + sin(5 * d$x)), p = 1.4, phi = 1.2) * exp(cos(5 * d$z) / 2)
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(y ~ s(x) + s(z), ~ 1, ~ z), family = twlss(), data = d, in.out = list(sp = c(0.1, 0.1), scale = 1))
summary(fit)
value(fit$outer.info$score.hist, 1e-6)
value(predict(fit, new, type = "response"), 1e-5)
value(predict(update(fit, in.out = NULL), new), 1e-2)

## case: shash
given({
  d <- data.frame(x = runif(400))
  d$y <- 2 * sin(5 * d$x) + exp(-0.7 + cos(5 * d$x) / 2) * 0.9 * sinh((asinh(rnorm(400)) + 0.4) / 0.9)
  new <- data.frame(x = c(0.1, 0.5, 0.9))
})
fit <- gam(list(y ~ s(x), ~ s(x, k = 7), ~ 1, ~ 1), family = shash(), data = d)
summary(fit)
value(update(fit, in.out = list(sp = c(0.1, 0.1), scale = 1))$outer.info$score.hist, 1e-7)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-4)
logLik(fit)

## case: mvn-two-responses
given({
  d <- data.frame(x = runif(180), z = runif(180)); e <- rnorm(180)
  d$u <- sin(6 * d$x) + 0.4 * e; d$v <- cos(5 * d$z) + d$x + 0.3 * e + rnorm(180, sd = 0.3)
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(u ~ s(x), v ~ s(z) + x), family = mvn(d = 2), data = d, in.out = list(sp = c(0.1, 0.1), scale = 1))
fit
summary(fit)
value(fit$outer.info$score.hist, 1e-4)
value(fitted(update(fit, in.out = NULL)), 1e-3)
value(fit$family$data$R, 1e-5)
value(predict(fit, new, se.fit = TRUE), 1e-4)
value(residuals(fit), 1e-4)

## case: mvn-shared-term
given({
  d <- data.frame(x = runif(150), z = runif(150)); e <- rnorm(150)
  d$a <- sin(6 * d$x) + 0.4 * e; d$b <- sin(6 * d$x) + cos(5 * d$z) + 0.2 * e + rnorm(150, sd = 0.3); d$c <- d$z - 0.3 * e + rnorm(150, sd = 0.5)
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(list(a ~ 1, b ~ s(z), c ~ z, 1 + 2 ~ s(x) - 1), family = mvn(d = 3), data = d, in.out = list(sp = c(0.1, 0.1), scale = 1))
summary(fit)
value(fit$family$data$R, 1e-5)
value(predict(fit, new), 1e-4)

## case: efs-ordinary-families
given({
  d <- data.frame(x = runif(200), z = runif(200))
  d$count <- rnbinom(200, mu = exp(1.5 + sin(6 * d$x) + cos(4 * d$z) / 2), size = 6)
})
counts <- gam(count ~ s(x) + s(z), family = poisson, data = d, method = "REML", optimizer = "efs")
summary(counts)
value(counts$outer.info$score.hist, 1e-6)
roots <- gam(sqrt(count) ~ s(x) + s(z), data = d, method = "REML", optimizer = "efs")
summary(roots)
value(roots$outer.info$score.hist, 1e-6)
value(fitted(gam(count ~ s(x) + s(z), family = nb(), data = d, method = "REML", optimizer = "efs")), 1e-4)

## case: bfgs
given(d <- Boston[seq(2, 506, 2), c("medv", "lstat", "rm")])
fit <- gam(medv ~ s(lstat) + s(rm), data = d, method = "REML", optimizer = c("outer", "bfgs"))
summary(fit)
value(fit$outer.info$score.hist, 1e-6)
value(log(fit$sp), 1e-4)

## case: simulated-quantiles
given({
  d <- data.frame(x = runif(120)); d$y <- rgamma(120, 5, 5 / exp(sin(4 * d$x)))
  d$count <- rpois(120, 3 * d$y) * rbinom(120, 1, 0.7); d$kind <- sample(0:2, 120, TRUE)
})
set.seed(1)
draws(qq.gam(gam(list(y ~ x, ~ x), family = gammals(), data = d)))
draws(qq.gam(gam(list(y ~ x, ~ x), family = gumbls(), data = d)))
draws(qq.gam(gam(list(count ~ x, ~ x), family = ziplss(), data = d)))
draws(qq.gam(gam(list(kind ~ x, ~ x), family = multinom(K = 2), data = d)))
value(runif(1))

## case: knots-exclusions-and-limits
given({
  d <- data.frame(x = runif(200), z = runif(200), g = factor(sample(c("a", "b"), 200, TRUE)))
  d$y <- sin(5 * d$x) * as.numeric(d$g) + rnorm(200) * exp(sin(2 * pi * d$z) / 2 - 1)
  new <- d[1:4, ]
})
fit <- gam(list(y ~ g + s(x, by = g, bs = "cr", k = 6), ~ g + s(z, bs = "cc", k = 6)), family = gaulss(), data = d, knots = list(z = c(0, 1)), in.out = list(sp = c(1, 1, 1), scale = 1))
summary(fit)
value(predict(fit, new, exclude = "g"), 1e-5)
value(predict(fit, new, terms = "s.1(z)"), 1e-5)
value(predict(fit, new, se.fit = 0.9), 1e-5)
value(predict(fit, new, type = "response", se.fit = 0.9)$fit, 1e-5)

## case: mvn-basis-check
given({
  d <- data.frame(x = runif(100), z = runif(100)); d$u <- sin(6 * d$x) + rnorm(100) / 3; d$v <- d$u / 2 + sin(5 * d$z) + rnorm(100) / 3
})
fit <- gam(list(u ~ s(x), v ~ s(z)), family = mvn(d = 2), data = d, in.out = list(sp = c(0.1, 0.1), scale = 1))
set.seed(1)
value(k.check(fit), 1e-4)
value(AIC(fit), 1e-5)
