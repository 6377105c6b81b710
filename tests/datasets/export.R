# Writes the bundled data sets. From the project's root: Rscript tests/datasets/export.R
sources <- list(
  datasets = c("airquality", "cars", "ChickWeight", "CO2", "faithful", "iris", "mtcars", "nottem", "rock", "swiss", "trees"),
  earth = "etitanic", gss = "ozone", ISLR = c("Auto", "Carseats", "College", "Hitters", "OJ", "Wage"),
  MASS = c("Boston", "cpus", "mcycle"), mlbench = "Vehicle", rpart = "kyphosis")

quoted <- function(x) encodeString(x, quote = '"')
json_array <- function(x) paste0("[", paste(x, collapse = ","), "]")

# Text that gives back the same double. R's own reader is not exact beyond a few digits, so it is not trusted there.
number_text <- function(x) {
  short <- sprintf("%.7g", x)
  ifelse(is.na(x), "null", ifelse(suppressWarnings(as.numeric(short)) == x, short, sprintf("%.17g", x)))
}

column_json <- function(x) {
  levels <- if (is.factor(x)) paste0(', "levels": ', json_array(quoted(levels(x)))) else ""
  paste0('{"type": ', quoted(class(x)[1]), levels, ', "values": ', json_array(number_text(as.numeric(x))), "}")
}

frame_json <- function(frame) {
  names <- rownames(frame)
  rows <- if (identical(names, as.character(seq_along(names)))) "null" else
    json_array(if (all(grepl("^[1-9][0-9]*$", names))) names else quoted(names))
  columns <- paste0("  ", quoted(names(frame)), ": ", sapply(frame, column_json), collapse = ",\n")
  c(paste0('{"rows": ', rows, ', "columns": {'), columns, "}}")
}

series_json <- function(x) paste0('{"tsp": ', json_array(number_text(tsp(x))), ', "series": ', column_json(c(x)), "}")

for (package in names(sources)) for (name in sources[[package]]) {
  x <- get(data(list = name, package = package))
  file <- gzfile(file.path("rflex", "datasets", "files", paste0(name, ".json.gz")), "wb", compression = 9)
  writeLines(if (is.ts(x)) series_json(x) else frame_json(x), file)
  close(file)
}
