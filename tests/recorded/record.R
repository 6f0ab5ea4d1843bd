# Records R's answers for the tests. From this folder, with mgcv installed: Rscript record.R
library(mgcv)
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
  "as.numeric(factor(g))", "factor(round(x))", "I(flag %in% c(1))", "factor(h, levels = c('v', 'u'))"
)
rows <- lapply(matrices, function(right) {
  m <- model.matrix(as.formula(paste("y ~", right)), d)[1:6, , drop = FALSE]
  data.frame(right, column = colnames(m), signif(t(m), 12))
})
write.csv(do.call(rbind, rows), "matrices.csv", row.names = FALSE)

models <- rbind(
  c("y ~ x * g + log(z)", "gaussian()"),
  c("cbind(k, 5 * w - k) ~ x + g", "binomial()"),
  c("cbind(k, 5 * w - k) ~ x + g", "binomial(link='probit')"),
  c("I(y > 0) ~ x + z", "binomial(link='cloglog')"),
  c("count ~ x + g + offset(log(w))", "poisson()"),
  c("size ~ x + g", "Gamma()"),
  c("size ~ x + g", "Gamma(link='log')"),
  c("size ~ x + g", "gaussian(link='log')"),
  c("y ~ s(x) + s(z) + g", "gaussian()"),
  c("y ~ s(x, k = 5) + s(z, bs = 'cr', k = 12)", "gaussian()"),
  c("y ~ factor(g) + s(x, by = factor(g))", "gaussian()"),
  c("y ~ s(x) + s(x, by = z)", "gaussian()"),
  c("y ~ s(x) + ordered(h) + s(z, by = ordered(h))", "gaussian()"),
  c("cbind(k, 5 * w - k) ~ s(x) + s(z)", "binomial()"),
  c("count ~ s(x) + s(z) + g + offset(log(w))", "poisson()"),
  c("size ~ s(x) + s(z)", "Gamma(link='log')")
)
rows <- apply(models, 1, function(model) {
  formula <- as.formula(model[1])
  family <- eval(parse(text = model[2]))
  smooth <- grepl("s(x", model[1], fixed = TRUE)
  fit <- if (smooth) {
    gam(formula, family, d, weights = w, method = "REML")
  } else {
    glm(formula, family, d, weights = w, control = list(epsilon = 1e-15, maxit = 200))
  }
  edf <- if (smooth) sum(fit$edf) else fit$rank
  data.frame(formula = model[1], family = model[2], edf, t(signif(fitted(fit)[1:40], 11)))
})
write.csv(do.call(rbind, rows), "fits.csv", row.names = FALSE)
