# Runs dScoreTest on CSV files. Prints, for each, its statistic and the seconds from formula to result.
# Arguments: formula, family, seed, files.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages({library(mgcv); library(grf); library(dScoreTest)})
smooth <- grepl("s(", arguments[1], fixed = TRUE)
family <- function() eval(str2lang(arguments[2]))
set.seed(as.integer(arguments[3]))
for (path in arguments[-(1:3)]) {
  data <- read.csv(path)
  formula <- as.formula(arguments[1])
  seconds <- system.time(statistic <- tryCatch({
    fit <- if (smooth) gam(formula, family = family(), data = data) else glm(formula, family(), data)
    suppressWarnings(gof_test(fit))$t.stat
  }, error = function(e) NaN))[["elapsed"]]
  cat(statistic, seconds, "\n")
}
