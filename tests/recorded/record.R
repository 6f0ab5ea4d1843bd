# Records R's answers for the tests. From this folder, with mgcv installed: Rscript record.R
library(splines)
set.seed(1)
n <- 120
d <- data.frame(
  x = round(runif(n, -2, 2), 4), z = round(rexp(n) + 0.1, 4), i = sample(1:6, n, TRUE),
  g = sample(c("a", "b", "c"), n, TRUE), h = sample(c("u", "v"), n, TRUE),
  flag = runif(n) > 0.5, w = sample(1:4, n, TRUE), x.1 = round(rnorm(n), 4)
)
signal <- sin(2 * d$x) + 0.5 * log(d$z) + 0.4 * (d$g == "c")
d$y <- round(signal + rnorm(n, sd = 0.4), 4)
d$k <- rbinom(n, 5 * d$w, plogis(signal))
d$count <- rpois(n, d$w * exp(signal + 1))
d$size <- round(rgamma(n, 6, 6) * exp(signal / 2), 4)
write.csv(d, "data.csv", row.names = FALSE)

matrices <- c(
  "x + g", "g * h", "x * g", "x:g", "g:h", "g/x", "x %in% g", "(g + h)/x", "x %in% (g + h)",
  "g - 1", "0 + x + g + h", "flag - 1", "flag * x", "(x + z + g)^2", "(x + z + g)^3 - x:z",
  "z:x + x", "g + g:h + x:h", "I(i^2) + I(-i^2 + 2^-x)", "I((x > 1) + (z > 0.5))", "as.factor(i)",
  "ordered(i)", "log(z) + log(z, 2) + sqrt(z) + x.1", "poly(x, 3) * h", "poly(x, 2, raw = TRUE)",
  "scale(x) + scale(z, center = FALSE)", "relevel(factor(g), 'c')", "cut(x, c(-2, 0, 0.5, 2))",
  "cut(x, 3)", "ifelse(x > 0, z, 0) + pmax(x, 0)", "I(g == 'a') + I(i %in% c(1, 2))",
  "I(i %% 2) + I(i %/% 4L)", "I(x - mean(x))", "x + offset(z)", "I(!flag & x < 1 | z > 2)",
  "as.numeric(factor(g))", "factor(round(x))", "I(flag %in% c(1))", "factor(h, levels = c('v', 'u'))",
  "ns(x, 4)", "ns(z, df = 3, intercept = TRUE) - 1", "ns(x)", "ns(pmax(x, 0), 4)",
  "ns(x, knots = c(-1, 0.5), Boundary.knots = c(-1.5, 1))", "bs(x)", "bs(z, df = 6) * h",
  "bs(x, knots = quantile(x, c(0.3, 0.6)), degree = 1)", "bs(x, 5, Boundary.knots = c(-1, 1.5))",
  "I(i %in% 2:4)", "cut(x, seq(-2, 2, by = 1), right = FALSE, include.lowest = TRUE)",
  "cut(x, quantile(x), include.lowest = TRUE)", "cut(x, 2, labels = c('low', 'high'))",
  "cut(x, 3, labels = FALSE)", "factor(i > 3, labels = c('few', 'many'))", "interaction(g, h)",
  "as.ordered(g)"
)
rows <- lapply(matrices, function(right) {
  m <- model.matrix(as.formula(paste("y ~", right)), d)[1:6, , drop = FALSE]
  data.frame(right, column = colnames(m), signif(t(m), 12))
})
write.csv(do.call(rbind, rows), "matrices.csv", row.names = FALSE)

source("oracle.R")
cases <- read.delim("cases.txt", sep = "|", quote = "")
rows <- lapply(seq_len(nrow(cases)), function(i) {
  answers <- oracle(cases[i, ], "../../data", shown = 40)
  values <- vapply(answers, function(v) paste(signif(v, 11), collapse = " "), "")
  data.frame(case = i - 1, quantity = names(answers), values)
})
write.csv(do.call(rbind, rows), "fits.csv", row.names = FALSE, quote = FALSE)
