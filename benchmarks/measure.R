# R's side of measure.py. Usage: Rscript measure.R FOLDER
options(warn = -1)
pdf(NULL)
local({
  folder <- commandArgs(trailingOnly = TRUE)[1]
  job <- jsonlite::read_json(file.path(folder, "job.json"))
  for (library in job$libraries) suppressPackageStartupMessages(library(library, character.only = TRUE))

  for (name in names(job$frames)) {
    input <- file(file.path(folder, name), "rb")
    columns <- lapply(job$frames[[name]]$columns, function(column) {
      x <- readBin(input, "double", job$frames[[name]]$rows)
      x[is.nan(x)] <- NA
      levels <- unlist(column$levels)
      switch(column$kind, double = x, integer = as.integer(x), logical = as.logical(x), character = levels[x],
             factor(levels[x], levels, ordered = column$kind == "ordered"))
    })
    close(input)
    assign(name, data.frame(columns, check.names = FALSE), globalenv())
  }
  eval(parse(text = job$setup), globalenv())
  code <- parse(text = job$code)

  megabytes <- function(field) {
    as.numeric(gsub("\\D", "", grep(field, readLines("/proc/self/status"), value = TRUE))) / 1024
  }
  is_linux <- file.exists("/proc/self/clear_refs")
  gc()
  if (is_linux) cat("5", file = "/proc/self/clear_refs")
  before <- if (is_linux) megabytes("VmRSS")
  clock <- if (job$cpu) function() sum(proc.time()[1:2]) else function() as.numeric(Sys.time())

  peak <- NULL
  samples <- c()
  repeats <- 1
  spent <- 0
  # A slow call is steady enough to need no repeats.
  while ((length(samples) < 3 || spent < job$row_seconds) && spent < 5) {
    start <- clock()
    for (i in seq_len(repeats)) eval(code, globalenv())
    elapsed <- clock() - start
    if (is.null(peak)) peak <- if (is_linux) megabytes("VmHWM") - before else 0
    spent <- spent + elapsed
    if (elapsed < job$sample_seconds) repeats <- repeats * 4 else samples <- c(samples, elapsed / repeats)
  }
  jsonlite::write_json(list(seconds = min(samples), megabytes = peak), file.path(folder, "result.json"),
                       auto_unbox = TRUE, digits = NA)
})
