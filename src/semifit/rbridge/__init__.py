"""The connection to R, and the R code that runs there."""
