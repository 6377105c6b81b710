# Records the labels that rpart.plot draws: Rscript tests/trees/cart/record_captions.R > tests/trees/cart/captions.tsv
suppressMessages(library(rpart.plot))
pdf(NULL)
cars <- transform(mtcars, weight_in_grams = wt * 453592, gears = factor(gear, labels = c("three", "four", "five")))
fits <- list(
  two = rpart(Kyphosis ~ ., kyphosis),
  three = rpart(Species ~ ., iris),
  mean = rpart(I(hp * 97) ~ weight_in_grams + gears + vs + I(qsec / 1e5), cars, minsplit = 4, cp = 0.002),
  rate = rpart(Number ~ Start + Age, kyphosis, method = "poisson")
)
record <- function(name, ...) {
  splits <- NULL
  drawn <- prp(fits[[name]], type = 2, split.fun = function(x, labs, digits, varlen, faclen) splits <<- labs, ...)
  splits <- splits[-1][as.integer(rownames(fits[[name]]$frame))[-1] %% 2 == 0]
  options <- paste(sprintf('"%s": %s', names(list(...)), c(...)), collapse = ", ")
  cat(name, paste0("{", options, "}"), paste0(gsub("\n", "|", sort(c(drawn$labs, splits))), collapse = ";"), sep = "\t")
  cat("\n")
}
for (extra in c(0:11, 101, 109)) record("two", extra = extra)
for (extra in c(1, 104, 8)) record("three", extra = extra, varlen = 5, digits = 3)
for (digits in c(2, 4, -3)) record("mean", extra = 101, digits = digits)
for (faclen in c(0, 1, -2)) record("mean", faclen = faclen, varlen = 0, roundint = 0)
for (extra in c(2, 101)) record("rate", extra = extra)
