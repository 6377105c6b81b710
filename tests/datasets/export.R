# Writes the bundled data sets. From the project's root: Rscript tests/datasets/export.R
sources <- c(ozone = "gss", airquality = "datasets", iris = "datasets", trees = "datasets", rock = "datasets",
             cars = "datasets", mtcars = "datasets", kyphosis = "rpart", mcycle = "MASS")

quoted <- function(x) paste0('"', x, '"')
json_array <- function(x) paste0("[", paste(x, collapse = ","), "]")

# The shortest text that gives back the same double.
number_text <- function(x) {
  short <- sprintf("%.15g", x)
  ifelse(is.na(x), "null", ifelse(suppressWarnings(as.numeric(short)) == x, short, sprintf("%.17g", x)))
}

column_json <- function(x) {
  levels <- if (is.factor(x)) paste0(', "levels": ', json_array(quoted(levels(x)))) else ""
  paste0('{"type": ', quoted(class(x)), levels, ', "values": ', json_array(number_text(as.numeric(x))), "}")
}

for (name in names(sources)) {
  frame <- get(data(list = name, package = sources[[name]]))
  numbered <- identical(rownames(frame), as.character(seq_len(nrow(frame))))
  columns <- paste0("  ", quoted(names(frame)), ": ", sapply(frame, column_json), collapse = ",\n")
  rows <- if (numbered) "null" else json_array(quoted(rownames(frame)))
  writeLines(c(paste0('{"rows": ', rows, ', "columns": {'), columns, "}}"),
             file.path("rflex", "datasets", "files", paste0(name, ".json")))
}
