# Records how R's out-of-bag error varies from seed to seed: Rscript tests/trees/forest/record_spread.R
library(randomForest)
data(ozone, package = "gss")
data(kyphosis, package = "rpart")

fits <- list(
  ozone = upo3 ~ ., mtcars = mpg ~ ., rock = perm ~ ., airquality = Ozone ~ .,
  iris = Species ~ ., kyphosis = Kyphosis ~ ., days = Month ~ ., geared = mpg ~ .
)
days <- transform(na.omit(airquality), Month = factor(Month), Day = factor(Day %% 12))
geared <- transform(mtcars, cyl = factor(cyl), gear = factor(gear), carb = factor(carb))

rows <- lapply(names(fits), function(name) {
  errors <- sapply(1:100, function(seed) {
    set.seed(seed)
    fit <- randomForest(fits[[name]], get(name), ntree = 50, na.action = na.omit)
    c(if (fit$type == "regression") fit$mse[50] else fit$err.rate[50, 1])
  })
  data.frame(data = name, formula = deparse(fits[[name]]), seeds = 100, mean = mean(errors), sd = sd(errors))
})
write.csv(do.call(rbind, rows), "tests/trees/forest/spread.csv", row.names = FALSE)
