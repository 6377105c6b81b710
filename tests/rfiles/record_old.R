# Usage: Rscript tests/rfiles/record_old.R, with R 3.6, the oldest release whose files are promised to open.
stopifnot(startsWith(as.character(getRversion()), "3.6"))
set.seed(1)
d <- transform(mtcars, cyl = factor(cyl))
models <- list(
  glm = glm(carb ~ poly(wt, 2) + cyl, poisson, d),
  gam = mgcv::gam(mpg ~ s(wt, k = 5) + te(hp, qsec, k = 3) + s(cyl, bs = "re"), data = d, method = "REML"),
  rpart = rpart::rpart(mpg ~ wt + cyl, d, minsplit = 8),
  nnet = nnet::nnet(mpg ~ wt + cyl, d, size = 1, linout = TRUE, trace = FALSE),
  forest = randomForest::randomForest(mpg ~ wt + cyl, d, ntree = 3),
  ppr = ppr(mpg ~ wt + qsec, data = d, nterms = 1),
  loess = loess(mpg ~ wt, d)
)
predictions <- lapply(models, function(fit) as.numeric(predict(fit, d)))
save(d, models, predictions, file = "tests/rfiles/files/r-3.6.RData", compress = "xz")
