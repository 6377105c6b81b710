library(mgcv)

## case: matrix-covariates
given({
  lag <- matrix(runif(120 * 5), 120); dose <- matrix(rnorm(120 * 5), 120); depth <- matrix(rep(1:5, each = 120), 120)
  d <- data.frame(y = rowSums(dose * sin(4 * lag)) + rowSums(cos(5 * lag)) + rnorm(120, sd = 0.3))
})
fit <- gam(y ~ s(lag, by = dose) + s(lag, bs = "cr", k = 6), data = d, method = "REML")
summary(fit)
value(fit$sp, 1e-5)
value(fitted(gam(y ~ te(lag, depth, by = dose, k = c(5, 3)), data = d)), 1e-6)

## case: adaptive-surface
given({ d <- data.frame(x = runif(250), z = runif(250)); d$y <- sin(5 * d$x) * d$z + rnorm(250, sd = 0.1) })
value(coef(gam(y ~ s(x, z, bs = "ad", k = c(6, 7), m = 1), data = d, sp = 0.5)), 1e-7)
value(coef(gam(y ~ s(x, z, bs = "ad", k = c(6, 7), m = c(3, 4)), data = d, sp = 1:12)), 1e-7)
value(coef(gam(y ~ s(x, z, bs = "ad", k = 7), data = d, sp = 1:9)), 1e-7)

## case: adaptive-other-bases
value(coef(gam(accel ~ s(times, bs = "ad", k = 15, m = 4, xt = list(bs = "cr")), data = mcycle, sp = 1:4)), 1e-7)
value(coef(gam(accel ~ s(times, bs = "ad", k = 15, m = 4, xt = list(bs = "cc")), data = mcycle, sp = 1:4)), 1e-7)
value(coef(gam(accel ~ s(times, bs = "ad", k = 15, m = 3, xt = list(bs = "cp")), data = mcycle, sp = 1:3)), 1e-7)

## case: whole-knot-vectors
given({
  new <- data.frame(times = c(-10, 2.4, 30, 57.6, 75))
  uneven <- c(-9, -5, -2, 1, 12, 18, 25, 40, 60, 65, 70, 80)
})
for_ps <- gam(accel ~ s(times, bs = "ps", k = 8), knots = list(times = uneven), data = mcycle)
value(predict(for_ps, new, type = "lpmatrix"), 1e-10)
for_bs <- gam(accel ~ s(times, bs = "bs", k = 8), knots = list(times = uneven), data = mcycle)
value(predict(for_bs, new), 1e-6)
for_cp <- gam(accel ~ s(times, bs = "cp", k = 11), knots = list(times = uneven), data = mcycle)
value(predict(for_cp, new, type = "lpmatrix"), 1e-10)
for_cc <- gam(accel ~ s(times, bs = "cc", k = 5), knots = list(times = c(5, 15, 22, 30, 50)), data = mcycle)
value(predict(for_cc, new, type = "lpmatrix"), 1e-10)
for_gp <- gam(accel ~ s(times, bs = "gp", k = 8), knots = list(times = uneven), data = mcycle)
value(predict(for_gp, new), 1e-6)
linear <- gam(accel ~ s(times, bs = "bs", m = c(1, 1)), data = mcycle)
value(predict(linear, new), 1e-6)

## case: high-penalty-orders
given(new <- data.frame(times = c(0, 12, 30, 60)))
value(predict(gam(accel ~ s(times, m = 4, k = 12), data = mcycle, sp = 0.1), new), 1e-5)
value(predict(gam(accel ~ s(times, m = 5, k = 12), data = mcycle, sp = 0.1), new), 1e-4)

## case: regions
given({
  d <- data.frame(area = factor(sample(c("a", "b", "c", "e"), 90, TRUE)))
  d$y <- as.numeric(d$area) + rnorm(90)
  square <- function(x, y) cbind(x + c(0, 1, 1, 0), y + c(0, 0, 1, 1))
  shapes <- list(a = square(0, 0), b = square(1, 0), c = square(2, 0), d = square(2, 1), e = square(3, 2))
  every <- factor(letters[1:5])
  chain <- crossprod(diff(diag(4)))
})
fit <- gam(y ~ s(area, bs = "mrf", xt = list(polys = shapes)), knots = list(area = every), data = d, method = "REML")
value(coef(fit), 1e-6)
draws(plot(fit))
value(fitted(gam(y ~ s(area, bs = "mrf", k = 3, xt = list(polys = shapes)), knots = list(area = every), data = d)), 1e-6)
value(coef(gam(y ~ s(area, bs = "mrf", xt = list(penalty = chain)), data = d)), 1e-6)
value(coef(gam(y ~ s(area, bs = "re", xt = list(S = list(chain), rank = 3)) - 1, data = d, sp = 2)), 1e-6)

## case: two-factors-sum-to-zero
given({
  d <- data.frame(x = runif(240), a = factor(rep(1:2, 120)), b = factor(rep(1:3, each = 80)))
  d$y <- sin(4 * d$x * as.numeric(d$b)) * as.numeric(d$a) + rnorm(240, sd = 0.3)
})
fit <- gam(y ~ s(x, bs = "cr") + s(a, b, x, bs = "sz", k = 5, xt = "cr", id = 1), data = d, method = "REML")
summary(fit)
value(coef(fit), 1e-6)
draws(plot(fit))

## case: linked-and-zero-sp
fit <- gam(medv ~ te(lstat, rm, id = 1, k = 4) + te(dis, nox, id = 1, k = 4) + s(age, sp = 0), data = Boston)
value(log(fit$full.sp), 1e-5)
value(fitted(fit), 1e-6)
apart <- gam(medv ~ s(lstat, id = 1) + s(rm, id = 1, k = 6), data = Boston, control = list(idLinksBases = FALSE))
value(fitted(apart), 1e-6)
value(gam(medv ~ s(lstat), data = Boston, control = list(scalePenalty = FALSE))$sp, 1e-5)
value(predict(gam(medv ~ te(lstat, rm, pc = c(10, 6)), data = Boston), Boston[1:3, ], type = "terms"), 1e-6)

## case: three-margins
fit <- gam(medv ~ t2(lstat, rm, dis, k = 3, full = TRUE), data = Boston, sp = 1:19)
value(names(fit$full.sp))
value(fitted(fit), 1e-6)
fit <- gam(medv ~ te(lstat, rm) + te(lstat, rm, dis, k = 3), data = Boston, sp = 1:5)
value(fitted(fit), 1e-6)

## case: bam-sample-of-rows
given({
  d <- gamSim(4, n = 900, verbose = FALSE); d$site <- factor(sample(30, 900, TRUE)); d$w <- runif(900, 1, 2)
})
fit <- bam(y ~ fac + s(x2, by = fac, bs = "cr") + te(x0, x1, k = 8) + s(site, bs = "re"), data = d, chunk.size = 300)
value(coef(fit), 1e-5)
fit <- bam(y ~ site + s(x2, bs = "ps") + s(x0, fac, bs = "fs", k = 5, m = 1), data = d, weights = w, discrete = 100)
value(fitted(fit), 1e-6)
value(predict(fit, d[1:5, ], type = "terms", se.fit = TRUE), 1e-5)

## case: check-draws
given({
  d <- gamSim(1, n = 80, verbose = FALSE)
  d$count <- rnbinom(80, 3, mu = exp(d$f / 5)); d$size <- rgamma(80, 4, scale = exp(d$f / 8))
})
draws(qq.gam(gam(count ~ s(x2), family = poisson, data = d)))
draws(qq.gam(gam(count ~ s(x2), family = nb, data = d), rep = 3))
draws(qq.gam(gam(count ~ s(x2), family = tw, data = d)))
draws(qq.gam(gam(size ~ s(x2), family = Gamma(link = "log"), data = d), rep = 4))
draws(qq.gam(gam(size ~ s(x2), family = inverse.gaussian(link = "log"), data = d)))
draws(qq.gam(gam(y ~ s(x2), family = scat, data = d)))
draws(qq.gam(gam(count ~ s(x2), family = quasipoisson, data = d)))
value(k.check(gam(y ~ s(x0, x1, k = 10) + te(x2, x3, k = 4), data = d), n.rep = 30), 1e-6)
value(runif(2))

## case: factor-smooth-scales
given({
  d <- gamSim(4, n = 150, scale = 1, verbose = FALSE)
  d$u <- round(rexp(150), 1)
})
gam.vcomp(gam(y ~ s(x2, fac, bs = "fs", m = 1, k = 6), data = d, method = "REML"))
bam(y ~ s(u, fac, bs = "sz", k = 5, id = 1) + s(x2, bs = "cr") + poly(x1, 2), data = d, discrete = 50)
value(coef(bam(y ~ s(x2, bs = "cr") + t2(x0, x1, k = 3), data = d, weights = u + 1, discrete = 50))[1:10], 1e-5)
