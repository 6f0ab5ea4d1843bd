# R's own answers for one row of cases.txt, from the formula's text. `shown` limits the rows.
suppressPackageStartupMessages({library(mgcv); library(splines)})
icuSetCollate(locale = "en_US")

oracle <- function(case, folder, shown = Inf) {
  data <- read.csv(file.path(folder, paste0(case$data, ".csv")), stringsAsFactors = TRUE)
  if (!is.null(data$Chick)) data$Chick <- factor(data$Chick)
  fitter <- if (case$method == "glm") {
    "glm(%s, %s, data, control = list(epsilon = 1e-16, maxit = 500), %s)"
  } else {
    paste0("gam(%s, %s, data, method = '", case$method, "', %s)")
  }
  text <- sub(", [)]$", ")", sprintf(fitter, case$formula, case$family, case$options))
  fit <- suppressWarnings(eval(parse(text = text)))
  n <- length(fitted(fit))
  rows <- seq(1, n, by = max(1, n %/% shown))
  smooth <- inherits(fit, "gam")
  parametric <- seq_len(if (smooth) fit$nsdf else length(coef(fit)))
  answers <- list(
    fitted = fitted(fit)[rows], se = predict(fit, se.fit = TRUE)$se.fit[rows], sd = sd(fitted(fit)),
    params = coef(fit)[parametric], deviance = deviance(fit), edf = if (smooth) sum(fit$edf) else fit$rank
  )
  if (!smooth) return(answers)
  # REML's value depends on the units of the unpenalised columns. Put them at mean square one.
  penalty <- diag(0, length(coef(fit)))
  for (s in fit$smooth) for (S in s$S) {
    j <- s$first.para:s$last.para
    penalty[j, j] <- penalty[j, j] + S / norm(S, "F")
  }
  axes <- eigen(penalty, symmetric = TRUE)
  free <- model.matrix(fit) %*% axes$vectors[, axes$values < 1e-13, drop = FALSE]
  units <- if (case$method == "REML") determinant(crossprod(free) / n)$modulus[1] / 2 else 0
  c(answers, list(
    criterion = fit$gcv.ubre - units, scale = fit$sig2,
    smooth_edf = vapply(fit$smooth, function(s) sum(fit$edf[s$first.para:s$last.para]), 0)
  ))
}
