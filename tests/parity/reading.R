# What an mgcv user does by hand with the lpmatrix, under the names of rflex's functions. Each reads one smooth of one
# covariate. The cases in cases/gam-reading.R and the benchmarks use them.

smooth_of <- function(fit, label) Filter(function(s) startsWith(s$label, label), fit$smooth)[[1]]
columns_of <- function(s) s$first.para:s$last.para

grid_of <- function(fit, s, n, level = s$by.level) {
  grid <- fit$model[rep(1, n), ]
  attr(grid, "terms") <- NULL
  grid[[s$term]] <- seq(min(fit$model[[s$term]]), max(fit$model[[s$term]]), length.out = n)
  if (s$by != "NA") grid[[s$by]][] <- if (is.null(level)) 1 else level
  grid
}

with_limits <- function(fit, X, used, name, level = 0.95, interval = "confidence", unconditional = FALSE) {
  X <- unname(X[, used, drop = FALSE])
  V <- vcov(fit, unconditional = unconditional)[used, used]
  value <- drop(X %*% coef(fit)[used])
  se <- sqrt(rowSums((X %*% V) * X))
  multiple <- if (interval == "confidence") qnorm(0.5 + level / 2) else {
    ratios <- abs(X %*% t(rmvn(10000, rep(0, length(used)), V))) / se
    quantile(apply(ratios, 2, max), level, type = 8, names = FALSE)
  }
  setNames(data.frame(value, se, value - multiple * se, value + multiple * se), c(name, "se", "lower_ci", "upper_ci"))
}

smooth_estimates <- function(fit, select, n = 100, ...) {
  s <- smooth_of(fit, select)
  with_limits(fit, predict(fit, grid_of(fit, s, n), type = "lpmatrix"), columns_of(s), "estimate", ...)
}

derivatives <- function(fit, select, order = 1, n = 100, ...) {
  s <- smooth_of(fit, select)
  grid <- grid_of(fit, s, n)
  h <- diff(range(grid[[s$term]])) * c(1e-6, 1e-4)[order]
  at <- function(move) {
    grid[[s$term]] <- grid[[s$term]] + move
    predict(fit, grid, type = "lpmatrix")
  }
  X <- if (order == 1) (at(h) - at(-h)) / (2 * h) else (at(h) - 2 * at(0) + at(-h)) / h^2
  with_limits(fit, X, columns_of(s), "derivative", ...)
}

difference_smooths <- function(fit, select, group_means = FALSE, n = 100, ...) {
  s <- smooth_of(fit, select)
  X <- lapply(levels(fit$model[[s$by]]), function(level) predict(fit, grid_of(fit, s, n, level), type = "lpmatrix"))
  pairs <- combn(length(X), 2, function(pair) {
    difference <- X[[pair[1]]] - X[[pair[2]]]
    is_wanted <- startsWith(colnames(difference), select) | (group_means & startsWith(colnames(difference), s$by))
    with_limits(fit, difference, which(is_wanted & colSums(abs(difference)) > 0), "diff", ...)
  }, simplify = FALSE)
  do.call(rbind, pairs)
}

fitted_values <- function(fit, data, ...) {
  link <- with_limits(fit, predict(fit, data, type = "lpmatrix"), seq_along(coef(fit)), "fitted", ...)
  result <- as.data.frame(lapply(link, fit$family$linkinv))
  result$se <- link$se * abs(fit$family$mu.eta(link$fitted))
  result
}

fitted_samples <- function(fit, n, data) {
  unname(fit$family$linkinv(predict(fit, data, type = "lpmatrix") %*% t(rmvn(n, coef(fit), fit$Vp))))
}

posterior_samples <- function(fit, n, data) {
  apply(fitted_samples(fit, n, data), 2, fix.family.rd(fit$family)$rd, rep(1, nrow(data)), fit$sig2)
}
