# Prints the median seconds from formula to fit. Arguments: fitter, formula, family, repeats, file.
arguments <- commandArgs(trailingOnly = TRUE)
suppressPackageStartupMessages(library(mgcv))
formula <- as.formula(arguments[2])
family <- function() eval(str2lang(arguments[3]))
data <- read.csv(arguments[5])
fit <- switch(arguments[1],
  gam = function() gam(formula, family(), data, method = "REML"),
  bam = function() bam(formula, family(), data, discrete = TRUE),
  locpoly = function() with(model.frame(formula, data), {
    KernSmooth::locpoly(x, y, bandwidth = KernSmooth::dpill(x, y), gridsize = 100)
  })
)
cat(median(replicate(as.integer(arguments[4]), {
  start <- Sys.time()
  fit()
  as.numeric(Sys.time() - start, "secs")
})))
