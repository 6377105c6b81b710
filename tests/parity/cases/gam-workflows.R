library(mgcv)

## case: a-list-of-formulas-is-checked-and-viewed
given({
  d <- data.frame(x = runif(200), z = runif(200), u = runif(200))
  d$w <- d$x + rnorm(200, sd = 0.3); d$y <- sin(5 * d$x) + d$u + rnorm(200) * exp(d$w) / 4
})
fit <- gam(list(y ~ u + s(x, bs = "cr") + s(z, bs = "cr"), ~ s(w, bs = "cr", k = 5) - 1), family = gaulss(), data = d)
value(concurvity(fit), 1e-4)
value(concurvity(fit, full = FALSE)$worst, 1e-6)
draws(vis.gam(fit, view = c("x", "w"), lp = 2))

## case: efs-control
given({
  d <- data.frame(x = runif(200), z = runif(200)); d$y <- rpois(200, exp(sin(5 * d$x) + d$z))
  whole <- gam.control(ncv.threads = 2, efs.tol = 1e-5, epsilon = 1e-10)
})
fit <- gam(y ~ s(x) + s(z), family = poisson, data = d, optimizer = "efs", control = whole)
value(fit$outer.info$score.hist, 1e-7)
fit <- gam(y ~ s(x) + s(z), family = poisson, data = d, optimizer = "efs", control = list(efs.lspmax = 4))
value(fit$sp, 1e-6)

## case: betar-moves-zeros-and-ones-only-when-asked
given({
  d <- data.frame(x = runif(200)); mu <- plogis(2.5 * sin(6 * d$x)); d$p <- round(rbeta(200, 8 * mu, 8 - 8 * mu), 2)
})
fails(gam(p ~ s(x), family = betar(), data = d), "p is 0 or 1 in")
fails(bam(p ~ s(x), family = betar(), data = d), "quasibinomial")
summary(gam(p ~ s(x), family = betar(eps = 0.005), data = d))

## case: baseline-hazard
given({
  d <- data.frame(x = runif(90), z = runif(90), s = sample(c(2, 5, 3), 90, TRUE), w = rbinom(90, 1, 0.7))
  d$t <- round(rexp(90, exp(2 * d$x)), 2) + 0.01
})
fit <- gam(t ~ x + z, family = cox.ph(), weights = w, data = d)
value(fit$family$data$tr)
value(fit$family$data$h, 1e-6)
value(fit$family$data$q, 1e-6)
value(fit$family$data$a, 1e-6)
value(fit$family$data$km)
fit <- gam(cbind(t, s) ~ x + z, family = cox.ph(), weights = w, data = d)
value(fit$family$data$tr.strat)
value(fit$family$data$tr)
value(fit$family$data$h, 1e-6)
value(fit$family$data$km)

## case: more-rows-under-gcv
given({ d <- gamSim(1, n = 700, verbose = FALSE); old <- d[1:500, ]; new <- d[501:700, ] })
fit <- bam(y ~ s(x0, bs = "cr") + s(x2, bs = "cr"), data = old, method = "GCV.Cp")
value(fitted(bam.update(fit, new)), 1e-9)

## case: an-indefinite-information
given({ d <- MASS::mcycle; d$u <- runif(133) })
fit <- gam(list(accel ~ s(times, k = 20, bs = "ad"), ~ s(times)), family = gaulss(), data = d, sp = c(0.03, 1e-6, 1e-6, 0.02, 3, 0.01))
value(sum(fit$edf), 1e-5)
value(predict(fit, se.fit = TRUE)$se.fit, 1e-4)
fit <- gam(list(accel ~ s(times, k = 20), ~ te(times, u, k = c(9, 4))), family = gaulss(), data = d, sp = c(1e-4, 0.1, 50))
value(sum(fit$edf), 1e-5)
value(predict(fit, se.fit = TRUE)$se.fit, 1e-4)
