# Runs one split of a dScoreTest function on CSV files. Prints, for each, its statistic and seconds.
# Arguments: "compare", null, alternative, family, seed, files;
#        or: "modifier", response, tested variables (joined by +), TRUE for a trial, seed, files.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages({library(mgcv); library(grf); library(dScoreTest)})

compare <- function(data) {
  fitter <- if (grepl("s(", arguments[3], fixed = TRUE)) gam else glm
  family <- get(arguments[4], mode = "function")()
  fits <- lapply(arguments[2:3], function(f) fitter(as.formula(f), family = family, data = data))
  compare_models(fits[[1]], fits[[2]])
}

modifier <- function(data) {
  z <- as.matrix(data[setdiff(names(data), c("t", arguments[2]))])
  tested <- match(strsplit(arguments[3], "+", fixed = TRUE)[[1]], colnames(z))
  hte_test_conditional(data[[arguments[2]]], data$t, z, tested, randomized = as.logical(arguments[4]))
}

set.seed(as.integer(arguments[5]))
for (path in arguments[-(1:5)]) {
  data <- read.csv(path)
  seconds <- system.time(statistic <- tryCatch(
    suppressWarnings(get(arguments[1])(data))$t.stat, error = function(e) NaN))[["elapsed"]]
  cat(statistic, seconds, "\n")
}
