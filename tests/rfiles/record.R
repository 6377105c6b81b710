# Usage: Rscript tests/rfiles/record.R [FOLDER [SEED]]
# Writes the files that the tests open. It needs caret, parsnip, recipes and workflows, besides the usual packages.
# models.RData holds small models, the rows `new`, and `expected`: for each model, R's predictions and text.

arguments <- commandArgs(trailingOnly = TRUE)
folder <- if (length(arguments)) arguments[1] else "tests/rfiles/files"
seed <- if (length(arguments) > 1) as.integer(arguments[2]) else 1L
invisible(Sys.setlocale("LC_ALL", "C.UTF-8"))
options(width = 80, warn = -1, keep.source = FALSE)
for (package in c("splines", "mgcv", "earth", "nnet", "rpart", "randomForest", "tree", "gbm", "caret", "parsnip", "recipes", "workflows")) {
  suppressPackageStartupMessages(library(package, character.only = TRUE))
}
path <- function(name) file.path(folder, name)

rows <- function(n, low, high) {
  d <- data.frame(x = round(runif(n, low, high), 3), z = round(runif(n, 1 + low, 1 + high), 3), k = rep_len(1:3, n),
                  g = factor(sample(rep_len(c("a", "b", "c"), n)), c("c", "a", "b")), flag = runif(n) < 0.5,
                  o = ordered(sample(rep_len(c("lo", "mid", "hi"), n)), c("lo", "mid", "hi")),
                  word = sample(rep_len(c("caf\u00e9", "a b", "1"), n)), w = sample(1:3, n, TRUE))
  f <- sin(5 * d$x) + d$z * (d$g == "a") + as.numeric(d$o) / 2
  within(d, {
    y <- round(f + rnorm(n) / 3, 3)
    n <- rpois(nrow(d), exp(f / 2 + rnorm(nrow(d)) / 2))
    two <- factor(ifelse(f + rnorm(nrow(d)) > 1.6, "yes", "no"))
    three <- cut(f + rnorm(nrow(d)) / 2, c(-Inf, 1, 2, Inf), c("s", "m", "l"))
    `odd name` <- x * z
  })
}
set.seed(seed)
d <- rows(70, 0, 1)
new <- rows(9, 0.1, 0.9)
holed <- d
holed$x[c(3, 20)] <- holed$g[c(5, 40)] <- NA
rownames(holed) <- paste0("r", 1:70)
gaps <- new
gaps$x[2] <- gaps$g[4] <- NA
power <- 2

models <- list()
expected <- list()
flat <- function(x) {
  if (is.list(x) && !is.data.frame(x)) return(c(flat(x$fit), flat(x$se.fit)))
  if (is.data.frame(x)) x <- if (ncol(x) == 1) x[[1]] else as.matrix(x)
  if (is.factor(x) || is.character(x)) as.character(x) else as.numeric(x)
}
# Each of `...` holds the arguments of one call of predict. `strip` edits the model before it is saved.
keep <- function(name, model, ..., at = "new", text = c("print", "summary"), strip = identity) {
  set.seed(seed)
  capture.output(fit <- eval(substitute(model), globalenv()))
  calls <- if (...length()) list(...) else list(list())
  shown <- function(what) paste(capture.output(print(if (what == "print") fit else summary(fit))), collapse = "\n")
  per_row <- if (length(text) && identical(strip, identity)) tryCatch(flat(residuals(fit)), error = function(e) NULL)
  expected[[name]] <<- list(
    at = at, text = sapply(text, shown, simplify = FALSE), residuals = if (length(per_row)) per_row,
    calls = lapply(calls, function(args) list(args = args, value = flat(do.call(predict, c(list(fit, get(at)), args)))))
  )
  models[[name]] <<- strip(fit)
}
se <- list(se.fit = TRUE)
type <- function(type, ...) list(type = type, ...)
without <- function(...) function(fit) { fit[c(...)] <- NULL; fit }

keep("lm_transforms", lm(y ~ poly(x, z, degree = 2) + ns(`odd name`, 3) + scale(w) + o + word + flag, d), se, type("terms"))
keep("lm_nested", lm(y ~ factor(k) + cut(x, c(-1, 0.5, 2)) + relevel(g, "b") + poly(z, power, raw = TRUE) + I(sin(pi * x)) +
                       as.numeric(o) + I(word %in% c("1", "a b")), d), se)
keep("lm_aliased", lm(y ~ g * x + I(2 * x) + bs(z, 4), holed, weights = w, offset = z / 2, na.action = na.exclude,
                      contrasts = list(g = contr.helmert(3))), se, at = "gaps")
keep("lm_no_frame", lm(y ~ x:g - 1, d, weights = w, model = FALSE), se, strip = without("model"))
keep("lm_responses", lm(cbind(y, n) ~ x + g, d))
keep("lm_in_function", (function(p) lm(y ~ I(z^p), d))(0.5))
keep("lm_workspace_constant", lm(y ~ I(z^power), d))
keep("glm_pairs", glm(cbind(n, w) ~ x + g, binomial("cloglog"), d), type("response", se.fit = TRUE))
keep("glm_power", glm(n + 1 ~ x + offset(z / 9), quasi(stats::power(1 / 3), "mu"), d), type("response", se.fit = TRUE))
keep("glm_stripped", glm(two ~ x + g, binomial, d), type("response"), text = "print", strip = function(fit) {
  fit$qr$qr <- NULL
  without("y", "model", "data", "residuals", "fitted.values", "effects", "linear.predictors", "weights", "prior.weights")(fit)
})

keep("gam_splines", gam(y ~ g + s(x, k = 5) + s(z, bs = "cr", k = 4, by = g) + s(`w`, bs = "ps", k = 4, m = 1), data = holed),
     se, type("terms"), at = "gaps")
keep("gam_cyclic", gam(y ~ s(x, bs = "cc", k = 5) + s(z, bs = "cp", k = 5, by = o) + o + s(g, bs = "re"), data = d, method = "REML"), se)
keep("gam_tensors", gam(y ~ s(x, k = 4) + ti(x, z, k = 3, bs = c("tp", "cr")) + t2(z, w, k = 3), data = d, method = "REML"), se)
keep("gam_nested", gam(y ~ s(x, bs = "bs", k = 5) + te(x, z, k = 3), data = d, weights = w, method = "ML"), se)
keep("gam_kernels", gam(y ~ s(x, z, k = 7, m = c(2, 0)) + s(x, bs = "gp", k = 4, by = w) + s(z, bs = "ds", k = 5, pc = 1.5), data = d), se)
keep("gam_levels", gam(y ~ s(x, g, bs = "fs", k = 4) + s(z, o, bs = "sz", k = 4), data = d, method = "REML"), se)
keep("gam_field", gam(y ~ s(g, bs = "mrf", xt = list(nb = list(a = 2, b = c(1, 3), c = 2))) + s(x, bs = "ad", k = 12, m = 3), data = d), se)
keep("gam_nb", gam(n ~ s(x, k = 4) + offset(log(z)), nb(), d), type("response", se.fit = TRUE))
keep("gam_negbin", gam(n ~ s(log(z), k = 4, sp = 2), negbin(2.3456789), d), type("response"))
keep("gam_tw", gam(n ~ s(x, k = 4), tw(), d), type("response"))
keep("gam_Tweedie", gam(n ~ s(x, k = 4), Tweedie(1.23456, stats::power(0.3)), d), type("response"))
keep("gam_scat", gam(y ~ s(x, k = 5), scat(), d), type("response"))
keep("gam_betar", gam(plogis(y - 1) ~ s(x, k = 5), betar(), d), type("response"))
keep("gam_stripped", gam(y ~ s(x, k = 5) + s(g, bs = "re"), data = d), se, text = "print",
     strip = without("model", "y", "residuals", "fitted.values", "linear.predictors", "weights", "prior.weights", "hat", "offset", "control"))
keep("gam_of_gamm", gamm(y ~ s(x, k = 5), random = list(g = ~1), data = d)$gam, se)
keep("gam_ocat", gam(as.numeric(three) ~ s(x, k = 4), ocat(R = 3), d), type("response", se.fit = TRUE))
keep("gam_ziP", gam(n ~ s(x, k = 4), ziP(b = 0.1), d), type("response"))
keep("gam_cnorm", gam(cbind(pmin(y, 2), ifelse(y > 2, Inf, y)) ~ s(x, k = 4), cnorm(), d), type("response"))
keep("gam_sphere", gam(y ~ s(I(80 * x), I(90 * z), bs = "sos", k = 8), data = d), se)
keep("gam_gaulss", gam(list(y ~ s(x, k = 5) + g + offset(z), ~ g + z + s(z, k = 4, by = x)), gaulss(b = 0.02), d), se, type("response"))
keep("gam_gammals", gam(list(exp(y / 2) ~ s(x, k = 4), ~1), gammals(), d), type("response", se.fit = TRUE))
keep("gam_gevlss", gam(list(y ~ s(x, k = 4), ~z, ~1), gevlss(), d), type("response"))
keep("gam_ziplss", gam(list(n ~ s(x, k = 4), ~z), ziplss(), d), type("response"))
keep("gam_multinom", gam(list(as.numeric(three) - 1 ~ s(x, k = 4), ~ g), mgcv::multinom(K = 2), d), type("response"))
keep("gam_cox", gam(z ~ s(x, k = 4) + g, cox.ph(), d, weights = as.numeric(flag)), se, type("response"))
keep("gam_gumbls", gam(list(y ~ s(x, k = 4), ~z), gumbls(), d), type("response"))
keep("gam_shash", gam(list(y ~ s(x, k = 4), ~z, ~1, ~1), shash(), d), type("response"), text = NULL)
keep("gam_twlss", gam(list(n ~ s(x, k = 4), ~1, ~1), twlss(), d), se, text = "print")
keep("gam_clog", gam(cbind(pmin(y, 2), ifelse(y > 2, Inf, y)) ~ s(x, k = 4), clog(), d), type("response"), text = "print")
keep("gam_cpois", gam(cbind(pmin(n, 4.5), ifelse(n > 4, Inf, n)) ~ s(x, k = 4), cpois(), d), type("response"), text = "print")
keep("gam_mvn", gam(list(y ~ s(x, k = 4), log(n + 1) ~ g + z), mvn(2), d), se)
keep("gam_shared", gam(list(y ~ s(x, k = 4), n ~ g, 1 + 2 ~ s(z, k = 4) + w - 1), mvn(2), d), se)
keep("bam_plain", bam(y ~ s(x, k = 5, by = g) + g + te(z, w, k = 3), data = d, rho = 0.2), se)
keep("bam_discrete", bam(n ~ te(x, z, k = c(4, 3)) + s(g, x, bs = "re"), poisson, d, discrete = TRUE), se)
keep("bam_discrete_levels", bam(y ~ s(x, g, bs = "fs", k = 4) + s(z, o, bs = "sz", k = 4), data = d, discrete = TRUE), se)

keep("earth_formula", earth(y ~ x + g + log(z) + o, d, degree = 2, weights = w))
keep("earth_pairs", earth(cbind(n, w) ~ x + z + g, d, glm = list(family = binomial)), type("response"))
keep("earth_classes", earth(three ~ x + z + g, d, glm = list(family = binomial)), type("response"), type("class"))
keep("earth_quasi", earth(n ~ x + z, d, glm = list(family = quasipoisson)), type("response"))
keep("earth_matrix", earth(d[c("x", "z")], d$y))
keep("earth_validated", earth(y ~ x + z + g, d, nfold = 3, pmethod = "cv"))
keep("earth_folds", earth(two ~ x + z + g, d, nfold = 3, glm = list(family = binomial)), type("response"))
for (method in c("const", "lm", "power0", "earth", "x.lm")) {
  eval(bquote(keep(.(paste0("earth_intervals_", method)), earth(n ~ x + z, d, nfold = 3, ncross = 3, varmod.method = .(method)), list(interval = "pint"))))
}
keep("nnet_skip", nnet(y ~ x + g, d, size = 2, skip = TRUE, linout = TRUE, decay = 0.1))
keep("nnet_two", nnet(two ~ x + z, d, size = 1), type("raw"), type("class"))
keep("multinom_three", multinom(three ~ x + g, d, Hess = TRUE), type("probs"), type("class"))
keep("multinom_counts", multinom(cbind(n, w, k) ~ x, d), type("probs"), text = "print")
keep("ppr_formula", ppr(y ~ x + z + g, data = d, nterms = 1, max.terms = 2, weights = w))
keep("loess_robust", loess(y ~ x + z, d, family = "symmetric", parametric = "z", drop.square = "z", weights = w), list())
keep("rpart_surrogates", rpart(y ~ x + z + g + o + flag + `odd name`, holed, minsplit = 8), at = "gaps", text = "print")
keep("rpart_priors", rpart(three ~ x + word + o, d, parms = list(prior = c(0.2, 0.3, 0.5)), minsplit = 8), type("prob"), type("class"), text = "print")
keep("rpart_rates", rpart(cbind(z, n) ~ x + g, d), text = "print")
keep("rpart_root", rpart(y ~ x, d, cp = 1), text = "print")
keep("forest_formula", randomForest(y ~ z + I(-z) + g + o + flag + x, d, ntree = 5, importance = TRUE), text = "print")
keep("forest_tested", randomForest(d[c("x", "g", "o")], d$three, new[c("x", "g", "o")], new$three, ntree = 5, keep.forest = TRUE),
     type("prob"), text = "print")
keep("tree_pruned", prune.tree(tree(y ~ x + g + o + flag, d), best = 4), at = "gaps")
keep("tree_classes", tree(three ~ x + z + g, d), type("vector"))
keep("gbm_gaussian", gbm(y ~ x + g + o, "gaussian", holed, n.trees = 8, interaction.depth = 2, n.minobsinnode = 3),
     list(n.trees = 8), list(n.trees = 3), at = "gaps", text = "print")
keep("gbm_poisson", gbm(n ~ log(z) + g, "poisson", d, n.trees = 8, n.minobsinnode = 3, keep.data = FALSE, train.fraction = 0.8),
     type("response", n.trees = 8), text = "print")
keep("gbm_folds", gbm(y ~ x + g, "gaussian", d, n.trees = 4, n.minobsinnode = 3, train.fraction = 0.9, cv.folds = 2, n.cores = 1),
     list(n.trees = 4), text = "print")
keep("gbm_classes", gbm(three ~ x + g, "multinomial", d, n.trees = 4, n.minobsinnode = 3), type("response", n.trees = 4), text = "print")
keep("gbm_survival", gbm(survival::Surv(z, flag) ~ x + g, "coxph", d, n.trees = 4, n.minobsinnode = 3), list(n.trees = 4), text = "print")
keep("gbm_ranks", gbm(k ~ x + z, list(name = "pairwise", group = "w", metric = "ndcg"), d, n.trees = 4, n.minobsinnode = 3), list(n.trees = 4), text = "print")

trained <- function(...) {
  fit <- train(..., trControl = trainControl("none"))
  fit$modelInfo <- fit$modelInfo[c("label", "library", "type", "predict", "prob", "levels")]
  fit
}
wrapped <- function(name, model, ...) eval(substitute(keep(name, model, ..., text = NULL)))
classes <- function(name, model, kind) eval(substitute(wrapped(name, model, type("prob"), type(kind))))
wrapped("train_lm", trained(y ~ x + word + log(z), d, method = "lm", preProcess = c("range", "zv")))
wrapped("train_imputed", trained(holed[c("x", "z")], d$y, method = "lm", preProcess = c("center", "scale", "medianImpute")), at = "gaps")
wrapped("train_ppr", trained(y ~ x + z + g, d, method = "ppr", tuneGrid = data.frame(nterms = 1)))
classes("train_glm", trained(two ~ x + o, d, method = "glm"), "raw")
classes("train_rpart", trained(d[c("x", "z", "g")], d$three, method = "rpart", tuneGrid = data.frame(cp = 0.01), preProcess = "center"), "raw")
classes("train_nnet", trained(three ~ x + word, d, method = "nnet", tuneGrid = data.frame(size = 1, decay = 0.1)), "raw")
classes("train_multinom", trained(two ~ x + g, d, method = "multinom", tuneGrid = data.frame(decay = 0)), "raw")
classes("train_earth", trained(three ~ x + z + g, d, method = "earth", tuneGrid = data.frame(nprune = 4, degree = 1)), "raw")
classes("train_gam", trained(two ~ x + g, d, method = "gam", tuneGrid = data.frame(select = FALSE, method = "REML")), "raw")
classes("train_gbm", trained(two ~ x + g, d, method = "gbm", tuneGrid = data.frame(n.trees = 6, interaction.depth = 1, shrinkage = 0.3, n.minobsinnode = 3)), "raw")
wrapped("parsnip_forest", fit(rand_forest("regression", "randomForest", trees = 3), y ~ x + g + log(z), d))
classes("parsnip_glm", fit(logistic_reg(), two ~ x + g, d), "class")
classes("parsnip_earth", fit(mars("classification"), two ~ x + g, d), "class")
classes("parsnip_multinom", fit(multinom_reg(engine = "nnet"), three ~ x + g, d), "class")
wrapped("parsnip_nnet", fit(mlp("classification", hidden_units = 1, penalty = 0.1), three ~ x + g, d), type("class"))
wrapped("workflow_lm", fit(workflow(y ~ x * g + poly(z, 2) + flag, linear_reg()), d))
wrapped("workflow_forest", fit(workflow(y ~ x + log(z) + g + o, rand_forest("regression", "randomForest", trees = 3)), d))
wrapped("workflow_gam", fit(add_model(add_variables(workflow(), y, c(x, g)), gen_additive_mod("regression"), formula = y ~ s(x, k = 4) + g), d))
steps <- recipe(y ~ x + z + g + o + word, holed) |> step_impute_median(x) |> step_impute_mode(g) |> step_log(z, base = 2) |>
  step_range(z) |> step_dummy(g, o) |> step_dummy(word, one_hot = TRUE) |> step_rm(word_X1) |> step_normalize(x, g_a, word_a.b) |> step_zv(all_predictors())
wrapped("workflow_recipe", fit(workflow(steps, linear_reg()), holed), at = "gaps")
wrapped("train_recipe", trained(step_dummy(step_normalize(recipe(y ~ x + z + g, d), x), g), d, method = "lm"))
save(list = c(names(models), "expected", "d", "new", "gaps", "power"), file = path("models.RData"), compress = "xz",
     envir = list2env(c(models, list(expected = expected)), parent = globalenv()))

edited <- glm(n ~ x, poisson, d)
edited$fitted.values <- edited$fitted.values + 1
twice <- function(x) 2 * x
counts <- glm(n ~ x, MASS::negative.binomial(2), d)
pairs <- list(a = c(rbind(1:70, c(2:70, 1))), ma = 2 * 1:70, d = 1:70, md = 1:70)
neighbours <- gam(y ~ s(x, k = 5), data = d, method = "NCV", nei = pairs)
special <- list(
  neighbours = neighbours, neighbours_at = as.numeric(predict(neighbours, d)),
  spline = smooth.spline(d$x, d$y, df = 4), spline_at = predict(smooth.spline(d$x, d$y, df = 4), c(-1, 0.5), deriv = 1)$y,
  mixed = gamm(y ~ s(x, k = 4), random = list(g = ~1), data = d), edited = edited, own_function = lm(y ~ twice(x), d), centred = lm(y ~ I(x - mean(x)), d), robust = MASS::rlm(y ~ x, d),
  lost_constant = lm(y ~ I(z^power), d), no_forest = randomForest(y ~ x, d, ntree = 2, keep.forest = FALSE),
  pca = trained(y ~ x + z, d, method = "lm", preProcess = "pca"), by_values = do.call("lm", list(y ~ x, d, weights = d$w)),
  roots = fit(workflow(step_sqrt(recipe(y ~ z, d), z), linear_reg()), d), counts = counts, counts_table = coef(summary(counts))
)
save(list = names(special), envir = list2env(special), file = path("special.RData"), compress = "xz")

table <- data.frame(count = c(1L, NA), whole = 3:4, real = c(NA, NaN), flag = c(TRUE, NA), text = c("caf\u00e9", NA),
                    grade = ordered(c("hi", NA), c("lo", "hi")), day = as.Date(c("2024-02-29", NA)),
                    time = as.POSIXct(c("2024-07-01 12:00:00", NA), tz = "Europe/Paris"), row.names = c("first", "second"))
table$m <- matrix(1:4, 2, dimnames = list(NULL, c("a", "b")))
values <- list(table = table, named = c(a = 1.5, b = 2), one = 7L, sequence = 5:1, spelt = as.character(c(1e5, 0.1)), none = NULL,
               latin = iconv("na\u00efve", "UTF-8", "latin1"), matrix = matrix(1:6, 2), nested = list(1, list(k = "v")), bytes = as.raw(1:2),
               formula = y ~ log(x) + z, code = compiler::cmpfun(function(x) x + 1), sorted = sort(c(2, 1)), wait = as.difftime(90, units = "mins"))
for (compress in c("gzip", "bzip2", "xz")) saveRDS(values, path(paste0("values-", compress, ".rds")), compress = compress)
saveRDS(values, path("values-2.rds"), compress = FALSE, version = 2)
