library(mgcv)

## case: ocat
given({
  d <- data.frame(x = runif(300), z = runif(300))
  d$y <- findInterval(2 * sin(5 * d$x) + 2 * d$z + rlogis(300), c(-0.5, 1, 2.8)) + 1
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(y ~ s(x) + z, family = ocat(R = 4), data = d)
fit
summary(fit)
value(fit$outer.info$score.hist, 1e-7)
value(fit$family$getTheta(TRUE), 1e-6)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-5)
value(residuals(fit), 1e-5)
value(residuals(fit, type = "response"))
logLik(fit)

## case: ocat-weights-and-fixed-cuts
given({
  d <- MASS::housing; d$y <- as.integer(d$Sat); d$w <- d$Freq
  e <- data.frame(x = runif(200)); e$y <- findInterval(2 * cos(5 * e$x) + rlogis(200), c(-1, 0.5)) + 1
})
fit <- gam(y ~ Infl + Type + Cont, family = ocat(R = 3), weights = w, data = d)
summary(fit)
anova(fit)
summary(gam(y ~ s(x), family = ocat(theta = 1.5), data = e, method = "ML"))

## case: ziP
given({
  d <- data.frame(x = runif(300), z = runif(300))
  level <- 0.5 + sin(5 * d$x) + d$z / 2
  d$y <- rbinom(300, 1, 1 - exp(-exp(-0.6 + 0.8 * level))) * qpois(runif(300, dpois(0, exp(level)), 1), exp(level))
  new <- data.frame(x = c(0.1, 0.5, 0.9), z = c(0.8, 0.2, 0.5))
})
fit <- gam(y ~ s(x) + z, family = ziP(), data = d)
summary(fit)
value(fit$outer.info$score.hist, 1e-7)
value(fit$family$getTheta(TRUE), 1e-5)
value(predict(fit, new, type = "response", se.fit = TRUE), 1e-5)
value(residuals(fit), 1e-4)

## case: cnorm
given({
  d <- data.frame(x = runif(200)); latent <- 2 * sin(6 * d$x) + rnorm(200, sd = 0.7)
  d$lo <- pmin(pmax(latent, -1.5), 2); d$hi <- ifelse(latent < -1.5, -Inf, ifelse(latent > 2, Inf, latent))
  new <- data.frame(x = c(0.1, 0.5, 0.9))
})
fit <- gam(cbind(lo, hi) ~ s(x), family = cnorm(), data = d)
summary(fit)
value(fit$outer.info$score.hist, 1e-7)
value(fit$family$getTheta(TRUE), 1e-6)
value(predict(fit, new, se.fit = TRUE), 1e-5)

## case: censored-siblings
given({
  d <- data.frame(x = runif(180)); latent <- 2 * sin(6 * d$x) + rlogis(180, scale = 0.4)
  d$first <- pmin(latent, 1.8); d$second <- ifelse(latent > 1.8, Inf, latent)
  events <- rpois(180, exp(1.2 + sin(6 * d$x)))
  d$lo <- ifelse(events > 7, 7.5, events); d$hi <- ifelse(events > 7, Inf, events)
  new <- data.frame(x = c(0.1, 0.5, 0.9))
})
logistic <- gam(cbind(first, second) ~ s(x), family = clog(), data = d)
logistic
value(predict(logistic, new, se.fit = TRUE), 1e-5)
counts <- gam(cbind(lo, hi) ~ s(x), family = cpois(), data = d)
counts
value(predict(counts, new, type = "response"), 1e-5)

## case: paraPen-ridge
given({
  d <- data.frame(x = runif(160), g = factor(sample(letters[1:8], 160, TRUE)))
  Z <- unname(model.matrix(~ g - 1, d)[, ]); ridge <- diag(8)
  d$y <- sin(6 * d$x) + drop(Z %*% rnorm(8, sd = 0.5)) + rnorm(160, sd = 0.4)
})
fit <- gam(y ~ Z + s(x), data = d, paraPen = list(Z = list(ridge)), method = "REML")
fit
summary(fit)
value(fit$sp, 1e-5)
summary(gam(y ~ Z + s(x), data = d, paraPen = list(Z = list(ridge))))

## case: paraPen-two-penalties
given({
  d <- data.frame(age = factor(sample(1:12, 250, TRUE)), z = runif(250))
  d$count <- rpois(250, exp(1 + sin(as.numeric(d$age) / 2) + d$z / 2))
  rough <- crossprod(diff(diag(11), differences = 2)); ridge <- diag(11)
})
fit <- gam(count ~ age + z, family = poisson, data = d, paraPen = list(age = list(rough, ridge)), method = "REML")
fit
value(fit$sp, 1e-4)
value(coef(fit), 1e-5)
fixed <- gam(count ~ age + z, family = poisson, data = d, paraPen = list(age = list(S = rough, sp = 20)))
value(coef(fixed), 1e-6)
value(fixed$edf, 1e-6)

## case: min-sp-and-H
given({
  d <- data.frame(x = runif(150), z = runif(150)); d$y <- sin(9 * d$x) + cos(4 * d$z) + rnorm(150, sd = 0.3)
  fixed <- diag(c(0, rep(0.5, 14)))
})
summary(gam(y ~ s(x, bs = "cr", k = 8) + s(z, bs = "cr", k = 8), data = d, min.sp = c(1, 0)))
bounded <- gam(y ~ s(x, bs = "cr", k = 8) + s(z, bs = "cr", k = 8), data = d, min.sp = c(1, 0.5), method = "REML")
summary(bounded)
value(bounded$sp, 1e-4)
ridged <- gam(y ~ s(x, bs = "cr", k = 8) + s(z, bs = "cr", k = 8), data = d, H = fixed, method = "REML")
summary(ridged)
value(coef(ridged), 1e-6)

## case: set-up-then-fit
given({ d <- data.frame(x = runif(100), z = runif(100)); d$y <- sin(6 * d$x) + d$z^2 + rnorm(100, sd = 0.3) })
G <- gam(y ~ s(x, bs = "cr", k = 6) + s(z, bs = "cr", k = 4), data = d, fit = FALSE)
value(G$X, 1e-9)
value(G$S[[2]], 1e-9)
value(G$off)
value(G$term.names)
summary(gam(G = G, method = "REML"))
gam(G = G, sp = c(2, -1))
started <- gam(y ~ s(x, bs = "cr", k = 6) + s(z, bs = "cr", k = 4), data = d, method = "REML", in.out = list(sp = c(1, 50), scale = 0.1))
value(started$outer.info$score.hist, 1e-7)

## case: drop-intercept
given({
  d <- data.frame(x = runif(120), g = factor(sample(c("a", "b", "c"), 120, TRUE)))
  d$y <- sin(2 * pi * d$x) + (d$g == "b") + rnorm(120, sd = 0.3); new <- d[1:4, ]
})
fit <- gam(y ~ g + s(x), data = d, drop.intercept = TRUE, method = "REML")
summary(fit)
value(predict(fit, new, se.fit = TRUE), 1e-6)

## case: sphere
given({
  d <- data.frame(lat = asin(runif(220, -1, 1)) * 180 / pi, long = runif(220, -180, 180))
  d$y <- sin(d$lat / 30) * cos(d$long * pi / 90) * cos(d$lat * pi / 180) + rnorm(220, sd = 0.15)
  new <- data.frame(lat = c(90, 30, 30, -60), long = c(0, 180, -180, 45))
})
fit <- gam(y ~ s(lat, long, bs = "sos"), data = d, method = "REML")
fit
value(predict(fit, new, se.fit = TRUE), 1e-5)
draws(plot(fit))
value(predict(gam(y ~ s(lat, long, bs = "sos", m = 2, k = 30), data = d), new), 1e-5)
value(predict(gam(y ~ s(lat, long, bs = "sos", m = -1, k = 30), data = d, method = "REML"), new), 1e-5)

## case: ncv-leave-one-out
given({
  d <- data.frame(x = runif(160), z = runif(160)); d$y <- sin(6 * d$x) + cos(4 * d$z) + rnorm(160, sd = 0.4)
  d$count <- rpois(160, exp(1 + sin(6 * d$x) + cos(4 * d$z) / 2))
})
fit <- gam(y ~ s(x) + s(z), data = d, method = "NCV")
fit
summary(fit)
value(fit$outer.info$score.hist, 1e-6)
counts <- gam(count ~ s(x) + s(z), family = poisson, data = d, method = "NCV")
summary(counts)
gam(count ~ s(x) + s(z), family = poisson, data = d, method = "QNCV")

## case: ncv-neighbourhoods
given({
  d <- data.frame(x = sort(runif(150))); d$y <- sin(7 * d$x) + as.numeric(filter(rnorm(150, sd = 0.25), 0.6, "recursive"))
  near <- lapply(1:150, function(i) max(1, i - 4):min(150, i + 4))
  nei <- list(a = unlist(near), ma = cumsum(lengths(near)), d = 1:150, md = 1:150)
  new <- data.frame(x = c(0.1, 0.5, 0.9))
})
fit <- gam(y ~ s(x, k = 20), data = d, method = "NCV", nei = nei)
fit
value(log(fit$sp), 1e-4)
value(predict(fit, new, se.fit = TRUE), 1e-4)

## case: other-criteria
given(d <- ozone[, c("upo3", "sbtp", "dgpg", "vsty")])
summary(gam(upo3 ~ s(sbtp) + s(dgpg), data = d, method = "GACV.Cp"))
summary(gam(upo3 ~ s(sbtp) + s(dgpg), family = Gamma(link = "log"), data = d, method = "GACV.Cp"))
pearson <- gam(upo3 ~ s(sbtp) + s(dgpg), family = Gamma(link = "log"), data = d, method = "P-REML")
summary(pearson)
logLik(pearson)
summary(gam(upo3 ~ s(sbtp) + s(dgpg), data = d, method = "P-ML"))
gam(upo3 ~ s(sbtp) + s(dgpg), family = poisson, data = d, method = "P-REML")

## case: smoothCon
given({
  d <- data.frame(x = runif(40), z = runif(40), g = factor(rep(c("a", "b"), 20)))
  new <- data.frame(x = c(-0.1, 0.4, 0.9), z = c(0.2, 0.5, 0.7), g = factor(c("a", "b", "b")))
})
raw <- smoothCon(s(x, bs = "cr", k = 5), data = d)[[1]]
value(raw$X, 1e-10)
value(raw$S[[1]], 1e-10)
value(raw$C, 1e-10)
value(raw$null.space.dim)
value(PredictMat(raw, new), 1e-10)
centred <- smoothCon(te(x, z, k = c(3, 4)), data = d, absorb.cons = TRUE, scale.penalty = FALSE)[[1]]
value(centred$S[[2]], 1e-9)
value(PredictMat(centred, new), 1e-9)
levels <- smoothCon(s(x, bs = "ps", k = 6, by = g), data = d, absorb.cons = TRUE)
value(levels[[2]]$label)
value(PredictMat(levels[[2]], new), 1e-10)

## case: posterior-draws
given({
  V <- matrix(c(1, 0.5, 0.2, 0.5, 3, -0.4, 0.2, -0.4, 2), 3)
  d <- data.frame(x = runif(80)); d$count <- rpois(80, exp(sin(5 * d$x)))
})
set.seed(8)
value(rmvn(5, c(1, 2, 3), V), 1e-12)
value(rmvn(1, c(1, 2, 3), V), 1e-12)
fit <- gam(count ~ s(x, bs = "cr", k = 5), family = poisson, data = d, method = "REML")
value(rmvn(4, coef(fit), vcov(fit)), 1e-6)
value(gam.mh(fit, ns = 200, burn = 50, thin = 5), 1e-5)

## case: geometry
given({
  ring <- rbind(cbind(c(0, 1, 1, 0.5, 0), c(0, 0, 1, 1.4, 1)), NA, cbind(c(0.3, 0.7, 0.5), c(0.3, 0.3, 0.8)))
  spots <- cbind(runif(60, -0.2, 1.2), runif(60, -0.2, 1.5))
  gx <- rep(seq(0, 10, length = 12), 12); gz <- rep(seq(-1, 1, length = 12), each = 12)
  px <- runif(15, 0, 10); pz <- runif(15, -1, 1)
})
value(in.out(ring, spots))
value(exclude.too.far(gx, gz, px, pz, 0.12))

## case: penalty-summaries
given({
  d <- data.frame(x = runif(200), z = runif(200), u = runif(200))
  d$y <- sin(5 * d$x) * cos(4 * d$z) + sin(6 * d$u) + rnorm(200, sd = 0.25)
})
fit <- gam(y ~ t2(x, z) + s(u), data = d, method = "REML")
value(pen.edf(fit), 1e-5)
value(sp.vcov(fit), 1e-4)

## case: ocat-outputs
given({
  d <- data.frame(x = runif(200), g = factor(sample(c("a", "b"), 200, TRUE)), shift = rnorm(200, sd = 2))
  d$y <- findInterval(2 * sin(5 * d$x) + (d$g == "b") + d$shift + rlogis(200), c(-1.5, 0, 1, 2.5)) + 1
})
fit <- gam(y ~ g + s(x) + offset(shift), family = ocat(R = 5), data = d, method = "ML")
summary(fit)
smaller <- gam(y ~ s(x) + offset(shift), family = ocat(R = 5), data = d, method = "ML")
anova(smaller, fit, test = "Chisq")
value(AIC(smaller, fit), 1e-6)
value(residuals(fit, type = "working"), 1e-5)
set.seed(2)
draws(qq.gam(fit))
value(k.check(fit), 1e-5)
draws(gam.check(fit))
draws(plot(fit, residuals = TRUE))
summary(bam(y ~ g + s(x), family = ocat(R = 5), data = d, discrete = TRUE))

## case: ziP-outputs
given({
  d <- data.frame(x = runif(200)); rate <- exp(1 + sin(5 * d$x))
  d$y <- rbinom(200, 1, 1 - exp(-0.5 * rate^0.8)) * qpois(runif(200, dpois(0, rate), 1), rate)
  new <- data.frame(x = c(0.1, 0.5))
})
fit <- gam(y ~ s(x), family = ziP(b = 0.2), data = d)
fit
anova(fit)
logLik(fit)
value(fit$weights, 1e-5)
value(residuals(fit, type = "response"), 1e-5)
value(predict(fit, new, type = "response", se.fit = 0.9), 1e-5)
set.seed(2)
draws(qq.gam(fit))
value(k.check(fit), 1e-5)
draws(gam.check(fit))

## case: censored-intervals-and-weights
given({
  d <- data.frame(x = runif(150), w = sample(1:3, 150, TRUE)); latent <- 6 + 2 * sin(6 * d$x) + rnorm(150) / sqrt(d$w)
  d$lo <- ifelse(1:150 %% 3 == 0, floor(latent), latent); d$hi <- ifelse(1:150 %% 3 == 0, floor(latent) + 1, latent)
  d$lo[latent < 4] <- 4; d$hi[latent < 4] <- -Inf
  events <- rpois(150, exp(2 + sin(6 * d$x)))
  d$from <- ifelse(events > 9, 5 * (events %/% 5) - 0.5, events); d$to <- ifelse(events > 9, d$from + 5, events)
  d$from[events < 3] <- 2.5; d$to[events < 3] <- -Inf
})
normal <- gam(cbind(lo, hi) ~ s(x), family = cnorm(link = "log"), weights = w, data = d)
summary(normal)
value(residuals(normal), 1e-5)
summary(gam(cbind(lo, hi) ~ s(x), family = clog(0.6), weights = w, data = d, sp = 0.02))
counts <- gam(cbind(from, to) ~ s(x), family = cpois(), data = d)
summary(counts)
logLik(counts)
value(residuals(counts), 1e-5)
draws(gam.check(counts))

## case: sphere-orders
given({
  d <- data.frame(lat = runif(150, -70, 85), long = runif(150, 0, 360))
  d$y <- sin(d$lat / 30) * cos(d$long * pi / 180) + rnorm(150, sd = 0.2); new <- d[1:4, ]
})
summary(gam(y ~ s(lat, long, bs = "sos", k = 20), data = d))
value(gam(y ~ s(lat, long, bs = "sos", k = 20), data = d, method = "REML")$sp, 1e-4)
value(predict(gam(y ~ s(lat, long, bs = "sos", m = -2, k = 20), data = d), new), 1e-5)
value(predict(gam(y ~ s(lat, long, bs = "sos", m = 1, k = 20), data = d), new), 1e-5)
value(predict(gam(y ~ s(lat, long, bs = "sos", m = 3, k = 20), data = d), new), 1e-5)
value(predict(gam(y ~ s(lat, long, bs = "sos", m = 4, k = 20), data = d), new), 1e-5)
gam(y ~ s(lat, long, bs = "sos", m = -1, k = 20), data = d, method = "REML")

## case: bam-update
given({
  d <- data.frame(x = runif(300), g = factor(sample(c("a", "b"), 300, TRUE)), weights = runif(300, 0.5, 2))
  d$y <- sin(6 * d$x) + (d$g == "b") + rnorm(300, sd = 0.4); d$x[250] <- NA
  first <- d[1:200, ]; later <- d[201:300, ]; new <- d[1:4, ]
})
fit <- bam.update(bam(y ~ g + s(x, bs = "cr"), data = first), later)
summary(fit)
value(predict(fit, new, se.fit = TRUE), 1e-6)
value(coef(bam.update(bam(y ~ g + s(x, bs = "cr"), data = first, weights = weights), later)), 1e-5)
value(coef(bam.update(bam(y ~ g + s(x, bs = "cr"), data = first, rho = 0.3), later)), 1e-5)
value(coef(bam.update(bam(y ~ g + s(x, bs = "cr"), data = first, method = "GCV.Cp"), later)), 1e-4)

## case: more-draws
given({
  V <- matrix(c(2, 1, 1, 3), 2); means <- matrix(1:6, 3)
  d <- data.frame(x = runif(80)); d$y <- sin(5 * d$x) + rnorm(80) * exp(d$x - 1)
  ring <- list(outer = list(x = c(0, 1, 1, 0), y = c(0, 0, 1, 1)), hole = list(x = c(0.2, 0.8, 0.5), y = c(0.2, 0.2, 0.8)))
  spots <- cbind(c(0.5, 0.1, 1, 0, 0.5), c(0.5, 0.1, 0.5, 0.5, 0))
})
value(rmvn(3, means, V), 1e-12)
value(rTweedie(c(0.2, 1, 5, 40), p = 1.3, phi = 2), 1e-12)
value(gam.mh(gam(y ~ s(x, bs = "cr", k = 5), data = d), ns = 60, burn = 10, rw.scale = 0)$bs, 1e-5)
varying <- gam(list(y ~ s(x, bs = "cr", k = 4), ~ x), family = gaulss(), data = d, sp = 1)
value(gam.mh(varying, ns = 60, burn = 10), 1e-4)
value(in.out(ring, spots))

## case: smoothCon-constraints
given({
  d <- data.frame(x = runif(40), z = runif(40), g = factor(rep(c("a", "b"), 20))); d$y <- sin(5 * d$x) + rnorm(40, sd = 0.3)
  new <- d[c(2, 4), ]
})
value(smoothCon(s(x, bs = "cr", k = 4, pc = 0.5), data = d)[[1]]$C[1, ], 1e-9)
value(smoothCon(s(x, bs = "cr", k = 4, by = z), data = d, absorb.cons = TRUE)[[1]]$X, 1e-9)
value(smoothCon(s(x, bs = "ps", k = 6), data = d, null.space.penalty = TRUE)[[1]]$S[[2]], 1e-9)
fit <- gam(y ~ s(x, bs = "cr", k = 5) + s(g, bs = "re"), data = d)
value(PredictMat(fit$smooth[[1]], data.frame(x = c(0.2, 0.6))), 1e-9)

## case: penalties-in-bam
given({
  d <- data.frame(x = runif(200), g = factor(sample(letters[1:6], 200, TRUE))); ridge <- diag(5)
  d$y <- sin(6 * d$x) + rnorm(6, sd = 0.4)[d$g] + rnorm(200, sd = 0.4)
})
summary(bam(y ~ g + s(x), data = d, paraPen = list(g = list(ridge))))
gam.vcomp(gam(y ~ g + s(x), data = d, paraPen = list(g = list(ridge)), method = "REML"))
G <- bam(y ~ g + s(x), data = d, fit = FALSE)
bam(G = G)

## case: ncv-more
given({
  d <- data.frame(x = runif(120)); d$y <- sin(6 * d$x) + rnorm(120, sd = 0.4)
  d$count <- rnbinom(120, mu = exp(1.5 + sin(6 * d$x)), size = 3)
  folds <- list(a = 1:120, ma = 1:4 * 30, d = 1:120, md = 1:4 * 30)
})
gam(y ~ s(x), data = d, method = "NCV", nei = folds)
gam(y ~ s(x), data = d, method = "NCV", gamma = 1.4)
summary(gam(count ~ s(x), family = nb(), data = d, method = "NCV"))
gam(count ~ s(x), family = tw(), data = d, method = "NCV")

## case: ncv-degrees-of-freedom-of-a-likelihood
given({
  set.seed(4); d <- data.frame(x = runif(200), z = runif(200))
  d$y <- rnbinom(200, mu = exp(2 + 1.5 * sin(7 * d$x) + cos(6 * d$z)), size = 10)
})
fit <- gam(y ~ s(x, k = 12) + s(z, bs = "cr"), family = nb(), data = d, method = "NCV")
value(c(sum(fit$edf), sum(fit$edf1), sum(fit$edf2), AIC(fit)), 1e-6)

## case: ncv-negative-curvature
given({ d <- data.frame(x = runif(120)); d$y <- exp(sin(6 * d$x)) * rgamma(120, 3, 3) })
fit <- gam(y ~ s(x, k = 7), family = gaussian(link = "log"), data = d, method = "NCV", in.out = list(sp = 1, scale = 1))
summary(fit)
value(fit$gcv.ubre, 1e-6)

## case: bfgs-rolls-back-a-flat-parameter
given({ set.seed(2); d <- data.frame(x = runif(150), z = runif(150)); d$y <- rpois(150, exp(1 + sin(6 * d$x) + d$z / 2)) })
fit <- gam(y ~ s(x, k = 7) + s(z, k = 7), family = poisson, data = d, method = "NCV")
value(fit$outer.info$score.hist, 1e-7)
value(log(fit$sp), 1e-3)

## case: censored-bam-stops-on-the-deviance
given({
  set.seed(4); d <- data.frame(x = runif(150)); v <- sin(6 * d$x) + rnorm(150) / 2
  d$y <- pmin(v, 1); d$limit <- ifelse(v > 1, Inf, v)
})
plain <- bam(cbind(y, limit) ~ s(x, k = 7), family = clog(), data = d)
discrete <- bam(cbind(y, limit) ~ s(x, k = 7), family = clog(), data = d, discrete = TRUE)
value(c(plain$iter, discrete$iter))
value(fitted(plain), 1e-6)
