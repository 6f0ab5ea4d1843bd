# Prints the seconds that the outrigger package takes for each of some points. Arguments: count, file.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(outrigger))
data <- read.csv(arguments[2])
for (x in seq(-1.5, 1.5, length.out = as.integer(arguments[1]))) {
  time <- system.time(capture.output(outrigger(y ~ x, data, x, bandwidth = 0.1)))
  cat(time[["elapsed"]], "\n")
}
