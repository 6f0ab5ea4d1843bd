# Runs MultiSplit on matrices in CSV files, and prints a line of numbers for each.
# Arguments: job, splits, subsamples, workers, files.
#   mean, dip: the p-value of test.multisplit, and the seconds that it took.
#   singles: dip hunting's p-values on all the rows, and then on each subsample.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages({library(MultiSplit); library(future)})
job <- arguments[1]
counts <- as.integer(arguments[2:4])
if (counts[3] > 1) plan(multicore, workers = counts[3])
projected_mean <- function(X) {
  hunting <- sample(nrow(X), nrow(X) %/% 2)
  z <- X[-hunting, ] %*% colMeans(X[hunting, ])
  mean(z) / sd(z) * sqrt(length(z))
}
set.seed(1)
for (path in arguments[-(1:4)]) {
  X <- as.matrix(read.csv(path))
  if (job == "singles") {
    parts <- c(list(X), replicate(counts[2], X[sample(nrow(X), round(nrow(X) / log(nrow(X)))), ], FALSE))
    cat(sapply(parts, function(part) replicate(counts[1], test.unimodal.dip.hunt.single(part))), "\n")
    next
  }
  seconds <- system.time(result <- if (job == "mean") {
    test.multisplit(X, projected_mean, n.splits = counts[1], B = counts[2])
  } else {
    test.multisplit(X, test.unimodal.dip.hunt.single, qunif, list(mean, min), -1, counts[1], counts[2])
  })[["elapsed"]]
  cat(result$p.value, seconds, "\n")
}
